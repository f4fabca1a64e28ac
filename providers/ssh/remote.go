package ssh

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/host/trace"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

//go:embed read.sh
var readScript string

// sshFailed is the exit code that ssh keeps for its own failures.
const sshFailed = 255

var errNoFile = errors.New("there is no kubeconfig")

// A remoteFile is a kubeconfig on a host.
type remoteFile struct {
	path string
	data []byte
}

// read returns the first of the target's paths that exists, or an error that is errNoFile.
func (t target) read(ctx context.Context, prompts openssh.Prompts) (remoteFile, error) {
	// The paths travel in the script, so the host's login shell sees only "sh -s".
	script := "set --"
	for _, path := range t.paths() {
		script += " '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	var stdout, stderr capped
	options := []string{"-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes"}
	cmd := t.Command(ctx, prompts, options, "sh", "-s")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script+"\n"+readScript), &stdout, &stderr
	began := time.Now()
	err := cmd.Run()
	trace.Ran(ctx, began, cmd)
	said := secret.Message(stderr.kept.String())
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return remoteFile{}, t.Explain(err, "it did not answer in time")
	case stdout.full:
		return remoteFile{}, kubeconfig.TooLarge("the file")
	case ran && exit.ExitCode() != sshFailed:
		return remoteFile{}, hint.With(fmt.Errorf("reading the file failed (%w): %s", err, said),
			"check the path, and that the host has sh")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return remoteFile{}, t.Explain(err, stderr.kept.String())
	}
	return t.parse(stdout.kept.String(), said)
}

func (t target) parse(output, said string) (remoteFile, error) {
	end := strings.LastIndex(output, "\nkcm-end\n")
	body := output[:max(end, 0)]
	if _, file, ok := strings.Cut(body, "\nkcm-file "); ok {
		path, content, _ := strings.Cut(file, "\n")
		return remoteFile{path, []byte(content + "\n")}, nil
	}
	if _, path, ok := strings.Cut(body, "\nkcm-denied "); ok {
		err := fmt.Errorf(`cannot read %s, even with "sudo -n": %s`, secret.Message(path), said)
		return remoteFile{}, hint.With(err, "let this user read it, or allow sudo cat of it without a password")
	}
	if strings.HasSuffix(body, "\nkcm-none") {
		return remoteFile{}, fmt.Errorf("%w at %s", errNoFile, strings.Join(t.paths(), ", "))
	}
	return remoteFile{}, hint.With(errors.New("the host did not run kcm's script"),
		"check that its login gives a shell, with no forced command")
}

// capped stops a program that prints more than a kubeconfig may hold.
type capped struct {
	kept bytes.Buffer
	full bool
}

func (c *capped) Write(b []byte) (int, error) {
	if c.full = c.kept.Len()+len(b) > kubeconfig.MaxSize; c.full {
		return 0, bytes.ErrTooLarge
	}
	return c.kept.Write(b)
}
