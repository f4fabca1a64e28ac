package testterm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

// A Tmux is a terminal of a private tmux server, with a shell whose prompt is "$".
type Tmux struct {
	t      testing.TB
	env    *testenv.Env
	tmux   string
	socket string
}

// NewTmux starts bash in env, and waits for its prompt.
func NewTmux(t testing.TB, env *testenv.Env, width, height int) *Tmux {
	t.Helper()
	tmux, bash := testenv.Need(t, "tmux"), testenv.Need(t, "bash")
	// A socket's path is limited to about 100 bytes, which t.TempDir can exceed.
	dir, err := os.MkdirTemp("", "tmux")
	if err != nil {
		t.Fatal(err)
	}
	m := &Tmux{t, env, tmux, filepath.Join(dir, "socket")}
	t.Cleanup(func() {
		env.Run(tmux, "-S", m.socket, "kill-server")
		_ = os.RemoveAll(dir)
	})
	m.run("-u", "-f", env.Write(t, "tmux.conf", "set -g status off\n"), "new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height),
		"env", "PS1=$ ", "HISTFILE=", bash, "--norc", "--noprofile")
	m.Await("$")
	return m
}

func (m *Tmux) run(args ...string) string {
	m.t.Helper()
	return m.env.Must(m.t, m.tmux, append([]string{"-S", m.socket}, args...)...).Stdout
}

// Type sends text, and keys by tmux's names such as "Enter".
func (m *Tmux) Type(keys ...string) {
	m.t.Helper()
	m.run(append([]string{"send-keys", "--"}, keys...)...)
}

// Resize changes the terminal's size.
func (m *Tmux) Resize(width, height int) {
	m.t.Helper()
	m.run("resize-window", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height))
}

// Screen returns the visible text.
func (m *Tmux) Screen() string {
	m.t.Helper()
	return strings.TrimRight(m.run("capture-pane", "-p"), "\n ")
}

// Await waits until text is on the screen, and returns the screen.
func (m *Tmux) Await(text string) string {
	m.t.Helper()
	return Await(m.t, text, m.Screen, func(seen string) bool { return strings.Contains(seen, text) })
}

// AwaitScreen waits until the screen shows text and nothing else.
func (m *Tmux) AwaitScreen(text string) {
	m.t.Helper()
	Await(m.t, "just this:\n"+text+"\n", m.Screen, func(seen string) bool { return seen == text })
}
