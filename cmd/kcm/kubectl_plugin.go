package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
)

// isOnlyAKubectlPlugin reports whether this is "kubectl kcm", with no "kcm" to type instead.
func isOnlyAKubectlPlugin() bool {
	if !strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		return false
	}
	_, err := exec.LookPath("kcm")
	return err != nil
}

// runAsPlugin is [run], with remedies that can be typed as they are. The script
// of "kcm init" has a function called kcm, so there they stay.
func runAsPlugin(caller *shell.Caller, words []string) error {
	err := run(caller, words)
	if remedy := hint.Of(err); caller == nil && strings.Contains(remedy, `"kcm`) {
		return hint.With(err, "%s", strings.ReplaceAll(remedy, `"kcm`, `"kubectl kcm`))
	}
	return err
}
