package eksentry

import (
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// A Call is a run of "kcm token eks", as its own flags describe it.
type Call struct {
	Access
	Cluster         Cluster
	Region, Account string
}

// ParseCall reads the arguments of "kcm token eks", beginning with "token". It fails
// for any other command, and for a flag that it does not know.
func ParseCall(args []string) (Call, bool) {
	flags, ok := parseFlags(args, "token", "eks")
	call := Call{
		Access: Access{Profile: flags["profile"], SSOSession: flags["sso-session"], SSORole: flags["sso-role"], RoleARN: flags["role"]},
		Region: flags["region"], Account: flags["account"],
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--cluster-id") }) {
		call.Cluster.OutpostID = flags["cluster"]
	} else {
		call.Cluster.Name = flags["cluster"]
	}
	return call, ok && flags["cluster"] != ""
}

// ForCLI returns the plugin that asks the AWS CLI for the same token. The CLI knows
// an Identity Center role only through a profile, so the call must name none.
func (c Call) ForCLI() *api.ExecConfig {
	c.Auth = AuthCLI
	plugin := c.exec(c.Cluster, ARN{Region: c.Region})
	if c.Region == "" {
		at := slices.Index(plugin.Args, "--region")
		plugin.Args = slices.Delete(plugin.Args, at, at+2)
	}
	return plugin
}
