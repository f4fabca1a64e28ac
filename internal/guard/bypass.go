package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/eksentry"
	"kcm/internal/source"
	"kcm/internal/text"
	"kcm/merge"
)

// A Bypass is a context whose real entry works outside a pin, whatever its level.
type Bypass struct {
	Context string `json:"context"`
	File    string `json:"file"`
	// Cause is what the entry uses in place of "kcm token".
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
}

// Bypasses returns those of contexts that need an unlock, and do not get their
// credential from "kcm token". config holds their entries.
func (g *Guard) Bypasses(contexts []merge.Context, config *api.Config) []Bypass {
	var all []Bypass
	synced := sync.OnceValue(func() map[string]bool {
		keys := map[string]bool{}
		for _, c := range g.Contexts() {
			if c.Provider != "" {
				keys[ClusterKey(c)] = true
			}
		}
		return keys
	})
	for _, c := range contexts {
		if !g.Level(c).Guards() || source.AsksKcm(config.AuthInfos[c.User]) {
			continue
		}
		b := Bypass{Context: c.Name, File: c.File, Cause: "the " + cmp.Or(c.Auth, "address") + " in the kubeconfig"}
		b.Remedy = `guard every terminal with "kcm setup", and give other programs the path from "kcm env --stable"`
		if strings.HasPrefix(c.Auth, "exec ") || strings.HasPrefix(c.Auth, "auth-provider ") {
			_, program, _ := strings.Cut(c.Auth, " ")
			b.Cause = "a credential from " + program
		}
		switch {
		case eksentry.TargetOf(config.AuthInfos[c.User]).Cluster == "":
		case c.Provider != "":
			// It was changed by hand or by "kcm eject", or was synced with --auth aws.
			b.Remedy = `sync it again with "kcm sync eks --force --auth kcm"; or ` + b.Remedy
		case synced()[ClusterKey(c)]:
			b.Remedy = `a synced context has that cluster, so remove this one with "kcm rm"`
		default:
			b.Remedy = `take it over with "kcm sync eks --adopt --auth kcm"; or ` + b.Remedy
		}
		all = append(all, b)
	}
	return all
}

// A BypassGroup is the contexts that get round the guard in one way.
type BypassGroup struct {
	Contexts      []string
	Cause, Remedy string
}

func (b BypassGroup) String() string {
	return fmt.Sprintf("a program that reads your kubeconfig itself can use %s unguarded, with %s", text.List(b.Contexts, 8), b.Cause)
}

// GroupBypasses joins the bypasses that have the same cause and remedy.
func GroupBypasses(all []Bypass) []BypassGroup {
	var groups []BypassGroup
	for _, b := range all {
		at := slices.IndexFunc(groups, func(g BypassGroup) bool { return g.Cause == b.Cause && g.Remedy == b.Remedy })
		if at < 0 {
			at, groups = len(groups), append(groups, BypassGroup{Cause: b.Cause, Remedy: b.Remedy})
		}
		groups[at].Contexts = append(groups[at].Contexts, b.Context)
	}
	return groups
}
