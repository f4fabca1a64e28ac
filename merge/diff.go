package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text"
)

// Diff returns the write as a unified diff, with secrets hidden and control
// characters spelled out.
func (w Write) Diff() string {
	before, after := kubeconfig.Redact(w.Data, w.New)
	diff, err := udiff.ToUnified(w.Path, w.Path, before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		return "cannot show the difference: " + err.Error() + "\n"
	}
	var b strings.Builder
	for line := range strings.Lines(diff) {
		b.WriteString(text.Safe(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return b.String()
}

// Changes returns the contexts that the write adds, updates or removes. A context
// counts as updated when its cluster or user is. An unreadable file holds none.
func (w Write) Changes() []Change { return compare(w.configs()) }

// AddsSecret reports whether the write puts a token, key or password in the file.
func (w Write) AddsSecret() bool {
	before, after := w.configs()
	for name, u := range after.AuthInfos {
		if old := before.AuthInfos[name]; (old == nil || !sameCredential(old, u)) && holdsSecret(u) {
			return true
		}
	}
	return false
}

func holdsSecret(u *api.AuthInfo) bool {
	if u.Token != "" || u.Password != "" || len(u.ClientKeyData) > 0 {
		return true
	}
	shown := withoutSecrets(u)
	if u.AuthProvider != nil && !maps.Equal(u.AuthProvider.Config, shown.AuthProvider.Config) {
		return true
	}
	return u.Exec != nil && (!slices.Equal(u.Exec.Args, shown.Exec.Args) || !slices.Equal(u.Exec.Env, shown.Exec.Env))
}

func (w Write) configs() (before, after *api.Config) {
	load := func(known *api.Config, data []byte) *api.Config {
		if known != nil {
			return known
		}
		if config, err := kubeconfig.Load(w.Path, data); err == nil {
			return config
		}
		return api.NewConfig()
	}
	return load(w.before, w.Data), load(w.after, w.New)
}

func compare(before, after *api.Config) []Change {
	var changes []Change
	for _, name := range sortedKeys(after.Contexts) {
		old, c := before.Contexts[name], after.Contexts[name]
		switch {
		case old == nil:
			changes = append(changes, Change{Action: Added, Context: name})
		case !contexts.same(old, c) || !clusters.same(before.Clusters[c.Cluster], after.Clusters[c.Cluster]) ||
			!users.same(before.AuthInfos[c.AuthInfo], after.AuthInfos[c.AuthInfo]):
			changes = append(changes, Change{Action: Updated, Context: name})
		}
	}
	for _, name := range sortedKeys(before.Contexts) {
		if after.Contexts[name] == nil {
			changes = append(changes, Change{Action: Removed, Context: name})
		}
	}
	return changes
}
