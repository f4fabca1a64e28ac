package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/host/trace"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/secret"

	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"
)

// kcm runs credential plugins itself. client-go cannot stop one that hangs, and
// always gives it the process's standard error, where the picker may be drawing.

const (
	maxPluginOutput = 1 << 20
	// pipeGrace bounds the wait for a plugin's children to close its output.
	pipeGrace = 250 * time.Millisecond
)

// usesPlugin follows client-go: any other credential wins.
func usesPlugin(c *rest.Config) bool {
	hasCert := (len(c.CertData) > 0 || c.CertFile != "") && (len(c.KeyData) > 0 || c.KeyFile != "")
	return c.ExecProvider != nil && c.BearerToken == "" && c.BearerTokenFile == "" && c.Username == "" && !hasCert
}

type credential struct {
	Token   string    `json:"token"`
	Cert    string    `json:"clientCertificateData"`
	Key     string    `json:"clientKeyData"`
	Expires time.Time `json:"expirationTimestamp"`
}

func (c *Client) runPlugin(ctx context.Context) (credential, error) {
	plugin := c.Config.ExecProvider
	who := "credential plugin " + filepath.Base(kubeconfig.ProgramPath(plugin.Command))
	if v := plugin.APIVersion; v != "client.authentication.k8s.io/v1" && v != "client.authentication.k8s.io/v1beta1" {
		return credential{}, fail(ErrPlugin, runDoctor, "%s has apiVersion %q, which kubectl does not accept", who, v)
	}
	onTerminal := c.Stdin != nil && term.IsTerminal(int(c.Stdin.Fd()))
	if plugin.InteractiveMode == api.AlwaysExecInteractiveMode && !onTerminal {
		return credential{}, fail(ErrPlugin, "log in with kubectl first, or set its interactiveMode to IfAvailable", "%s needs a terminal", who)
	}
	interactive := onTerminal && plugin.InteractiveMode != api.NeverExecInteractiveMode
	info, err := execInfo(c.Config, interactive)
	if err != nil {
		return credential{}, fail(ErrConfig, runDoctor, "the context cannot be used: %s", secret.Message(err.Error()))
	}

	var stdout, stderr capped
	cmd := exec.CommandContext(ctx, plugin.Command, plugin.Args...)
	cmd.Env = os.Environ()
	for _, v := range plugin.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	cmd.Env = append(cmd.Env, "KUBERNETES_EXEC_INFO="+string(info))
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, cmp.Or[io.Writer](c.Stderr, &stderr), pipeGrace
	if interactive {
		cmd.Stdin = c.Stdin
	}
	if !onTerminal && !c.KeepTerminal {
		process.Isolate(cmd)
	} else if state, err := term.GetState(int(c.Stdin.Fd())); err == nil {
		// A plugin that is stopped at a password prompt leaves echo off.
		defer func() { _ = term.Restore(int(c.Stdin.Fd()), state) }()
	}

	defer trace.Ran(ctx, time.Now(), cmd)
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return parseCredential(stdout.kept.Bytes(), plugin.APIVersion, who)
	case ctx.Err() != nil:
		return credential{}, c.interrupted(ctx, ErrPlugin, `run "kubectl version" to see what it is waiting for`, who)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		remedy := cmp.Or(secret.Message(plugin.InstallHint), "install it, or "+runDoctor)
		return credential{}, fail(ErrPlugin, remedy, "credential plugin %s is not installed", secret.Command(plugin.Command))
	default:
		cause, remedy := lastWords(stderr.kept.String(), pluginSecrets(plugin))
		return credential{}, fail(ErrPlugin, cmp.Or(remedy, checkLogin), "%s failed: %s", who, cmp.Or(cause, err.Error()))
	}
}

// execInfo is the request, which has the same fields in both API versions.
func execInfo(config *rest.Config, interactive bool) ([]byte, error) {
	request := clientauth.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: config.ExecProvider.APIVersion, Kind: "ExecCredential"},
		Spec:     clientauth.ExecCredentialSpec{Interactive: interactive},
	}
	if config.ExecProvider.ProvideClusterInfo {
		cluster, err := rest.ConfigToExecCluster(config)
		if err != nil {
			return nil, err
		}
		request.Spec.Cluster = &clientauth.Cluster{}
		if err := clientauth.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, request.Spec.Cluster, nil); err != nil {
			return nil, err
		}
	}
	return json.Marshal(request)
}

func parseCredential(output []byte, apiVersion, who string) (credential, error) {
	var reply struct {
		APIVersion string     `json:"apiVersion"`
		Status     credential `json:"status"`
	}
	// client-go takes YAML too. The error is dropped, as it can quote the token.
	err := yaml.Unmarshal(output, &reply)
	switch got := reply.Status; {
	case err != nil || got.Token == "" && got.Cert == "" || (got.Cert == "") != (got.Key == ""):
		return credential{}, fail(ErrPlugin, "it must print an ExecCredential and nothing else", "%s printed no usable credential", who)
	case reply.APIVersion != apiVersion:
		return credential{}, fail(ErrPlugin, "upgrade the plugin, or correct the entry's apiVersion", "%s did not answer in %s", who, apiVersion)
	default:
		return got, nil
	}
}

// lastWords picks the cause from a plugin's standard error, and the remedy if
// the plugin is kcm.
func lastWords(stderr string, secrets []string) (cause, remedy string) {
	var lines []string
	for line := range strings.Lines(stderr) {
		if rest, ok := strings.CutPrefix(line, "kcm: hint: "); ok {
			remedy = secret.Message(rest, secrets...)
		} else if strings.TrimSpace(line) != "" {
			lines = append(lines, strings.TrimPrefix(line, "kcm: error: "))
		}
	}
	return secret.Message(strings.Join(lines[max(len(lines)-2, 0):], " "), secrets...), remedy
}

// pluginSecrets returns the secrets that a plugin is given, in case it repeats them.
func pluginSecrets(plugin *api.ExecConfig) []string {
	var variables []string
	for _, v := range plugin.Env {
		variables = append(variables, v.Name+"="+v.Value)
	}
	return secret.Values(append(variables, plugin.Args...))
}

// capped keeps the start of what is written to it.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(b []byte) (int, error) {
	c.kept.Write(b[:min(len(b), maxPluginOutput-c.kept.Len())])
	return len(b), nil
}
