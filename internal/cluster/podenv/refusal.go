package podenv

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// maxPair is the longest KEY=VALUE with which Linux starts a program.
const maxPair = 128<<10 - 1

// refusal says why a key from a cluster is not passed on, or returns "".
func refusal(key, value string) string {
	switch {
	// Kubernetes takes any printable ASCII but "=", so "app.mode" is a variable.
	case len(validation.IsRelaxedEnvVarName(key)) > 0:
		return "it is not a variable's name"
	case steers(key):
		return "it would steer this machine; pass it with --env if that is meant"
	case strings.Contains(value, "\x00"):
		return "its value holds a zero byte"
	case len(key)+len("=")+len(value) > maxPair:
		return "its value is too long for a variable"
	}
	return ""
}

// steers reports whether a variable chooses the code that a local program runs,
// the files that it takes for the user's, where its traffic goes, or which
// cluster and identity it uses. No such list is complete: it covers the usual
// shells, loaders and runtimes. Case is ignored, as Windows and npm ignore it.
func steers(key string) bool {
	key = strings.ToUpper(key)
	return slices.Contains(steeringKeys, key) ||
		slices.ContainsFunc(steeringPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

var steeringKeys = []string{
	// The session and its folders.
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD", "OLDPWD", "TMPDIR", "TMP", "TEMP",
	"TERM", "TERMINFO", "TERMINFO_DIRS", "TERMCAP", "DISPLAY", "TMUX", "GNUPGHOME",
	"SSH_AUTH_SOCK", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "SUDO_ASKPASS",
	// Shells. zsh's PROMPT is left out: applications use that name too.
	"BASH_ENV", "BASHOPTS", "BASH_XTRACEFD", "SHELLOPTS", "ZDOTDIR", "FPATH", "IFS", "CDPATH", "GLOBIGNORE",
	"PROMPT_COMMAND", "PS0", "PS1", "PS2", "PS3", "PS4", "HISTFILE", "INPUTRC",
	// An interactive sh runs the file that this names.
	"ENV",
	// Programs that others start.
	"EDITOR", "VISUAL", "PAGER", "MANPAGER", "BROWSER", "LESSOPEN", "LESSCLOSE", "MAKEFLAGS", "MAKEFILES", "CC", "CXX",
	// The C library and OpenSSL.
	"GCONV_PATH", "GLIBC_TUNABLES", "LOCPATH", "NLSPATH", "HOSTALIASES", "RES_OPTIONS", "LOCALDOMAIN",
	"OPENSSL_CONF", "OPENSSL_ENGINES", "OPENSSL_MODULES",
	// Runtimes.
	"PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONUSERBASE", "PYTHONWARNINGS", "PYTHONBREAKPOINT",
	"NODE_OPTIONS", "NODE_PATH", "PERL5LIB", "PERLLIB", "PERL5OPT", "PERL5DB", "RUBYLIB", "RUBYOPT",
	"GEM_HOME", "GEM_PATH", "BUNDLE_GEMFILE", "PHPRC", "PHP_INI_SCAN_DIR", "LUA_INIT", "LUA_PATH", "LUA_CPATH",
	"JAVA_HOME", "JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH",
	"DOTNET_STARTUP_HOOKS", "CORECLR_PROFILER_PATH", "GOROOT", "GOPATH", "GOFLAGS", "GOPROXY", "GOENV", "GOTOOLCHAIN", "RUSTC_WRAPPER",
	// Where traffic goes, and whom it trusts.
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE",
	"CURL_CA_BUNDLE", "CURL_HOME", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "NODE_TLS_REJECT_UNAUTHORIZED",
	// Which cluster, and which of the user's logins.
	"KUBECONFIG", "KUBERC", "KUBECACHEDIR", "KUBERNETES_MASTER", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT",
	"KUBERNETES_EXEC_INFO", "DOCKER_HOST", "DOCKER_CONFIG",
	"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CA_BUNDLE", "AWS_PAGER",
	"AWS_WEB_IDENTITY_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "AZURE_CONFIG_DIR",
	// Git.
	"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_EXEC_PATH", "GIT_EXTERNAL_DIFF", "GIT_PROXY_COMMAND",
	"GIT_PAGER", "GIT_EDITOR", "GIT_DIR", "GIT_WORK_TREE", "GIT_TEMPLATE_DIR",
	// Windows.
	"COMSPEC", "PATHEXT", "SYSTEMROOT", "WINDIR", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PSMODULEPATH",
}

var steeringPrefixes = []string{
	"LD_", "DYLD_", "BASH_FUNC_", "XDG_", "GIT_CONFIG", "NPM_CONFIG_", "CLOUDSDK_",
	// KUBE_ covers Terraform's Kubernetes and Helm providers.
	"KCM_", "__KCM_", "KUBE_", "KUBECTL_", "HELM_", "TF_CLI_",
}
