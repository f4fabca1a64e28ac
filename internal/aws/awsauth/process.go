package awsauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"kcm/internal/aws/credcache"
	"kcm/internal/host/process"
	"kcm/internal/host/searchpath"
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
	if err != nil {
		return nil, misconfigured(profile, "in its credential_process, %v", err)
	}
	if len(words) == 0 {
		return nil, misconfigured(profile, "its credential_process is empty")
	}
	label := fmt.Sprintf("the credential_process of profile %q", profile)
	return c.loader.share(&source{
		name: credcache.Digest("process", line), label: label, opaque: true,
		fetch: func(ctx context.Context) (aws.Credentials, error) {
			output, err := runProcess(ctx, label, words)
			if err != nil {
				return aws.Credentials{}, err
			}
			keys, err := parseProcessOutput(output)
			if err != nil {
				return keys, hint.With(fmt.Errorf("%s %w", label, err), "run that command by hand to see why")
			}
			return keys, nil
		},
	}), nil
}

// runProcess has no time limit, because the program may be waiting for a person to
// log in. Its errors never quote the program's arguments or output.
func runProcess(ctx context.Context, label string, words []string) ([]byte, error) {
	var output limitedBuffer
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, &output, os.Stderr
	start := time.Now()
	err := process.RunAttended(ctx, cmd)
	trace.Ran(ctx, start, cmd)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == nil:
		return output.kept.Bytes(), nil
	case exited:
		return nil, hint.With(fmt.Errorf("%s ended with %w", label, exit), "run that command by hand to see why")
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return nil, hint.With(fmt.Errorf("%s names a program that was not found", label),
			`install it, or give its full path; `+searchpath.Remedy+`; no shell reads the line, so "~", "$HOME" and "NAME=value" need sh -c '...'`)
	}
	return nil, hint.With(fmt.Errorf("cannot run %s: %w", label, err),
		`check that the program is executable, and that a script begins with "#!"`)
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
