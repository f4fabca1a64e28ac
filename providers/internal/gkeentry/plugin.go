package gkeentry

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/providers/internal/program"
)

const authPlugin = "gke-gcloud-auth-plugin"

// installHint is what a client shows if it cannot find the plugin. A full path in the entry
// would not serve a desktop program, because the plugin in turn looks for gcloud on PATH.
const installHint = `Install it with "gcloud components install ` + authPlugin + `". ` +
	"It and gcloud must be on PATH. A program from the Dock or a menu has a shorter PATH, so start that from a terminal."

// FindPlugin returns the command for [Access.Plugin], as gcloud chooses it: the
// bare name if that is on PATH or nowhere, and else the path in gcloud's own
// folder, where Homebrew leaves it.
func FindPlugin(ctx context.Context) string {
	if command, ok := lookUpPlugin(); ok {
		return command
	}
	// A version manager puts a script on PATH, and only gcloud knows what is behind it.
	root, err := program.Command{
		Name: "gcloud", Args: []string{"info", "--format=value(installation.sdk_root)"},
		Env: []string{"CLOUDSDK_CORE_DISABLE_PROMPTS=1"}, Timeout: 30 * time.Second,
	}.Output(ctx)
	if path, ok := pluginIn(filepath.Join(strings.TrimSpace(string(root)), "bin")); err == nil && ok {
		return path
	}
	return authPlugin
}

// lookUpPlugin is the part of [FindPlugin] that runs no program.
func lookUpPlugin() (command string, found bool) {
	if _, err := exec.LookPath(authPlugin); err == nil {
		return authPlugin, true
	}
	gcloud, err := exec.LookPath("gcloud")
	if err != nil {
		return authPlugin, false
	}
	target, err := filepath.EvalSymlinks(gcloud)
	if path, ok := pluginIn(filepath.Dir(target)); err == nil && ok {
		return path, true
	}
	return authPlugin, false
}

func pluginIn(dir string) (string, bool) {
	path, err := exec.LookPath(filepath.Join(dir, authPlugin))
	return path, err == nil && filepath.IsAbs(path)
}
