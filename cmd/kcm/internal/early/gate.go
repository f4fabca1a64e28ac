package early

import (
	"os"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/guard/gate/ready"
)

// This answers for the gate's plugin, which runs at every kubectl call to a guarded cluster.
func init() {
	args := os.Args
	if len(args) != 4 || args[1] != ready.Command || args[2] != "credential" || os.Getenv(VerboseVariable) != "" {
		return
	}
	version, err := warm.Version(os.Getenv("KUBERNETES_EXEC_INFO"))
	if token, ok := ready.Token(args[3]); ok && err == nil && token.Reply(os.Stdout, version) == nil {
		os.Exit(0)
	}
}
