// Package private makes the one-context kubeconfig of "kcm exec" and "kcm shell".
package private

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/trail"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// variable lists the private file, then the real ones.
const variable = "KCM_PRIVATE"

const separator = string(os.PathListSeparator)

// Origin returns the list of real files if files is a private one, or else "".
func Origin(files []string) string {
	own, real, _ := strings.Cut(os.Getenv(variable), separator)
	if !slices.Equal(files, []string{own}) {
		return ""
	}
	return real
}

// Only returns one context of config, with its cluster and user. A namespace that
// is not empty replaces the context's own.
func Only(config *api.Config, name, namespace string) (*api.Config, error) {
	only := api.Config{CurrentContext: name, Contexts: config.Contexts, Clusters: config.Clusters, AuthInfos: config.AuthInfos}
	if err := api.MinifyConfig(&only); err != nil || len(only.Clusters) == 0 {
		return nil, hint.With(fmt.Errorf("context %q is incomplete: %w", name, cmp.Or(err, errors.New("it names no cluster"))), `run "kcm doctor"`)
	}
	copied := only.DeepCopy()
	copied.Contexts[name].Namespace = cmp.Or(namespace, copied.Contexts[name].Namespace)
	return copied, nil
}

// A File is a private kubeconfig on disk.
type File struct {
	path    string
	written []byte
	real    *store.Store
}

// Create writes config where only this user can read it. real is where it came from.
func Create(config *api.Config, real *store.Store) (*File, error) {
	if origin := Origin(real.Paths()); origin != "" {
		limit := real.HistoryLimit
		real = store.New(filepath.SplitList(origin)...)
		real.HistoryLimit = limit
	}
	data, err := clientcmd.Write(*config)
	if err != nil {
		return nil, err
	}
	// The runtime folder is in memory, and goes at logout even if kcm is killed.
	dir, err := os.MkdirTemp(os.Getenv("XDG_RUNTIME_DIR"), "kcm-")
	if err != nil {
		dir, err = os.MkdirTemp("", "kcm-")
	}
	f := &File{filepath.Join(dir, "kubeconfig"), data, real}
	if err == nil {
		if err = os.WriteFile(f.path, data, 0o600); err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return f, hint.With(err, "free some space, or set TMPDIR to a folder that kcm can write")
}

// Folder is deleted with the file.
func (f *File) Folder() string { return filepath.Dir(f.path) }

// Environ points an environment at the file.
func (f *File) Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		// Terraform's providers would take their context from these.
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{pin.Variable, "KUBE_CONFIG_PATHS", "KUBE_CTX", "KUBE_CTX_CLUSTER", "KUBE_CTX_AUTH_INFO", "HELM_KUBECONTEXT"}, name)
	})
	return append(env, "KUBECONFIG="+f.path, "KUBE_CONFIG_PATH="+f.path,
		variable+"="+strings.Join(append([]string{f.path}, f.real.Paths()...), separator))
}

// Revoke removes the file's contexts.
func (f *File) Revoke(ctx context.Context) error {
	original, err := kubeconfig.Load(f.path, f.written)
	if err != nil {
		return err
	}
	_, err = store.New(f.path).Switch(ctx, func(p *merge.Plan) error { return p.Remove(original.CurrentContext) })
	return err
}

// Close moves to the real files what the command has added, and deletes the file
// and all that kcm has kept about it. If entries cannot be moved, it stays.
func (f *File) Close(ctx context.Context) ([]merge.Change, error) {
	moved, err := f.rescue(ctx)
	if err != nil {
		return nil, hint.With(fmt.Errorf("what the command added stays in %s: %w", f.path, err), `run "kcm import" on that file, then delete it`)
	}
	index.Forget(f.path)
	trail.Load([]string{f.path}).Forget()
	_, _ = store.New(f.path).Purge(ctx, false) // without a state folder, there is none
	return moved, os.RemoveAll(f.Folder())
}

func (f *File) rescue(ctx context.Context) ([]merge.Change, error) {
	info, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := kubeconfig.Read(f.path)
	if err != nil || slices.Equal(data, f.written) {
		return nil, err
	}
	now, err := merge.Load(merge.File{Path: f.path, Data: data})
	if err != nil {
		return nil, err
	}
	original, err := merge.Load(merge.File{Path: f.path, Data: f.written})
	if err != nil {
		return nil, err
	}
	// Edits to the three entries that the command was given were private too, but a
	// login that it has renewed would be lost.
	maps.DeleteFunc(now.Contexts, func(name string, _ *api.Context) bool { return original.Contexts[name] != nil })
	maps.DeleteFunc(now.Clusters, func(name string, _ *api.Cluster) bool { return original.Clusters[name] != nil })
	maps.DeleteFunc(now.AuthInfos, func(name string, u *api.AuthInfo) bool {
		was := original.AuthInfos[name]
		return was != nil && (u.AuthProvider == nil || reflect.DeepEqual(u.AuthProvider, was.AuthProvider))
	})
	return pin.Move(ctx, f.real, now, info.ModTime(), `added by a command under "kcm exec"`)
}
