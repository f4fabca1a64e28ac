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
	"time"

	"kcm/internal/host/process"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

// A record says which gate has a port. It is true only while the port's lock is held,
// and removing it tells that gate to leave.
type record struct {
	Process int    `json:"process"`
	Build   string `json:"build"`
}

var recordFormat = stored.Format[record]{Version: 1}

func recordPath(port int) string { return filepath.Join(dir(), fmt.Sprintf("%d.json", port)) }
func lockPath(port int) string   { return filepath.Join(dir(), fmt.Sprintf("%d.lock", port)) }

// build changes when kcm is upgraded or the identity is replaced.
func build(id *Identity) string {
	name := kubeconfig.Hash(id.Authority)
	program, err := os.Executable()
	if err != nil {
		return name
	}
	info, err := os.Stat(program)
	if err != nil {
		return name
	}
	return fmt.Sprint(name, " ", program, " ", info.Size(), " ", info.ModTime().UnixNano())
}

// running returns the record of the gate on a port, and whether one is running.
func running(port int) (record, bool) {
	if !process.Held(lockPath(port)) {
		return record{}, false
	}
	r, err := recordFormat.Read(recordPath(port))
	return r, err == nil
}

// Running returns the process ID of this user's gate, and whether it is running.
func Running() (int, bool) {
	id, err := readIdentity()
	if err != nil {
		return 0, false
	}
	r, ok := running(id.Port)
	return r.Process, ok
}

// ensureRunning returns once a gate of this very build listens on the port.
func (id *Identity) ensureRunning(ctx context.Context, port int) error {
	isCurrent := func() bool {
		r, ok := running(port)
		now := time.Now()
		// The new time keeps an idle gate from leaving before the client arrives.
		return ok && r.Build == build(id) && os.Chtimes(recordPath(port), now, now) == nil
	}
	if isCurrent() {
		return nil
	}
	release, err := takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if isCurrent() {
		return nil
	}
	if err := os.Remove(recordPath(port)); err != nil && !errors.Is(err, fs.ErrNotExist) {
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
	cmd, err := process.Daemon(Command, "serve", strconv.Itoa(port))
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
