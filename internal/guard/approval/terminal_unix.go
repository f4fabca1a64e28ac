//go:build linux || darwin

package approval

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
)

// askOnTerminal fails with [ErrNobody] unless the command is in the foreground of a
// terminal that reads lines. Elsewhere, the keys are a shell's or a full-screen program's.
func askOnTerminal(ctx context.Context, q Question, by Asker) (Answer, error) {
	info, found := process.Describe(by.Process.PID)
	if !found || info.Started != by.Process.Started || info.Terminal == "" || !info.Foreground {
		return No, ErrNobody
	}
	tty, err := unix.Open(info.Terminal, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return No, ErrNobody
	}
	defer unix.Close(tty)
	hasKeyboard := func() bool {
		now, found := process.Describe(by.Process.PID)
		return found && now.Foreground && process.ReadsLines(tty)
	}

	// The commands of a pipeline, or of two gates, take turns. On a full disk they cannot.
	_ = os.MkdirAll(dir(), 0o700)
	if release, err := process.Hold(ctx, filepath.Join(dir(), "terminal-"+stamp.Digest(info.Terminal)[:16]), Patience); err == nil {
		defer release()
	} else if ctx.Err() != nil {
		return No, context.Cause(ctx)
	}
	if !hasKeyboard() || process.DropTypedKeys(tty) != nil {
		return No, ErrNobody
	}
	for style := (Style{Colour: by.Colour}); ; style.Whole = true {
		if err := show(ctx, tty, q.Text(style), by); err != nil {
			return No, err
		}
		if answer, err := readAnswer(ctx, tty, by, hasKeyboard); answer != More {
			return answer, err
		}
	}
}

func readAnswer(ctx context.Context, tty int, by Asker, hasKeyboard func() bool) (Answer, error) {
	var typed []byte
	for buffer := make([]byte, 256); !bytes.ContainsAny(typed, "\r\n"); {
		err := by.pause(ctx)
		if err == nil && !hasKeyboard() {
			err = errLeft // as after Ctrl-Z
		}
		if errors.Is(err, ErrSilence) {
			_ = show(context.Background(), tty, "\n", by) // the client says the rest
		}
		if err != nil {
			return No, err
		}
		switch n, err := unix.Read(tty, buffer); {
		case n > 0:
			typed = append(typed, buffer[:n]...)
		case err == nil:
			return No, show(ctx, tty, "\n", by) // Ctrl-D
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR):
			return No, err
		}
	}
	return Parse(string(typed)), nil
}

// show writes all of a text, since a question that is cut short must not be answered.
func show(ctx context.Context, tty int, text string, by Asker) error {
	for rest := []byte(text); len(rest) > 0; {
		n, err := unix.Write(tty, rest)
		if rest = rest[max(n, 0):]; errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			err = by.pause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
