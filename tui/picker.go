package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"kcm/internal/text/hint"
	"kcm/merge"
)

// ErrCancelled is returned when a picker closes without a choice: by a key, a
// signal, or the end of its [context.Context].
var ErrCancelled = errors.New("cancelled")

// A Picker lets the user choose a context or a namespace. It changes nothing.
type Picker struct {
	// Contexts are shown with the current one first, then Favourites, then Recent,
	// then by name. Those of one synced cluster share a row.
	Contexts []merge.Context
	// Recent holds context names, the latest first. Unknown names are ignored.
	Recent []string
	// Favourites holds context names. SetFavourite, unless nil, lets a key add or
	// remove one, and must leave the terminal alone.
	Favourites   []string
	SetFavourite func(name string, favourite bool) error
	// Aliases holds further names for contexts, by the context's name.
	Aliases map[string][]string
	// Protected says which contexts to label. It may be nil. Asking before a
	// switch is left to the caller.
	Protected func(merge.Context) bool
	// Level returns a word, such as "locked", to label a protected context with in
	// place of "protected". It may be nil, or return "".
	Level func(merge.Context) string
	// Query is the text that the filter starts with.
	Query string
	// Namespaces returns what is known of a context's namespaces, and must not
	// wait for the network. Refresh, unless nil, then runs in the background; it
	// must leave the terminal alone, and return when its context ends. If it
	// fails, the picker says so and accepts a typed name. If Namespaces is nil,
	// Pick offers contexts only.
	Namespaces func(merge.Context) (cached []string, refresh func(context.Context) ([]string, error))
}

// A Choice is what the user picked.
type Choice struct {
	Context merge.Context
	// Namespace is empty unless the user went on to choose one. It may be a typed
	// name that the cluster does not have.
	Namespace string
}

// Pick asks for a context, and after Tab for one of its namespaces. It reads
// keys from in and draws on out, which must both be terminals.
func (p Picker) Pick(ctx context.Context, in io.Reader, out io.Writer) (Choice, error) {
	m, err := p.run(ctx, in, out, (*model).openContexts)
	if err != nil {
		return Choice{}, err
	}
	return *m.choice, nil
}

// PickSeveral asks for one context or more, each in a row of its own. Tab marks
// one. verb says what Enter leads to, such as "remove". It ignores Namespaces.
func (p Picker) PickSeveral(ctx context.Context, in io.Reader, out io.Writer, verb string) ([]merge.Context, error) {
	m, err := p.run(ctx, in, out, func(m *model) { m.openSeveral(verb) })
	if err != nil {
		return nil, err
	}
	return m.several(), nil
}

// PickNamespace asks for a namespace of c, as Pick does after Tab. It ignores
// Contexts and Recent.
func (p Picker) PickNamespace(ctx context.Context, in io.Reader, out io.Writer, c merge.Context) (string, error) {
	m, err := p.run(ctx, in, out, func(m *model) { m.openNamespaces(&c, p.Query) })
	if err != nil {
		return "", err
	}
	return m.choice.Namespace, nil
}

// run returns the model once it has a choice.
func (p Picker) run(ctx context.Context, in io.Reader, out io.Writer, open func(*model)) (*model, error) {
	keys, isFile := in.(*os.File)
	tty, canDraw := terminal(out)
	if !isFile || !term.IsTerminal(int(keys.Fd())) || !canDraw {
		return nil, hint.With(errors.New("the picker needs a terminal that can move its cursor"),
			`give a name instead, as in "kcm use NAME" or "kcm ns NAME"`)
	}

	// Bubble Tea's own signal handler can block for good when the same signal
	// also ends ctx.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	m := newModel(ctx, p, sizeOf(tty))
	defer m.close()
	open(m)

	s := &session{model: m, screen: screen{out: tty}, keyboard: keyboard{File: keys}}
	program := tea.NewProgram(s, tea.WithInput(&s.keyboard), tea.WithOutput(muted{tty}),
		tea.WithFPS(1), tea.WithoutSignalHandler())
	s.keyboard.closed = func() bool {
		// Messages are taken one at a time, so once this one is, every key
		// before it has had its effect.
		program.Send(struct{}{})
		return s.done.Load()
	}
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	s.screen.erase()
	s.screen.write(ansi.ResetModeBracketedPaste)

	switch {
	case ctx.Err() != nil, errors.Is(err, ErrCancelled):
		return nil, ErrCancelled
	case err != nil:
		return nil, fmt.Errorf("running the picker: %w", err)
	case m.choice == nil:
		return nil, ErrCancelled
	}
	return m, nil
}

// A session joins a model to Bubble Tea, which sets the terminal's mode and
// reports keys and sizes, and to a screen, which draws.
type session struct {
	model    *model
	screen   screen
	keyboard keyboard
	// done is the model's, for the goroutine that reads keys.
	done atomic.Bool
}

func (s *session) Init() tea.Cmd {
	// Without this, a pasted line end would choose a context.
	s.screen.write(ansi.SetModeBracketedPaste)
	// The terminal is raw by now, and nothing has been read yet.
	s.keyboard.ahead = waiting(s.keyboard.File)
	return s.model.pending()
}

func (s *session) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	before := s.model.size
	cmd := s.model.update(msg)
	s.done.Store(s.model.done)
	if key, ok := msg.(tea.KeyMsg); ok && key.Type == tea.KeyCtrlL || s.model.size != before {
		s.screen.erase()
	}
	return s, cmd
}

func (s *session) View() string {
	if !s.model.done {
		s.screen.draw(s.model.frame(time.Now()))
	}
	return ""
}

// muted is a terminal that Bubble Tea can measure but not draw on.
type muted struct{ *os.File }

func (muted) Write(b []byte) (int, error)       { return len(b), nil }
func (muted) WriteString(s string) (int, error) { return len(s), nil }
