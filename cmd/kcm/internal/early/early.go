// Package early answers "kcm token eks" from the cache while the program is still
// starting. kubectl runs that at every call, and the init functions of the AWS and
// Kubernetes libraries would be half of its time.
//
// Go initialises the ready package whose import path sorts first, so this one runs
// before those libraries for as long as it needs nothing that they wait for, such as
// net/http. Only speed rests on that. Anything but a hit is left to main.
package early

import (
	"io"
	"os"

	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/aws/follow"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/levelcache"
	"kcm/internal/host/credplugin"
	"kcm/internal/terminal/pin"
)

// VerboseVariable stands for --verbose, which this package leaves to main.
const VerboseVariable = "KCM_VERBOSE"

func init() {
	if replyFromCache(os.Stdout, os.Args) {
		os.Exit(0)
	}
}

// replyFromCache reports whether it has answered a command line.
func replyFromCache(out io.Writer, args []string) bool {
	if os.Getenv(VerboseVariable) != "" {
		return false
	}
	if len(args) < 5 || len(args)%2 == 0 || args[1] != "token" || args[2] != "eks" {
		return false
	}
	// Only valid requests are stored, so a line that is wrong or spelt otherwise misses.
	flags := warm.Flags{}
	for i := 3; i < len(args); i += 2 {
		flags[args[i]] = args[i+1]
	}
	follow.Undo()
	version, err := credplugin.Version()
	if err != nil {
		return false
	}
	if !ready.ForGate() {
		caller, files := pin.Surroundings()
		readRole, ok := levelcache.Request{Flags: flags, Files: files}.Allows(caller)
		if !ok {
			return false
		} else if readRole != "" {
			flags[warm.ReadRole] = readRole
		}
	}
	token, ok := warm.Load(flags)
	return ok && token.Credential().Write(out, version) == nil
}
