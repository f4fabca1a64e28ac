// Package openssh runs the system's ssh with the user's own configuration. A
// destination stays data: it can be neither an option nor shell syntax.
package openssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

// A Destination is a host, or an alias in ssh's configuration. User and Port may be empty.
type Destination struct{ User, Host, Port string }

// Parse reads [USER@]HOST[:PORT].
func Parse(s string) (Destination, error) {
	var d Destination
	at := strings.LastIndex(s, "@")
	if at >= 0 {
		d.User = s[:at]
	}
	d.Host = s[at+1:]
	if host, port, err := net.SplitHostPort(d.Host); err == nil {
		d.Host, d.Port = host, port
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return d, fmt.Errorf("%q is not a port", port)
		}
	} else if strings.HasPrefix(d.Host, "[") && strings.HasSuffix(d.Host, "]") {
		d.Host = d.Host[1 : len(d.Host)-1]
	}
	switch {
	case !IsHost(d.Host):
		return d, fmt.Errorf("%q is not a host's name", d.Host)
	case at >= 0 && !isWord(d.User, "@"):
		return d, errors.New("the part before @ is not a user's name") // it may hold a password
	}
	return d, nil
}

// IsHost reports whether s is a host's name or address. ssh puts it into a
// ProxyCommand unquoted, so nothing else may pass.
func IsHost(s string) bool { return isWord(s, "") || net.ParseIP(s) != nil }

func isWord(s, also string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+"
	return s != "" && s[0] != '-' && strings.Trim(s, plain+also) == ""
}

// Place returns the destination without its user.
func (d Destination) Place() string {
	switch {
	case d.Port != "":
		return net.JoinHostPort(d.Host, d.Port)
	case strings.Contains(d.Host, ":"):
		return "[" + d.Host + "]"
	}
	return d.Host
}

// String is the reverse of [Parse].
func (d Destination) String() string {
	if d.User == "" {
		return d.Place()
	}
	return d.User + "@" + d.Place()
}

// arguments name the destination to ssh.
func (d Destination) arguments() []string {
	var args []string
	if d.User != "" {
		args = append(args, "-l", d.User)
	}
	if d.Port != "" {
		args = append(args, "-p", d.Port)
	}
	return append(args, d.Host)
}

// Command returns an ssh that is off the terminal and ends, with its children, when
// ctx does. It puts its questions to prompts; with none, it fails where it would ask.
func (d Destination) Command(ctx context.Context, prompts Prompts, options []string, remote ...string) *exec.Cmd {
	// The errors that Explain reads need this log level.
	common := []string{"-T", "-o", "LogLevel=INFO", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15"}
	if prompts == "" && os.Getenv("SSH_ASKPASS") == "" {
		common = append(common, "-o", "BatchMode=yes")
	}
	cmd := exec.CommandContext(ctx, "ssh", slices.Concat(common, options, d.arguments(), remote)...)
	cmd.Env = append(os.Environ(), prompts.environment()...)
	// A connection that the user's ControlPersist keeps also keeps ssh's output open.
	cmd.WaitDelay = 250 * time.Millisecond
	process.Isolate(cmd)
	return cmd
}

// HostName returns the name that ssh's configuration gives the destination.
func (d Destination) HostName(ctx context.Context) (string, error) {
	var stderr strings.Builder
	cmd := d.Command(ctx, "", []string{"-G"})
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", d.Explain(err, stderr.String())
	}
	for line := range strings.Lines(string(output)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "hostname "); ok && IsHost(name) {
			return name, nil
		}
	}
	return d.Host, nil
}

// Explain turns a failed ssh and its standard error into a cause and a remedy.
func (d Destination) Explain(err error, stderr string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return hint.With(errors.New("ssh is not on PATH"), "install the OpenSSH client")
	}
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	last := secret.Message(strings.Join(lines[max(len(lines)-2, 0):], " "))
	cause := errors.New(cmp.Or(last, fmt.Sprint("ssh ended: ", err)))
	try := "ssh " + strings.Join(d.arguments(), " ")
	switch {
	case strings.Contains(stderr, "Host key verification failed"):
		return hint.With(cause, "run %q, and check the host's key", try)
	case strings.Contains(stderr, "Permission denied ("):
		return hint.With(cause, `check that %q works, and add its key with "ssh-add"`, try)
	}
	return hint.With(cause, "check that %q works", try)
}
