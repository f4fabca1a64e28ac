//go:build unix

package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"kcm/internal/host/quietterm"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// asProgram makes the test binary a program that shows the picker.
const asProgram = "TUI_TEST_PICKER"

func TestMain(m *testing.M) {
	quietterm.Restore()
	if os.Getenv(asProgram) == "" {
		os.Exit(m.Run())
	}
	choice, err := fleet().Pick(context.Background(), os.Stdin, os.Stderr)
	switch {
	case errors.Is(err, ErrCancelled):
		os.Exit(130)
	case err != nil:
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Printf("chose %s/%s\n", choice.Context.Name, choice.Namespace)
}

// program returns an environment in which the command "pick" shows the fleet.
func program(t *testing.T) *testenv.Env {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	env := testenv.New(t)
	if err := os.Symlink(self, env.Bin+"/pick"); err != nil {
		t.Fatal(err)
	}
	env.Set(asProgram, "1")
	env.Set("TERM", "xterm-256color")
	return env
}

func TestTerminalIsAskedNothingAndLeftAsItWas(t *testing.T) {
	for name, tt := range map[string]struct {
		keys   string
		signal os.Signal
		code   int
	}{
		"enter":   {keys: "\r"},
		"esc":     {keys: "\x1b", code: 130},
		"ctrl-c":  {keys: "\x03", code: 130},
		"SIGTERM": {signal: syscall.SIGTERM, code: 130},
	} {
		t.Run(name, func(t *testing.T) {
			tty, cmd := testterm.NewSilent(t, 80, 24), program(t).Command("pick")
			before := mode(t, tty)
			wait := tty.Start(cmd)
			tty.Await("12 contexts")
			tty.Type(tt.keys)
			if tt.signal != nil {
				if err := cmd.Process.Signal(tt.signal); err != nil {
					t.Fatal(err)
				}
			}
			if code := wait(); code != tt.code {
				t.Errorf("exit code %d, want %d", code, tt.code)
			}
			if !reflect.DeepEqual(mode(t, tty), before) {
				t.Error("the terminal's mode was not restored")
			}
			fmt.Fprint(tty.TTY, "the end")
			tty.Await("the end")
			out := tty.Output()
			for _, unwanted := range []string{"\x1b]", ansi.RequestCursorPositionReport, ansi.RequestPrimaryDeviceAttributes, ansi.SetModeAltScreenSaveCursor} {
				if strings.Contains(out, unwanted) {
					t.Errorf("the picker sent %q", unwanted)
				}
			}
			for set, undo := range map[string]string{
				ansi.HideCursor: ansi.ShowCursor, ansi.ResetModeAutoWrap: ansi.SetModeAutoWrap,
				ansi.SetModeBracketedPaste: ansi.ResetModeBracketedPaste,
			} {
				if strings.LastIndex(out, undo) < strings.LastIndex(out, set) {
					t.Errorf("%q was not undone", set)
				}
			}
		})
	}
}

func mode(t *testing.T, tty *testterm.Silent) *term.State {
	t.Helper()
	state, err := term.GetState(int(tty.TTY.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestKeysTypedBeforeTheStartAreUsed(t *testing.T) {
	for keys, want := range map[string]string{
		"search staging\r":   "chose search.eu-west-1.staging/",
		"\x1b[B\r":           "chose kind-local/",
		"runners\tmonit\r":   "chose runners.us-east-1.build/monitoring",
		"zzz\r\x1b[H\x1bd\r": "chose payments.eu-west-1.staging/",
	} {
		tty := testterm.NewSilent(t, 80, 24)
		tty.Type(keys)
		tty.Await("\n") // The echo shows that the terminal has taken them in.
		tty.Start(program(t).Command("pick"))
		tty.Await(want)
	}
}

func TestKeysBehindEnterAreLeftForTheShell(t *testing.T) {
	tty := testterm.NewSilent(t, 80, 24)
	tty.Start(program(t).Command("sh", "-c", `pick; echo "left: $(head -c 8)"`))
	tty.Await("12 contexts")
	tty.Type("kind\rget pods")
	tty.Await("chose kind-local/")
	tty.Await("left: get pods")
}

func TestCtrlJMovesDownOnceThePickerIsUp(t *testing.T) {
	tty := testterm.NewSilent(t, 80, 24)
	tty.Start(program(t).Command("pick"))
	tty.Await("12 contexts")
	tty.Type("\n\r")
	tty.Await("chose kind-local/")
}

func TestPastedLineEndChoosesNothing(t *testing.T) {
	tty := testterm.NewSilent(t, 80, 24)
	tty.Start(program(t).Command("pick"))
	tty.Await("12 contexts")
	tty.Type(ansi.BracketedPasteStart + "search\rstaging\r" + ansi.BracketedPasteEnd)
	tty.Await("1 of 12 contexts")
	tty.Type("\r")
	tty.Await("chose search.eu-west-1.staging/")
}

func TestEndOfTheContextCancels(t *testing.T) {
	t.Setenv("TERM", "xterm")
	tty := testterm.NewSilent(t, 80, 24)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	p := Picker{Namespaces: func(merge.Context) ([]string, func(context.Context) ([]string, error)) {
		return nil, func(ctx context.Context) ([]string, error) {
			cancel()
			<-ctx.Done()
			close(stopped)
			return nil, ctx.Err()
		}
	}}
	if name, err := p.PickNamespace(ctx, tty.TTY, tty.TTY, unsynced("dev")); name != "" || !errors.Is(err, ErrCancelled) {
		t.Errorf("got %q, %v", name, err)
	}
	<-stopped
}

func TestPickerNeedsATerminal(t *testing.T) {
	tty := testterm.NewSilent(t, 80, 24).TTY
	for name, tt := range map[string]struct {
		term string
		in   io.Reader
		out  io.Writer
	}{
		"piped input":   {"xterm", strings.NewReader("\r"), tty},
		"piped output":  {"xterm", tty, io.Discard},
		"dumb terminal": {"dumb", tty, tty},
	} {
		t.Setenv("TERM", tt.term)
		if _, err := fleet().Pick(t.Context(), tt.in, tt.out); !strings.Contains(hint.Of(err), "kcm use NAME") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRealTerminalShowsEachFrameAndKeepsNoTrace(t *testing.T) {
	tmux := testterm.NewTmux(t, program(t), 100, 30)
	tmux.Type("pick", "Enter")
	d := drive(t, fleet(), 100, 30)
	expect := func() {
		t.Helper()
		tmux.AwaitScreen("$ pick\n" + d.text(time.Now()))
	}
	expect()
	for _, keys := range []string{"eu prod", "Tab", "BTab", "C-u"} {
		tmux.Type(keys)
		d.press(strings.NewReplacer("Tab", "<tab>", "BTab", "<shift+tab>", "C-u", "<ctrl+u>").Replace(keys))
		expect()
	}
	tmux.Resize(200, 60)
	d.resize(200, 60)
	expect()
	tmux.Type("Down", "Enter")
	tmux.AwaitScreen("$ pick\nchose kind-local/\n$")
}

func TestShrinkingToTheLeastSizeLeavesOneFrame(t *testing.T) {
	tmux := testterm.NewTmux(t, program(t), 200, 60)
	tmux.Type("seq 100; pick", "Enter")
	tmux.Await("12 contexts")
	tmux.Resize(40, 10)
	tmux.Type("Down")
	d := drive(t, fleet(), 40, 10)
	d.press("<down>")
	if screen := tmux.Await(d.text(time.Now())); strings.Count(screen, "❯") != 1 {
		t.Errorf("got:\n%s", screen)
	}
	tmux.Type("Enter")
	if screen := tmux.Await("chose kind-local/\n$"); strings.ContainsAny(screen, "❯─●") {
		t.Errorf("the picker left debris:\n%s", screen)
	}
}
