package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kcm/internal/source"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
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

// runAsPlugin is [run], with remedies that can be typed as they are.
func runAsPlugin(caller *shell.Caller, words []string) error {
	if len(words) > 0 && words[0] == "init" {
		plugin := source.Self()
		link := text.Line([]string{"ln", "-s", plugin, filepath.Join(filepath.Dir(plugin), "kcm")})
		return hint.With(errors.New("the shell's functions need kcm on PATH under its own name"), "run %q", link)
	}
	err := run(caller, words)
	if remedy := hint.Of(err); strings.Contains(remedy, `"kcm`) {
		return hint.With(err, "%s", strings.ReplaceAll(remedy, `"kcm`, `"kubectl kcm`))
	}
	return err
}
