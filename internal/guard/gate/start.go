package gate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
)

// ensureRunning returns once a gate of this very build listens on the port.
func ensureRunning(ctx context.Context, port int) error {
	if ready.Gate(port) {
		return nil
	}
	release, err := takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if ready.Gate(port) {
		return nil
	}
	if err := os.Remove(ready.RecordPath(port)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	report, err := launch(port)
	switch {
	case err != nil:
		return fmt.Errorf("cannot start the gate: %w", err)
	case report == reportPortTaken:
		return giveUpPort(port)
	case report != reportReady:
		return fmt.Errorf("cannot start the gate: %s", cmp.Or(report, "it exited at once"))
	}
	return nil
}

// giveUpPort sends new pins to another port. A client's address is fixed once it has
// read its kubeconfig, so this one must fail.
func giveUpPort(port int) error {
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
	cmd, err := process.Daemon(ready.Command, "serve", strconv.Itoa(port))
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
	defer pipe.Close()
	// The gate's own waits are limited, and the pipe closes if it dies.
	line, _ := bufio.NewReader(pipe).ReadString('\n')
	return strings.TrimSpace(line), cmd.Process.Release()
}
