package gate

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/background"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
	"kcm/internal/text/hint"
)

// A State says whether the gate serves clients.
type State string

// The states.
const (
	Stopped State = "stopped"
	Running State = "running"
	// Killed: it has ended without giving up its place.
	Killed State = "killed"
	// Hanging: a process holds the gate's lock, and does not answer as this user's gate.
	Hanging State = "hanging"
)

const (
	// answerLimit is how long a gate has for a TLS handshake.
	answerLimit = time.Second
	// leaveLimit is how long a gate that is replaced has to give up its port, before it is killed.
	leaveLimit = 10 * pollInterval
)

// CurrentState returns the state of the gate that new pins lead to. It writes nothing.
func CurrentState(ctx context.Context) State {
	id, err := readIdentity()
	if err != nil {
		return Stopped
	}
	return id.state(ctx)
}

// Start returns once the gate that new pins lead to answers. It replaces one that
// hangs, and leaves one of another build to the next client. With [ErrStale], the
// gate's identity is missing or its port has changed, so pins need new routes.
func Start(ctx context.Context) error {
	id, err := readIdentity()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStale, err)
	}
	slot := ready.Slot(id.Port)
	return startUnless(ctx, id.Port, func() bool { return slot.Touch() && id.state(ctx) == Running })
}

func (id *Identity) state(ctx context.Context) State {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	trusted := x509.NewCertPool()
	if authority, err := x509.ParseCertificate(id.Authority); err == nil {
		trusted.AddCert(authority)
	}
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: trusted}}
	// A gate that is starting or leaving has its lock for a moment without its port.
	for ready.Slot(id.Port).Running() {
		if conn, err := dialer.DialContext(ctx, "tcp", address(id.Port)); err == nil {
			_ = conn.Close() // it has answered
			return Running
		}
		if ctx.Err() != nil {
			return Hanging
		}
		time.Sleep(10 * time.Millisecond)
	}
	if _, claimed := ready.Slot(id.Port).Owner(); claimed {
		return Killed
	}
	return Stopped
}

// ensureRunning returns once a gate of this very build listens on the port.
func ensureRunning(ctx context.Context, port int) error {
	return startUnless(ctx, port, func() bool { return ready.Gate(port) })
}

// startUnless starts a gate in place of any that has the port, unless that one will do.
func startUnless(ctx context.Context, port int, willDo func() bool) error {
	if willDo() {
		return nil
	}
	slot := ready.Slot(port)
	release, err := slot.TakeTurn(ctx, patience)
	if err != nil {
		return hint.With(err, "look for a kcm process that is suspended")
	}
	defer release()
	if willDo() {
		return nil
	}
	if err := slot.Retire(ctx, leaveLimit); err != nil {
		return hint.With(fmt.Errorf("cannot replace the gate: %w", err), `end the process "kcm %s serve %d"`, ready.Command, port)
	}
	report, err := launch(port)
	switch {
	case err != nil:
		return fmt.Errorf("cannot start the gate: %w", err)
	case report == reportPortTaken:
		return giveUpPort(ctx, port)
	case report != reportReady:
		return fmt.Errorf("cannot start the gate: %s", cmp.Or(report, "it exited at once"))
	}
	return nil
}

// giveUpPort sends new pins to another port. A client's address is fixed once it has
// read its kubeconfig, so this one must fail.
func giveUpPort(ctx context.Context, port int) error {
	release, err := takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	id, err := readIdentity()
	if err == nil && id.Port == port {
		err = id.moveToFreePort()
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: another program has taken the gate's port, %d", ErrStale, port)
}

// launch starts a gate, and returns its report.
func launch(port int) (string, error) {
	cmd, err := background.Server(ready.Command, "serve", strconv.Itoa(port))
	if err != nil {
		return "", err
	}
	// It outlives this client, so it must not hold the client's secrets.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !slices.Contains([]string{"HOME", "SYSTEMROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "GODEBUG", "GOCOVERDIR"}, name)
	})
	cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+filepath.Dir(xdg.State()))
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	// The gate's own waits are limited, and the pipe closes if it dies.
	line, _ := bufio.NewReader(pipe).ReadString('\n')
	go func() { _ = cmd.Wait() }() // a caller that outlives the gate keeps no zombie
	return strings.TrimSpace(line), nil
}

// Revive starts the gate again if it was killed, so that a client which is still running
// need not fail. With thorough it also replaces one that hangs, which takes a handshake to tell.
func Revive(ctx context.Context, thorough bool) error {
	id, err := readIdentity()
	if err != nil {
		return nil // there has been no gate
	}
	slot := ready.Slot(id.Port)
	if _, claimed := slot.Owner(); !claimed || slot.Running() && (!thorough || id.state(ctx) == Running) {
		return nil
	}
	return Start(ctx)
}

// Watch returns a file that changes when the gate starts or leaves, and its process number, or 0.
func Watch() (path string, pid int) {
	id, err := readIdentity()
	if err != nil {
		return ready.IdentityPath(), 0
	}
	slot := ready.Slot(id.Port)
	if owner, _ := slot.Owner(); owner.PID != 0 && process.IDOf(owner.PID) == owner {
		pid = owner.PID
	}
	return slot.OwnerPath(), pid
}
