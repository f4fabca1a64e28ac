// Package early answers "kcm token eks" from the cache while the program is still
// starting. kubectl runs that at every call, and the init functions of the AWS and
// Kubernetes libraries would be half of its time.
//
// Go initialises the ready package whose import path sorts first, so this one runs
// before those libraries for as long as it needs nothing that they wait for, such as
// net/http. Only speed rests on that. Anything but a hit is left to main.
package early

import (
	"os"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/aws/follow"
	"kcm/internal/guard/clearance"
)

// VerboseVariable stands for --verbose, which this package leaves to main.
const VerboseVariable = "KCM_VERBOSE"

func init() {
	if os.Getenv(VerboseVariable) != "" {
		return
	}
	args := os.Args
	if len(args) < 5 || len(args)%2 == 0 || args[1] != "token" || args[2] != "eks" {
		return
	}
	// Only valid requests are stored, so a line that is wrong or spelt otherwise misses.
	flags := warm.Flags{}
	for i := 3; i < len(args); i += 2 {
		flags[args[i]] = args[i+1]
	}
	follow.Undo()
	version, err := warm.Version(os.Getenv("KUBERNETES_EXEC_INFO"))
	if token, ok := warm.Load(flags); ok && err == nil && clearance.Has(flags) && token.Reply(os.Stdout, version) == nil {
		os.Exit(0)
	}
}
