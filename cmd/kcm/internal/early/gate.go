package early

import (
	"os"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/credplugin"
)

// This answers for the gate's plugin, which runs at every kubectl call to a guarded cluster.
func init() {
	args := os.Args
	if len(args) != 4 || args[1] != ready.Command || args[2] != "credential" {
		return
	}
	if ready.UseFolderOf(args[3]); os.Getenv(VerboseVariable) != "" {
		return
	}
	version, err := credplugin.Version()
	if token, ok := ready.Cached(args[3]); ok && err == nil && token.ForParent().Write(os.Stdout, version) == nil {
		os.Exit(0)
	}
}
