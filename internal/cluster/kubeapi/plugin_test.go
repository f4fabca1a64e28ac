//go:build unix

package kubeapi_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/host/process"
	"kcm/internal/text/hint"
)

const (
	v1        = "client.authentication.k8s.io/v1"
	goodReply = `echo '{"apiVersion":"` + v1 + `","kind":"ExecCredential","status":{"token":"good"}}'`
)

// withPlugin returns a client whose plugin is a script, which can write in $DIR.
// The server knows the token "good" and any client certificate.
func withPlugin(t *testing.T, script string) (c *kubeapi.Client, dir string) {
	t.Helper()
	c, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer good" && len(r.TLS.PeerCertificates) == 0 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"kind":"APIVersions","gitVersion":"v1.34.0"}`)
	})
	server.TLS.ClientAuth = tls.RequestClientCert
	dir = t.TempDir()
	c.Config.ExecProvider = &api.ExecConfig{
		APIVersion: v1, Command: "sh", Args: []string{"-c", script},
		Env: []api.ExecEnvVar{{Name: "DIR", Value: dir}}, InteractiveMode: api.IfAvailableExecInteractiveMode,
	}

	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	status, err := json.Marshal(map[string]string{
		"clientCertificateData": string(c.Config.CAData),
		"clientKeyData":         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("CERT_REPLY", `{"apiVersion":"`+v1+`","status":`+string(status)+`}`)
	return c, dir
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func mustProbe(t *testing.T, c *kubeapi.Client) {
	t.Helper()
	if version, err := c.Probe(t.Context()); err != nil || version != "v1.34.0" {
		t.Fatalf("got %q, %v", version, err)
	}
}

func TestPluginRunsOnceAndIsToldOfTheCluster(t *testing.T) {
	c, dir := withPlugin(t, `printf '%s\n' "$KUBERNETES_EXEC_INFO" >>"$DIR/runs"; `+goodReply)
	c.Config.ExecProvider.ProvideClusterInfo = true
	mustProbe(t, c)
	mustProbe(t, c)
	runs := read(t, dir, "runs")
	if strings.Count(runs, "\n") != 1 {
		t.Errorf("want one run, got:\n%s", runs)
	}
	for _, want := range []string{`"apiVersion":"` + v1, `"interactive":false`, `"server":"` + c.Config.Host} {
		if !strings.Contains(runs, want) {
			t.Errorf("the request lacks %s: %s", want, runs)
		}
	}
}

func TestPluginRunsAgainOnceItsTokenExpires(t *testing.T) {
	c, dir := withPlugin(t, `printf x >>"$DIR/runs"; `+strings.Replace(goodReply, `"good"`, `"good","expirationTimestamp":"2001-01-01T00:00:00Z"`, 1))
	mustProbe(t, c)
	if runs := read(t, dir, "runs"); runs != "xx" {
		t.Errorf("got %d runs for two requests", len(runs))
	}
}

func TestPluginMayReturnACertificate(t *testing.T) {
	c, _ := withPlugin(t, `printf '%s' "$CERT_REPLY"`)
	mustProbe(t, c)
}

func TestPluginMayAnswerInYAML(t *testing.T) {
	c, _ := withPlugin(t, `printf 'apiVersion: `+v1+`\nstatus:\n  token: good\n'`)
	mustProbe(t, c)
}

func TestTokenWinsOverPlugin(t *testing.T) {
	c, _ := withPlugin(t, "exit 1")
	c.Config.BearerToken = "good"
	mustProbe(t, c)
}

func TestPluginPromptsOnAGivenTerminal(t *testing.T) {
	if process.InBackground() {
		t.Skip("in a background job no plugin may prompt")
	}
	c, _ := withPlugin(t, `echo "code:" >&2; read -r code && [ "$code" = 123 ] && `+goodReply)
	keyboard, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer tty.Close()
	fmt.Fprintln(keyboard, "123")
	var said strings.Builder
	c.Stdin, c.Stderr = tty, &said
	mustProbe(t, c)
	if said.String() != "code:\n" {
		t.Errorf("the plugin said %q", said.String())
	}
}

func TestPluginFailuresNameTheCause(t *testing.T) {
	const token = "k8s-aws-v1.aHR0cHM6Ly9zdHMudXMtZWFzdC0xLmFtYXpvbmF3cy5jb20v"
	for name, tt := range map[string]struct {
		script        string
		change        func(*api.ExecConfig)
		cause, remedy string
	}{
		"silent":        {script: "exit 3", cause: "exit status 3"},
		"with a reason": {script: `printf '\n\033[31mSSO session expired\n' >&2; exit 1`, cause: "sh failed: SSO session expired"},
		"kcm's own": {
			script: `printf 'kcm: error: the login expired\nkcm: hint: run "kcm login"\n' >&2; exit 1`,
			cause:  "failed: the login expired", remedy: `run "kcm login"`,
		},
		"traced token": {script: "echo + echo " + token + " >&2; exit 1", cause: "echo REDACTED"},
		"repeated flag": {
			script: `echo "bad $1" >&2; exit 1`, cause: "bad REDACTED",
			change: func(e *api.ExecConfig) { e.Args = append(e.Args, "--client-secret", "hunter2") },
		},
		"endless":       {script: "yes", cause: "more than 1 MiB"},
		"bare token":    {script: "echo " + token, cause: "no usable credential"},
		"other version": {script: strings.Replace(goodReply, "/v1", "/v1beta1", 1), cause: "did not answer in " + v1},
		"v1alpha1":      {change: func(e *api.ExecConfig) { e.APIVersion += "alpha1" }, cause: "does not accept"},
		"no terminal":   {change: func(e *api.ExecConfig) { e.InteractiveMode = api.AlwaysExecInteractiveMode }, cause: "needs a terminal"},
		"missing": {
			change: func(e *api.ExecConfig) { e.Command, e.InstallHint = "no-such-plugin", "get it\nfrom us" },
			cause:  "no-such-plugin is not installed", remedy: "get it from us",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := withPlugin(t, tt.script)
			if tt.change != nil {
				tt.change(c.Config.ExecProvider)
			}
			_, err := c.Probe(t.Context())
			wantFailure(t, err, kubeapi.ErrPlugin, tt.cause)
			if tt.remedy != "" && hint.Of(err) != tt.remedy {
				t.Errorf("got the hint %q", hint.Of(err))
			}
			if strings.Contains(fmt.Sprint(err), token) {
				t.Errorf("the error holds the token: %v", err)
			}
		})
	}
}

func TestTimeLimitHoldsWhenThePluginHangs(t *testing.T) {
	c, _ := withPlugin(t, "trap '' TERM; sleep 3600")
	c.Timeout = 200 * time.Millisecond
	_, err := c.Probe(t.Context())
	wantFailure(t, err, kubeapi.ErrPlugin, "sh did not answer within 200ms")
}

func TestCancellingStopsThePluginsChildren(t *testing.T) {
	c, dir := withPlugin(t, `sleep 3600 >"$DIR/pipe" & wait`)
	path := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := c.Probe(ctx)
		result <- err
	}()

	// Opening waits for the child to start, and reading for it to end.
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	cancel()
	if _, err := io.ReadAll(pipe); err != nil {
		t.Error(err)
	}
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
