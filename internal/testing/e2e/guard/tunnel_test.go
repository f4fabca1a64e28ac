//go:build linux

package guard

import (
	"net/http"

	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testsshd"
)

// The real entry's plugin opens the tunnel, and the gate follows its proxy-url.
func (m machine) testTunnel() {
	for _, program := range testsshd.Programs {
		testenv.Need(m.t, program)
	}
	sshd, err := testsshd.Start(m.Env)
	if err != nil {
		m.t.Fatal(err)
	}
	defer sshd.Close()
	defer m.Run("kcm", "tunnel", "stop")
	m.Must(m.t, "kcm", "tunnel", "apply", "prod", "--via", "ssh://"+testsshd.Alias)
	term := m.onProd()
	m.stillGuards(term)
	term.works("kcm status", "ssh://"+testsshd.Alias, "open")
	term.works("kcm exec prod --read-only -- kubectl get configmap greeting")
	term.fails("kubectl --kubeconfig ~/.kube/config --context prod get configmaps", "kcm unlock prod")

	// A client that is already running has no other way to the server.
	running := m.client(term)
	m.Must(m.t, "kcm", "tunnel", "stop")
	if got := m.status(running); got != http.StatusBadGateway {
		m.t.Errorf("with the tunnel closed, the gate answers %d", got)
	}
}
