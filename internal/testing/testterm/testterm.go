// Package testterm gives tests two kinds of terminal: a [Silent] one, which
// never answers and records every byte, and [Tmux], a real one whose screen can
// be read. Neither exists on Windows, where a test that asks for one is skipped.
package testterm

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

// patience only bounds a hang.
const patience = time.Minute

// Await waits until what look returns passes ok, and returns that.
func Await(t testing.TB, what string, look func() string, ok func(string) bool) string {
	t.Helper()
	for limit := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		seen := look()
		if ok(seen) {
			return seen
		}
		if time.Now().After(limit) {
			t.Fatalf("waited in vain for %s; the terminal has:\n%s", what, seen)
		}
	}
}

// A Silent is a pseudo-terminal with no emulator behind it.
type Silent struct {
	// TTY is the program's side.
	TTY *os.File

	t        testing.TB
	keyboard *os.File
	mu       sync.Mutex
	output   strings.Builder
}

// NewSilent opens a terminal that closes with the test.
func NewSilent(t testing.TB, width, height int) *Silent {
	t.Helper()
	keyboard, tty, err := openPair(width, height)
	if errors.Is(err, pty.ErrUnsupported) {
		t.Skip("this system has no pseudo-terminals")
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(tty.Close(), keyboard.Close()) })
	s := &Silent{TTY: tty, t: t, keyboard: keyboard}
	go func() { _, _ = io.Copy((*recorder)(s), keyboard) }() // It ends when the terminal closes.
	return s
}

// openPair returns the two ends of one terminal. pty.Open gives terminal 0 as the second if the
// goroutine's stack moves during its system call, so a random size in pixels must come through.
func openPair(width, height int) (keyboard, tty *os.File, err error) {
	for range 3 {
		if keyboard, tty, err = pty.Open(); err != nil {
			continue
		}
		size := pty.Winsize{Cols: uint16(width), Rows: uint16(height), X: 1 + rand.N[uint16](30000)}
		errSet := pty.Setsize(keyboard, &size)
		got, errGet := pty.GetsizeFull(tty)
		if errSet == nil && errGet == nil && *got == size {
			return keyboard, tty, nil
		}
		err = errors.Join(errors.New("the two ends of a terminal do not belong together"), errSet, errGet, tty.Close(), keyboard.Close())
	}
	return nil, nil, err
}

type recorder Silent

func (r *recorder) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(b)
}

// Start runs cmd with this as its controlling terminal. The function that it
// returns waits for the exit code.
func (s *Silent) Start(cmd *exec.Cmd) (wait func() int) {
	s.t.Helper()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.TTY, s.TTY, s.TTY
	control(cmd)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	exit := sync.OnceValue(func() int {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // The exit code says it all.
		return cmd.ProcessState.ExitCode()
	})
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // It has normally exited.
		exit()
	})
	return exit
}

// Type sends bytes as one burst from the keyboard. Enter is "\r".
func (s *Silent) Type(keys string) {
	s.t.Helper()
	if _, err := io.WriteString(s.keyboard, keys); err != nil {
		s.t.Fatal(err)
	}
}

// Output returns all that has been written so far, escape sequences included.
func (s *Silent) Output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// Await waits until text has been written, in any style.
func (s *Silent) Await(text string) {
	s.t.Helper()
	Await(s.t, text, func() string { return ansi.Strip(s.Output()) }, func(seen string) bool { return strings.Contains(seen, text) })
}

// AwaitFile waits until another process has put text in a file, and returns all that it holds.
func AwaitFile(t testing.TB, path, text string) string {
	t.Helper()
	return Await(t, text+" in "+path, func() string {
		data, _ := os.ReadFile(path)
		return string(data)
	}, func(seen string) bool { return strings.Contains(seen, text) })
}
