package contexts

import (
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// An Input is what a file holds or a plugin prints: one kubeconfig, or several
// that were joined. A context means the cluster and the user of its own part.
type Input struct {
	// Parts gives, for the name of each context, the kubeconfig that holds it.
	Parts map[string]*api.Config
	// Declared is set if some part says that it is a kubeconfig, and nothing else.
	Declared bool
	// Foreign is set if some part has no context, and is not such a declaration.
	Foreign bool

	glued bool // two parts have no "---" between them
}

// Read reads every part of data. It refuses what may be cut off or could mean two
// things, since a context that it missed would count as gone.
func Read(name string, data []byte) (Input, error) {
	in := Input{Parts: map[string]*api.Config{}}
	seen := 0
	err := kubeconfig.EachPart(name, data, func(part []byte, root *yamledit.Node) error {
		config, err := merge.Load(merge.File{Path: name, Data: part})
		if err != nil || root != nil && root.Null() {
			return err
		}
		if err := kubeconfig.CheckNotElided(name, config); err != nil {
			return err
		}
		if seen++; seen > 1 && !kubeconfig.StartsDocument(part) {
			in.glued = true
		}
		return in.add(name, config, root)
	})
	return in, err
}

func (in *Input) add(name string, config *api.Config, root *yamledit.Node) error {
	switch {
	case len(config.Contexts) > 0:
	case len(config.Clusters)+len(config.AuthInfos) > 0:
		return hint.With(fmt.Errorf("%s: it has clusters or users, but no context", name), "check that it is whole")
	case isDeclaration(root):
		in.Declared = true
	default:
		in.Foreign = true
	}
	for context := range config.Contexts {
		if in.Parts[context] != nil {
			err := fmt.Errorf("%s: it holds two contexts named %q", name, context)
			return hint.With(err, `give each a name of its own, or use "kcm import", which does that`)
		}
		in.Parts[context] = config
	}
	return nil
}

func isDeclaration(root *yamledit.Node) bool {
	usual := []string{"apiVersion", "clusters", "contexts", "current-context", "extensions", "kind", "preferences", "users"}
	for key := range root.Pairs() {
		if !slices.Contains(usual, key.Text()) {
			return false
		}
	}
	return root.Get("kind") != nil
}
