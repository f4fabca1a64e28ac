package eksentry

import (
	"cmp"
	"slices"

	"kcm/internal/kubeconfig"

	"k8s.io/client-go/tools/clientcmd/api"
)

// SignerOf returns whose credentials sign the tokens of a user entry, whichever
// tool wrote it. It is false unless the entry runs a known EKS token program.
func SignerOf(u *api.AuthInfo) (Access, bool) {
	s, ok := SigningOf(u)
	return s.Access, ok
}

// A Signing is what a user entry asks of its token program.
type Signing struct {
	Access
	// Account goes with SSOSession.
	Region, Account string
	// ByKcm says that the program is kcm itself.
	ByKcm bool
}

// SigningOf is [SignerOf] with the rest of the program's arguments.
func SigningOf(u *api.AuthInfo) (Signing, bool) {
	plugin := kubeconfig.PluginOf(u)
	if plugin == nil {
		return Signing{}, false
	}
	env := map[string]string{}
	for _, v := range plugin.Env {
		env[v.Name] = v.Value
	}
	flags, ok := tokenFlags(append([]string{plugin.Command}, plugin.Args...), env)
	if !ok || env["AWS_ACCESS_KEY_ID"] != "" {
		return Signing{}, false
	}
	access := Access{
		Profile:    cmp.Or(flags["profile"], env["AWS_PROFILE"], env["AWS_DEFAULT_PROFILE"]),
		SSOSession: flags["sso-session"], SSORole: flags["sso-role"], RoleARN: flags["role"],
		ConfigFile: absolute(env["AWS_CONFIG_FILE"]), CredentialsFile: absolute(env["AWS_SHARED_CREDENTIALS_FILE"]),
	}
	return Signing{
		Access: access, Account: flags["account"],
		Region: cmp.Or(flags["region"], env["AWS_REGION"], env["AWS_DEFAULT_REGION"]),
		ByKcm:  kubeconfig.Program(plugin.Command) == AuthKcm,
	}, true
}

// A Target is the cluster that a token is asked for. Only the name or ID is always known.
type Target struct{ Cluster, Region, Account string }

// TargetOf returns what a user entry asks a known EKS token program for, or nothing.
func TargetOf(u *api.AuthInfo) Target {
	plugin := kubeconfig.PluginOf(u)
	if plugin == nil {
		return Target{}
	}
	words := append([]string{plugin.Command}, plugin.Args...)
	// Any wrapper may run kcm, under any name, and no other program has these subcommands.
	if at := slices.Index(words, "token"); at > 0 && at+1 < len(words) && words[at+1] == "eks" {
		words = append([]string{AuthKcm}, words[at:]...)
	}
	// A flag that is not known changes who signs, and not the cluster.
	flags, _ := tokenFlags(words, map[string]string{})
	return Target{flags["cluster"], flags["region"], flags["account"]}
}
