version: 2
project_name: kcm

before:
  hooks:
    - mkdir -p bin/extras/completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/kcm completion $shell >bin/extras/completions/kcm.$shell || exit; done'
    - sh -c 'go run -ldflags "-X main.release={{ .Version }}" ./cmd/kcm help --format man >bin/extras/kcm.1'
    - gzip -9nkf bin/extras/kcm.1

builds:
  - main: ./cmd/kcm
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    tags: [urfave_cli_no_docs]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]

archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - docs
      - examples
      - {src: bin/extras/completions/*, dst: completions}
      - {src: bin/extras/kcm.1, dst: man, strip_parent: true}

nfpms:
  - formats: [deb]
    maintainer: The kcm project
    description: Finds Kubernetes clusters, merges them into a kubeconfig, and switches between them
    section: admin
    contents:
      - {src: bin/extras/completions/kcm.bash, dst: /usr/share/bash-completion/completions/kcm}
      - {src: bin/extras/completions/kcm.zsh, dst: /usr/share/zsh/vendor-completions/_kcm}
      - {src: bin/extras/completions/kcm.fish, dst: /usr/share/fish/vendor_completions.d/kcm.fish}
      - {src: bin/extras/kcm.1.gz, dst: /usr/share/man/man1/kcm.1.gz}
      - {src: README.md, dst: /usr/share/doc/kcm/README.md}
      - {src: docs, dst: /usr/share/doc/kcm/docs, type: tree}

# The three manifests are written to dist/ and never uploaded. Each needs a repository's name all the same.
homebrew_casks:
  - description: &summary Find Kubernetes clusters, merge them, and switch
    homepage: &homepage '{{ envOrDefault "KCM_HOMEPAGE" .Env.KCM_DOWNLOAD_URL }}'
    url:
      template: &archive "{{ .Env.KCM_DOWNLOAD_URL }}/{{ .ArtifactName }}"
    # macOS refuses to run a download that is not signed until its quarantine is lifted.
    hooks:
      post:
        install: |
          system_command "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", staged_path.to_s] if OS.mac?
    manpages: [man/kcm.1]
    completions: {bash: completions/kcm.bash, zsh: completions/kcm.zsh, fish: completions/kcm.fish}
    repository: {owner: kcm, name: homebrew-tap}
    skip_upload: true

scoops:
  - description: *summary
    homepage: *homepage
    url_template: *archive
    repository: {owner: kcm, name: scoop-bucket}
    skip_upload: true

krews:
  - name: kcm
    short_description: *summary
    description: >-
      Finds clusters in clouds, Terraform states and hosts, keeps them merged in your
      kubeconfig with a history, and switches between them.
    caveats: 'For a context per terminal, add this to ~/.zshrc: eval "$(kubectl kcm init zsh)". For bash, see docs/switching.md.'
    homepage: *homepage
    url_template: *archive
    repository: {owner: kcm, name: krew-index}
    skip_upload: true

checksum:
  name_template: checksums.txt

# "task release" asks git for the version, since GoReleaser will not without a remote.
snapshot:
  version_template: '{{ trimprefix (envOrDefault "KCM_VERSION" .Version) "v" }}'

changelog:
  disable: true

release:
  disable: true
