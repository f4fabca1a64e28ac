//go:build unix

package guard

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func TestTheTerminalDoesNotStopAGuardedClient(t *testing.T) {
	testenv.Slow(t, "starts the gate")
	testenv.Need(t, "bash")
	testenv.Need(t, "kubectl")
	testenv.Need(t, "timeout")
	testenv.Kcm(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "saw", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	m := machine{Env: testenv.New(t), t: t}
	// Like many a plugin, it touches the terminal if it can.
	m.program("plugin", `stty echo 2>/dev/null; echo '{"apiVersion":"client.authentication.k8s.io/v1beta1","status":{"token":"mine"}}'`)
	m.Write(t, m.Kubeconfig, `clusters: [{name: prod, cluster: {server: "`+server.URL+`", insecure-skip-tls-verify: true}}]
users: [{name: prod, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: plugin}}}]
contexts: [{name: prod, context: {cluster: prod, user: prod}}]
current-context: prod
`)
	m.protect("read-only")
	const read = "kubectl get --raw /version"
	for _, line := range []string{"set -m; " + read + " & wait $!", "timeout --kill-after 1 30 " + read} {
		terminal := testterm.NewSilent(t, 200, 24)
		wait := terminal.Start(m.Command("kcm", "exec", "prod", "--", "bash", "-c", line+`; echo "status $?, ended"`))
		terminal.Await("ended")
		if got := terminal.Output(); !strings.Contains(got, "saw Bearer mine") || !strings.Contains(got, "status 0,") {
			t.Errorf("%s: got %s", line, got)
		}
		wait()
	}
}
