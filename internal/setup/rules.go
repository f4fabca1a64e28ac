package setup

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/index"
	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Proposal is the rules for what looks like production.
type Proposal struct {
	Rules []settings.Rule
	// Contexts are those that the rules would guard.
	Contexts []merge.Context
	// Obstacle, if set, says why saving the rules now would break kubectl.
	Obstacle error
}

// Propose returns rules for the contexts in config. A user who has rules gets none.
func Propose(all *settings.Settings, config *api.Config) (Proposal, error) {
	view := index.Describe(config)
	contexts, err := view.Contexts()
	if err != nil || guard.New(all).HasRules() {
		return Proposal{}, err
	}
	p, with := Proposal{Rules: guard.ProductionRules(contexts)}, *all
	with.Protected.Rules = p.Rules
	g := guard.New(&with, view)
	p.Contexts = slices.DeleteFunc(contexts, func(c merge.Context) bool { return !g.Protects(c) })
	for _, c := range p.Contexts {
		outside := g.Situation(policy.Caller{Via: policy.RealFile}, c).Access(source.AsksKcm(config.AuthInfos[c.User]))
		if c.Name == config.CurrentContext && outside == policy.Locked {
			err := fmt.Errorf("the kubeconfig's own context is %q, so a rule would stop kubectl in every terminal that follows the file", c.Name)
			p.Obstacle = hint.With(err, `run "kcm unset --global", and then "kcm setup" again`)
		}
	}
	return p, nil
}

// PlanSync adds a sync to a plan, but lets it make no context current: the terminals that
// are open follow the file, and a rule may come to refuse that context there.
func PlanSync(p *merge.Plan, sync func(*merge.Plan) error) error {
	hadCurrent := p.Current() != ""
	if err := sync(p); err != nil || hadCurrent || p.Current() == "" {
		return err
	}
	return p.Unset()
}

// Foresee puts into config the entries of a plan, so that a dry run can propose rules for them.
func Foresee(config *api.Config, p *merge.Plan) error {
	planned, err := p.Config()
	if err == nil {
		maps.Copy(config.Contexts, planned.Contexts)
		maps.Copy(config.Clusters, planned.Clusters)
		maps.Copy(config.AuthInfos, planned.AuthInfos)
	}
	return err
}
