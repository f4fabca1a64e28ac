package eksentry

import (
	"cmp"
	"slices"
	"strings"

	"kcm/internal/kubeconfig"

	"k8s.io/client-go/tools/clientcmd/api"
)

// recognises reports whether u asks for a token for this cluster as a does.
// Whatever it cannot be sure of is another identity: that costs one context
// more, while a wrong match would let --adopt change whom a context acts as.
func (a Access) recognises(u *api.AuthInfo, name, outpostID, account string) bool {
	otherCredential := u.Token != "" || u.TokenFile != "" || u.Username != "" || u.ClientCertificate != "" || len(u.ClientCertificateData) > 0
	if u.Exec == nil || otherCredential {
		return false
	}
	env := map[string]string{}
	for _, v := range u.Exec.Env {
		env[v.Name] = v.Value
	}
	flags, ok := tokenFlags(append([]string{u.Exec.Command}, u.Exec.Args...), env)
	if !ok || env["AWS_ACCESS_KEY_ID"] != "" || env["AWS_WEB_IDENTITY_TOKEN_FILE"] != "" {
		return false
	}
	if file := env["AWS_CONFIG_FILE"]; file != "" && file != a.ConfigFile {
		return false
	}
	if file := env["AWS_SHARED_CREDENTIALS_FILE"]; file != "" && file != a.CredentialsFile {
		return false
	}
	if cluster := flags["cluster"]; cluster == "" || cluster != name && cluster != outpostID {
		return false
	}
	theirs := Access{
		Profile:    cmp.Or(flags["profile"], env["AWS_PROFILE"], env["AWS_DEFAULT_PROFILE"]),
		SSOSession: flags["sso-session"], SSORole: flags["sso-role"], RoleARN: flags["role"],
	}
	if theirs.SSOSession != "" && flags["account"] != account {
		return false
	}
	return theirs.Identity() == a.Identity() || theirs.RoleARN == "" && slices.Contains(a.SameAs, theirs.Profile)
}

// tokenFlags parses a command line that ends in a known token program. Wrappers
// add to env.
func tokenFlags(words []string, env map[string]string) (map[string]string, bool) {
	if len(words) == 0 {
		return nil, false
	}
	args := words[1:]
	switch kubeconfig.Program(words[0]) {
	case AuthCLI, "aws2":
		return parseFlags(args, "eks", "get-token")
	case AuthAuthenticator, "heptio-authenticator-aws":
		return parseFlags(args, "token")
	case AuthKcm:
		return parseFlags(args, "token", "eks")
	case "env":
		return tokenFlags(assignments(args, env), env)
	case "sh", "bash", "zsh":
		if len(args) == 2 && args[0] == "-c" && !strings.ContainsAny(args[1], "\"'`$\\;&|<>()#\n") {
			return tokenFlags(assignments(strings.Fields(args[1]), env), env)
		}
	case "aws-vault":
		if len(args) > 3 && args[0] == "exec" && args[2] == "--" {
			env["AWS_PROFILE"] = args[1]
			return tokenFlags(args[3:], env)
		}
	}
	return nil, false
}

// assignments moves leading NAME=VALUE words to env.
func assignments(words []string, env map[string]string) []string {
	for len(words) > 0 {
		name, value, ok := strings.Cut(words[0], "=")
		if !ok || strings.HasPrefix(name, "-") {
			break
		}
		env[name], words = value, words[1:]
	}
	return words
}

// parseFlags fails on a flag that it does not know, such as an external ID or a
// session name, because an entry of kcm's would not carry it.
func parseFlags(args []string, subcommand ...string) (map[string]string, bool) {
	flags := map[string]string{}
	var words []string
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch name {
		case "--cache", "--no-cli-pager", "--no-cli-auto-prompt":
			continue
		case "--cluster-name", "--cluster-id", "-i":
			name = "cluster"
		case "--role-arn", "--role", "-r":
			name = "role"
		case "--profile", "--region", "--output", "--sso-session", "--sso-role", "--account":
			name = name[2:]
		default:
			words = append(words, args[i])
			continue
		}
		if !joined {
			if i++; i == len(args) {
				return nil, false
			}
			value = args[i]
		}
		flags[name] = value
	}
	return flags, slices.Equal(words, subcommand)
}
