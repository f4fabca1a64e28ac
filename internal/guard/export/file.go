// Package export finishes a kubeconfig that leaves kcm: it asks the guard, puts in short-lived tokens, and saves it.
package export

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// Save replaces a file with one of mode 0600, unless it is one of files or another kubeconfig in use.
func Save(path string, data []byte, files []string) error {
	target, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	exists := err == nil
	if exists && !info.Mode().IsRegular() {
		return os.WriteFile(target, data, 0o600) // a pipe or a device
	}
	target = kubeconfig.Target(target)
	if exists {
		inUse := slices.Concat(files, kubeconfig.Paths(os.Getenv("KUBECONFIG")), kubeconfig.Paths(""))
		if slices.ContainsFunc(inUse, func(other string) bool { return kubeconfig.Target(other) == target }) {
			err := fmt.Errorf("%s is a kubeconfig in use, and an export would replace all that it holds", path)
			return hint.With(err, "choose another file")
		}
		// The new file takes the old one's mode.
		if err := os.Chmod(target, 0o600); err != nil {
			return err
		}
	}
	err = disk.Replace(target, data)
	return hint.With(err, "check that the folder exists and that you can write to it")
}

// Check fails unless a caller may be given stored credentials. It returns the guarded
// contexts whose copies the guard cannot stop.
func Check(g *guard.Guard, caller policy.Caller, contexts []merge.Context, out *api.Config) (unguarded []string, err error) {
	for _, c := range contexts {
		if err := policy.Decide(g.Situation(caller, c), policy.Action{Kind: policy.Export}).Err(); err != nil {
			return nil, err
		}
	}
	for _, b := range g.Bypasses(contexts, out) {
		unguarded = append(unguarded, b.Context)
	}
	return unguarded, nil
}
