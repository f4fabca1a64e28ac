package aksentry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
)

const defaultLogin = "azurecli"

var (
	// personal modes are ways for the user to log in; the others are other identities.
	personal = []string{defaultLogin, "azd", "devicecode", "interactive"}
	others   = []string{"azurepipelines", "msi", "ropc", "spn", "workloadidentity"}
)

// CheckLogin reports whether a mode, if there is one, is not kubelogin's.
func CheckLogin(mode string) error {
	if modes := slices.Concat(personal, others); mode != "" && !slices.Contains(modes, mode) {
		return hint.With(fmt.Errorf("unknown --login %q", mode), "use one of %s", strings.Join(modes, ", "))
	}
	return nil
}

// identity is [merge.Cluster.Identity]. Marks store it, so its form cannot change.
func identity(mode string) string {
	if slices.Contains(personal, mode) {
		return ""
	}
	return "login=" + mode
}

// kubelogin returns the exec block for a mode. It takes only IDs from the user
// that Azure gave, never a command.
func kubelogin(given *api.AuthInfo, mode string, loggedInTo []string) (*api.ExecConfig, error) {
	value := func(flag string) string {
		if given.Exec != nil {
			return flagValue(given.Exec.Args, "--"+flag)
		}
		return given.AuthProvider.Config[strings.Replace(flag, "server-id", "apiserver-id", 1)]
	}
	if value("server-id") == "" {
		return nil, errors.New("its kubeconfig logs in with something other than kubelogin")
	}
	flags := []string{"server-id"}
	switch mode {
	case "devicecode", "interactive", "ropc":
		flags = append(flags, "client-id", "tenant-id", "environment")
	case "spn", "azurepipelines":
		// The client is the user's own, which kubelogin takes from its variables.
		flags = append(flags, "tenant-id", "environment")
	}
	ownLogin := len(flags) > 1
	otherTenant := func(tenant string) bool { return !strings.EqualFold(tenant, value("tenant-id")) }
	if (mode == defaultLogin || mode == "azd") && slices.ContainsFunc(loggedInTo, otherTenant) {
		// Without it, kubelogin asks for a token of whichever tenant is active.
		flags = append(flags, "tenant-id")
	}
	args := []string{"get-token", "--login", mode}
	for _, flag := range flags {
		if v := value(flag); v != "" {
			args = append(args, "--"+flag, v)
		}
	}
	if legacy(given) && ownLogin {
		args = append(args, "--legacy")
	}
	return &api.ExecConfig{
		APIVersion:      "client.authentication.k8s.io/v1beta1",
		Command:         "kubelogin",
		Args:            args,
		InstallHint:     `Install Azure's kubelogin with "az aks install-cli".`,
		InteractiveMode: api.IfAvailableExecInteractiveMode,
	}, nil
}

// legacy reports whether the cluster expects the audience "spn:ID" in a token.
func legacy(u *api.AuthInfo) bool {
	if u.Exec != nil {
		return slices.Contains(u.Exec.Args, "--legacy")
	}
	return cmp.Or(u.AuthProvider.Config["config-mode"], "0") == "0"
}

func logsInAs(u *api.AuthInfo, who string) bool {
	if u.Exec == nil || len(u.Exec.Env) > 0 || kubeconfig.Program(u.Exec.Command) != "kubelogin" {
		return false
	}
	args := u.Exec.Args
	if who != "" && flagValue(args, "--client-id") != "" {
		return false // It names a client, which may not be the one in the environment.
	}
	return identity(cmp.Or(flagValue(args, "--login"), flagValue(args, "-l"), "devicecode")) == who
}

func flagValue(args []string, flag string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		}
		if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
