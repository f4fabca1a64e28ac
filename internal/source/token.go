package source

import (
	"context"
	"slices"
	"sync"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/host/credplugin"
	"kcm/internal/kubeconfig"
	"kcm/merge"
)

// A TokenCommand is "kcm token NAME", the plugin of a provider's entries. Declaring it
// in the provider's [Kind] makes the command, puts it under the guard, and lets the
// rest of kcm know the entries that run it.
type TokenCommand struct {
	// Name is the provider's.
	Name                         string
	Usage, Description, Examples string
	Flags                        []TokenFlag
	// Expires says that the credential itself ends at the time that the command gives.
	// Otherwise it is a stored one, and that time only says when to ask again.
	Expires bool
	// Request reads the flags, by name. Only EKS has none: its command can ask for a
	// login or a code, so it runs in cmd/kcm.
	Request func(flag func(name string) string) TokenRequest
}

// A TokenFlag is a flag with a value.
type TokenFlag struct {
	Name    string
	Aliases []string
	// Usage is as for an [Option].
	Usage    string
	Required bool
}

// A TokenRequest asks for the credential of one cluster.
type TokenRequest struct {
	// Cluster describes it as its context does, for the guard.
	Cluster merge.Context
	// Fetch runs only if the guard agrees.
	Fetch func(context.Context) (credplugin.Credential, error)
}

// TokenCommands returns those of the built-in providers.
var TokenCommands = sync.OnceValue(func() (commands []*TokenCommand) {
	for _, kind := range BuiltIn() {
		if kind.token != nil {
			kind.token.Name = kind.Name
			commands = append(commands, kind.token)
		}
	}
	return commands
})

// TokenCommandOf returns the command that gives a user its only credential, perhaps
// through a wrapper, or nil.
func TokenCommandOf(user *api.AuthInfo) *TokenCommand {
	if !kubeconfig.UsesPlugin(user) {
		return nil
	}
	// The program may have any name, but no other has these subcommands.
	args := kubeconfig.PluginOf(user).Args
	at := slices.Index(args, "token") + 1
	for _, command := range TokenCommands() {
		if at > 0 && at < len(args) && args[at] == command.Name {
			return command
		}
	}
	return nil
}

// AsksKcm reports whether a user has no credential but what "kcm token" gives it.
func AsksKcm(user *api.AuthInfo) bool { return TokenCommandOf(user) != nil }
