package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
)

// A Caller is the shell function that started this process.
type Caller struct {
	// Name is the shell's.
	Name string
	// PID is the main shell's. Subshell says that the call came from a copy of it.
	PID      int
	Subshell bool
	// Interactive is false in a script.
	Interactive bool
	// Scoped says that KUBECONFIG was set for this command alone, so that the
	// shell cannot keep a new value.
	Scoped bool

	nonce, reply string
}

// Called returns the caller, or nil. It takes $KCM_SHELL out of the environment,
// so that no program that kcm starts can answer in its place.
func Called() *Caller {
	fields := strings.SplitN(os.Getenv("KCM_SHELL"), ":", 7)
	_ = os.Unsetenv("KCM_SHELL") // the name is well formed
	if len(fields) != 7 || Check(fields[0]) != nil {
		return nil
	}
	pid, err := strconv.Atoi(fields[1])
	if err != nil {
		return nil
	}
	return &Caller{fields[0], pid, fields[2] != "0", strings.Contains(fields[3], "i"), fields[4] != "0", fields[5], fields[6]}
}

// Piped reports a subshell that exists to feed a pipe, as in "kcm use x | cat" or
// "$(kcm use x)". What it sets is lost when the pipe ends.
func (c *Caller) Piped() bool {
	out, err := os.Stdout.Stat()
	if !c.Subshell || err != nil || out.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return false
	}
	main, err := os.Stat(fmt.Sprintf("/proc/%d/fd/1", c.PID))
	return err != nil || !os.SameFile(out, main)
}

// A Watch is a file and its modification time, which is zero if it is missing.
type Watch struct {
	Path string
	Time time.Time
}

// Watching looks at files. Call it before reading them, so that no change can
// fall between the two.
func Watching(paths ...string) []Watch {
	watches := make([]Watch, len(paths))
	for i, path := range paths {
		watches[i].Path = path
		if info, err := os.Stat(path); err == nil {
			watches[i].Time = info.ModTime()
		}
	}
	return watches
}

// A Reply is the state that a shell takes on.
type Reply struct {
	// Kubeconfig and Pin are the values of KUBECONFIG and KCM_PIN. Empty is unset.
	Kubeconfig, Pin string
	Prompt          string
	// The shell calls kcm again at Until, unless that is zero, and when one of
	// Watches has changed.
	Until   time.Time
	Watches []Watch
}

// Send leaves the reply where the function will read it. A shell can compare the
// times of two files without starting a process, so each watch gets a twin.
func (c *Caller) Send(r Reply) error {
	now, until := time.Now().Unix(), max(r.Until.Unix(), 0)
	fields := []string{c.nonce, r.Kubeconfig, r.Pin, r.Prompt, strconv.FormatInt(now, 10), strconv.FormatInt(until, 10)}
	if err := os.MkdirAll(filepath.Dir(c.reply), 0o700); err != nil {
		return err
	}
	for i, w := range r.Watches {
		twin := fmt.Sprintf("%s.%d", c.reply, i)
		fields = append(fields, w.Path, twin)
		if w.Time.IsZero() {
			_ = os.Remove(twin) // at worst the hook runs too often
		} else if err := errors.Join(os.WriteFile(twin, nil, 0o600), os.Chtimes(twin, w.Time, w.Time)); err != nil {
			return err
		}
	}
	return xdg.SaveQuickly(c.reply, []byte(strings.Join(fields, "\x00")+"\x00"))
}

// Tidy deletes the replies to shells that have ended. A shell whose reply is
// deleted by mistake only asks again.
func Tidy() {
	entries, _ := os.ReadDir(replyDir())
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		if pid, err := strconv.Atoi(prefix); err == nil && !process.Alive(pid) {
			// A shell on another machine or in a container may be about to read it.
			name, _, _ := strings.Cut(entry.Name(), ".")
			if info, err := os.Stat(filepath.Join(replyDir(), name)); err != nil || time.Since(info.ModTime()) > time.Hour {
				_ = os.Remove(filepath.Join(replyDir(), entry.Name()))
			}
		}
	}
}
