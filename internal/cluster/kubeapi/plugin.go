package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/credplugin"
	"kcm/internal/host/trace"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"

	"golang.org/x/term"
	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"
)

// kcm runs credential plugins itself. client-go cannot stop one that hangs, and
// always gives it the process's standard error, where the picker may be drawing.

const maxStderr = 1 << 20

// usesPlugin follows client-go: any other credential wins.
func usesPlugin(c *rest.Config) bool {
	hasCert := (len(c.CertData) > 0 || c.CertFile != "") && (len(c.KeyData) > 0 || c.KeyFile != "")
	return c.ExecProvider != nil && c.BearerToken == "" && c.BearerTokenFile == "" && c.Username == "" && !hasCert
}

func (c *Client) runPlugin(ctx context.Context) (none credplugin.Credential, err error) {
	entry := c.Config.ExecProvider
	name := filepath.Base(kubeconfig.ProgramPath(entry.Command))
	who := "credential plugin " + name
	if v := entry.APIVersion; v != credplugin.V1 && v != credplugin.V1beta1 {
		return none, fail(ErrPlugin, runDoctor, "%s has apiVersion %q, which kubectl does not accept", who, v)
	}
	onTerminal := c.Stdin != nil && term.IsTerminal(int(c.Stdin.Fd()))
	if entry.InteractiveMode == api.AlwaysExecInteractiveMode && !onTerminal {
		return none, fail(ErrPlugin, "log in with kubectl first, or set its interactiveMode to IfAvailable", "%s needs a terminal", who)
	}
	var stderr capped
	plugin := credplugin.Plugin{
		Command: entry.Command, Args: entry.Args, Request: credplugin.Request{Version: entry.APIVersion},
		Stderr: cmp.Or[io.Writer](c.Stderr, &stderr), Attended: onTerminal || c.KeepTerminal,
	}
	for _, v := range entry.Env {
		plugin.Env = append(plugin.Env, v.Name+"="+v.Value)
	}
	if onTerminal && entry.InteractiveMode != api.NeverExecInteractiveMode {
		plugin.Stdin, plugin.Request.Interactive = c.Stdin, true
	}
	if plugin.Request.Cluster, err = clusterInfo(c.Config); err != nil {
		return none, fail(ErrConfig, runDoctor, "the context cannot be used: %s", secret.Message(err.Error()))
	}

	start := time.Now()
	reply, err := plugin.Run(ctx)
	trace.Done(ctx, start, "run "+name, outcome(err))
	switch {
	case err == nil:
		return parseReply(reply, entry.APIVersion, who)
	case ctx.Err() != nil:
		return none, c.interrupted(ctx, ErrPlugin, `run "kubectl version" to see what it is waiting for`, who)
	case errors.Is(err, credplugin.ErrStopped):
		return none, fail(ErrPlugin, hint.Of(err), "%s: %v", name, err)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		remedy := cmp.Or(secret.Message(entry.InstallHint), "install it, or "+runDoctor)
		return none, fail(ErrPlugin, remedy, "credential plugin %s is not installed", secret.Command(entry.Command))
	default:
		cause, remedy := lastWords(stderr.kept.String(), secret.Values(append(plugin.Env, plugin.Args...)))
		return none, fail(ErrPlugin, cmp.Or(remedy, checkLogin), "%s failed: %s", who, cmp.Or(cause, err.Error()))
	}
}

// outcome says how a run ended, without the command, which can hold a secret.
func outcome(err error) string {
	if _, failed := errors.AsType[*exec.ExitError](err); failed || errors.Is(err, credplugin.ErrStopped) {
		return err.Error()
	} else if err != nil {
		return "did not start"
	}
	return "exit status 0"
}

// clusterInfo describes the server to a plugin whose entry asks for that.
func clusterInfo(config *rest.Config) (json.RawMessage, error) {
	if !config.ExecProvider.ProvideClusterInfo {
		return nil, nil
	}
	cluster, err := rest.ConfigToExecCluster(config)
	if err != nil {
		return nil, err
	}
	var info clientauth.Cluster
	if err := clientauth.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, &info, nil); err != nil {
		return nil, err
	}
	return json.Marshal(info)
}

func parseReply(reply []byte, apiVersion, who string) (none credplugin.Credential, err error) {
	reply, err = yaml.YAMLToJSON(reply) // client-go takes YAML too
	credential, version, ok := credplugin.Parse(reply)
	switch {
	case err != nil || !ok:
		return none, fail(ErrPlugin, "it must print an ExecCredential and nothing else", "%s printed no usable credential", who)
	case version != apiVersion:
		return none, fail(ErrPlugin, "upgrade the plugin, or correct the entry's apiVersion", "%s did not answer in %s", who, apiVersion)
	}
	return credential, nil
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

// capped keeps the start of what is written to it.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(b []byte) (int, error) {
	c.kept.Write(b[:min(len(b), maxStderr-c.kept.Len())])
	return len(b), nil
}
