# yaml-language-server: $schema=config.schema.json
# Settings for kcm. It keeps your comments when it saves.
version: 1

# How many old revisions of each kubeconfig "kcm undo" can reach.
# revisionHistoryLimit: 50

# Clusters that are shown in red and guarded. Add a rule with "kcm protect".
# protected:
#   names: ["*prod*"]
#   tags: {environment: production}
#   access: approve  # or ask, read-only, locked
#   timeLimit: 30m

# Make aws and Terraform act as the account, role and region of a terminal's context.
# followAWS: true

# What a bare "kcm sync" runs. Add one with "kcm sync ... --save NAME".
sources: {}
