package awsauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"kcm/internal/host/process"
	"kcm/internal/host/searchpath"
	"kcm/internal/host/stamp"
	"kcm/internal/host/trace"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// maxProcessOutput is far more than any credentials take.
const maxProcessOutput = 1 << 20

// process is never kept on disk: only running the program tells whose keys it gives.
func (c chain) process(profile, line string) (*source, error) {
	split := splitWords
	if runtime.GOOS == "windows" {
		split = splitWindowsWords
	}
	words, err := split(line)
	if _, stillOpen := split(tidy(line)); err != nil && stillOpen != nil {
		return nil, misconfigured(profile, "in its credential_process, %v", err)
	}
	if line == "" {
		return nil, misconfigured(profile, "its credential_process is empty")
	}
	label := fmt.Sprintf("the credential_process of profile %q", profile)
	return c.loader.share(&source{
		name: stamp.Digest("process", line), label: label, opaque: true,
		fetch: func(ctx context.Context) (aws.Credentials, error) { return runLine(ctx, label, line, words) },
	}), nil
}

// runLine runs the words of a line, as the AWS CLI does. If that fails and a shell would
// read the line otherwise, a shell gets it, as in the Go SDK.
func runLine(ctx context.Context, label, line string, words []string) (aws.Credentials, error) {
	if len(words) > 0 {
		cmd, forShell := exec.Command(words[0], words[1:]...), needsShell(line)
		cmd.Stderr = os.Stderr
		var complaints *heldOutput
		if forShell {
			complaints = holdOutput(os.Stderr)
			cmd.Stderr = complaints
		}
		keys, err := runProcess(ctx, label, cmd)
		started := cmd.ProcessState != nil
		again := err != nil && ctx.Err() == nil && (!started || forShell && cmd.ProcessState.Exited())
		if forShell {
			complaints.end(!again)
		}
		if !again {
			return keys, err
		}
	}
	cmd := shellCommand(tidy(line))
	cmd.Stderr = os.Stderr
	return runProcess(ctx, label, cmd)
}

func shellCommand(line string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return exec.Command("cmd.exe", "/C", line)
	}
	return exec.Command("/bin/sh", "-c", line)
}

// runProcess has no time limit, because the program may be waiting for a person to
// log in. Its errors never quote the program's arguments or output.
func runProcess(ctx context.Context, label string, cmd *exec.Cmd) (keys aws.Credentials, err error) {
	const notFound = 127 // as a shell says it
	var output limitedBuffer
	cmd.Stdin, cmd.Stdout = os.Stdin, &output
	start := time.Now()
	err = process.RunAttended(ctx, cmd)
	trace.Ran(ctx, start, cmd)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return keys, ctx.Err()
	case exited && exit.ExitCode() == notFound:
		return keys, hint.With(fmt.Errorf("%s names a program that was not found", label),
			"install it, or give its full path; "+searchpath.Remedy)
	case exited:
		err = fmt.Errorf("ended with %w", exit)
	case err != nil:
		err = fmt.Errorf("cannot be run: %w", err)
	default:
		if keys, err = parseProcessOutput(output.kept.Bytes()); err == nil {
			return keys, nil
		}
	}
	return keys, hint.With(fmt.Errorf("%s %w", label, err), "run that command by hand to see why")
}

// A heldOutput keeps a quick failure quiet. After a second it lets all through, since
// the program may be asking a question.
type heldOutput struct {
	mu    sync.Mutex
	to    io.Writer
	held  limitedBuffer
	shown bool
	timer *time.Timer
}

func holdOutput(to io.Writer) *heldOutput {
	h := &heldOutput{to: to}
	h.timer = time.AfterFunc(time.Second, h.show)
	return h
}

func (h *heldOutput) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shown {
		return h.to.Write(p)
	}
	return h.held.Write(p)
}

func (h *heldOutput) show() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shown = true
	_, _ = h.held.kept.WriteTo(h.to) // there is nowhere else to complain
}

// end shows what is still held, or drops it.
func (h *heldOutput) end(show bool) {
	if h.timer.Stop(); show {
		h.show()
	}
}

// A limitedBuffer fails when it is full, which closes the pipe of a program that never stops.
type limitedBuffer struct{ kept bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > maxProcessOutput {
		return 0, errors.New("it printed more than 1 MiB")
	}
	return b.kept.Write(p)
}

func parseProcessOutput(output []byte) (aws.Credentials, error) {
	var printed struct {
		Version                                    float64
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 *string
	}
	err := json.Unmarshal(decode.Text(output), &printed)
	keys := aws.Credentials{AccessKeyID: printed.AccessKeyID, SecretAccessKey: printed.SecretAccessKey, SessionToken: printed.SessionToken}
	if err != nil || printed.Version != 1 || !keys.HasKeys() {
		return aws.Credentials{}, errors.New("did not print credentials as JSON with Version 1, AccessKeyId and SecretAccessKey")
	}
	if printed.Expiration == nil {
		return keys, nil
	}
	keys.CanExpire, keys.Expires = true, parseTimestamp(*printed.Expiration)
	if keys.Expires.IsZero() {
		return aws.Credentials{}, errors.New("printed an Expiration that is not a time with a zone")
	}
	if keys.Expired() {
		return aws.Credentials{}, errors.New("gave credentials that have expired")
	}
	return keys, nil
}
