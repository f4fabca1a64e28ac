// Package terminal is kubectl's view from this process: the real files, this
// terminal's pin over them, and the shell that could take a new one.
//
// Its promise is that after a switch without an error, the next kubectl in the
// calling shell talks to the chosen context.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Terminal is the state that one command works on.
type Terminal struct {
	// Files are the real kubeconfigs. None is an overlay.
	Files []string
	// Pin is nil unless KUBECONFIG names an overlay.
	Pin *pin.Pin
	// Settings reads them once, on first use.
	Settings func() (*settings.Settings, error)

	explicit bool     // the file was named by a flag
	listed   []string // Files and any overlay, in kubectl's order
	shell    *shell.Caller
	keeper   pin.Keeper
	view     index.View

	currentMoved string // see [Terminal.CurrentMoved]
}

// Open returns the terminal as the environment describes it. With a file named,
// it is that file alone. caller may be nil.
func Open(file string, caller *shell.Caller) *Terminal {
	t := &Terminal{Settings: sync.OnceValues(settings.Load), explicit: file != "", shell: caller}
	t.keeper.Store = t.storeOf
	t.listed = kubeconfig.Paths(cmp.Or(file, os.Getenv("KUBECONFIG")))
	t.Files = slices.DeleteFunc(slices.Clone(t.listed), pin.IsOverlay)
	if i := slices.IndexFunc(t.listed, pin.IsOverlay); i >= 0 {
		t.Pin = pin.Load(t.listed[i])
		if len(t.Files) == 0 {
			t.Files = kubeconfig.Paths(join(t.Pin.Files))
		}
		t.Pin.Files = t.Files
	}
	if caller != nil && (t.explicit || caller.Scoped) {
		t.shell = nil
	}
	return t
}

func join(paths []string) string { return strings.Join(paths, string(os.PathListSeparator)) }

// Store opens the real files.
func (t *Terminal) Store() *store.Store { return t.storeOf(t.Files) }

func (t *Terminal) storeOf(files []string) *store.Store {
	s := store.New(files...)
	s.Review = t.reviewCurrent
	if all, err := t.Settings(); err != nil {
		s.HistoryLimit = math.MaxInt // the limit is unknown, so nothing may be dropped
	} else if all.RevisionHistoryLimit != nil {
		s.HistoryLimit = *all.RevisionHistoryLimit
	}
	return s
}

// Home returns the file that takes new entries: the first that exists, else the last.
func (t *Terminal) Home() string {
	for _, path := range t.Files {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return t.Files[len(t.Files)-1]
}

// Config returns every entry in full, as kubectl sees it in this terminal.
func (t *Terminal) Config() (*api.Config, error) {
	files, err := t.Store().Read()
	if err != nil {
		return nil, err
	}
	config, err := merge.NewPlan(files).Config()
	if err != nil || !t.pinLeads() {
		return config, err
	}
	if config.CurrentContext = t.Pin.Context; config.Contexts[t.Pin.Context] != nil {
		config.Contexts[t.Pin.Context].Namespace = t.Pin.Namespace
	}
	return config, nil
}

// Settle brings this terminal's pin up to date.
func (t *Terminal) Settle(ctx context.Context) error {
	if t.Pin == nil {
		return nil
	}
	t.view = nil
	return t.keeper.Settle(ctx, t.Pin)
}

// Sweep collects the entries that other tools have left in any other overlay.
func (t *Terminal) Sweep(ctx context.Context) error {
	t.view = nil
	return t.keeper.Sweep(ctx, t.Files, false)
}

// Moved returns the contexts that have been moved from overlays to the real files
// since the last call.
func (t *Terminal) Moved() []merge.Change {
	moved := t.keeper.Moved
	t.keeper.Moved = nil
	return moved
}

// Notice returns, once, what has happened to the pin behind the user's back.
func (t *Terminal) Notice() string {
	if t.Pin == nil || t.Pin.Notice == "" {
		return ""
	}
	notice := t.Pin.Notice
	t.Pin.Notice = ""
	_ = t.Pin.SaveRecord() // at worst it is said again
	return notice
}

// View returns the index of the real files.
func (t *Terminal) View() (index.View, error) {
	if t.view != nil {
		return t.view, nil
	}
	view, err := index.Load(t.Files)
	if err == nil && t.explicit && !slices.ContainsFunc(view, func(f *index.File) bool { return !f.Missing }) {
		err = hint.With(fmt.Errorf("%s does not exist", t.Files[0]), "check the path given to --kubeconfig")
	}
	if err == nil {
		t.view = view
	}
	return view, err
}

// CurrentName returns the context that kubectl would use, or "".
func (t *Terminal) CurrentName() (string, error) {
	view, err := t.seen()
	if err != nil {
		return "", err
	}
	name := view.Current()
	if t.pinLeads() {
		name = t.Pin.Context
	}
	if name == pin.NoContext {
		return "", nil
	}
	return name, nil
}

// pinLeads is false where the user has put another file before the overlay.
func (t *Terminal) pinLeads() bool { return t.Pin != nil && t.Pin.Path == t.listed[0] }

func (t *Terminal) seen() (index.View, error) {
	if t.Pin == nil || t.pinLeads() {
		return t.View()
	}
	return index.Load(t.listed)
}

// ErrNoContext says that no context is current.
var ErrNoContext = hint.With(errors.New("no context is current"), `run "kcm" to pick one, or "kcm use NAME"`)

// Current returns the context that kubectl would use, in this terminal's namespace.
func (t *Terminal) Current() (index.Entry, error) {
	name, err := t.CurrentName()
	if err != nil || name == "" {
		return index.Entry{}, cmp.Or(err, ErrNoContext)
	}
	view, err := t.seen()
	if err != nil {
		return index.Entry{}, err
	}
	e, ok, err := view.Find(name)
	if err == nil && !ok {
		err = hint.With(fmt.Errorf("the current context, %q, does not exist", name), `run "kcm" to pick another`)
	}
	if e.Current = true; t.pinLeads() {
		e.Namespace = t.Pin.Namespace
	}
	return e, err
}

// Contexts describes every context, with this terminal's as the current one.
func (t *Terminal) Contexts() ([]merge.Context, error) {
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	all, err := view.Contexts()
	if err != nil || t.Pin == nil {
		return all, err
	}
	current, err := t.CurrentName()
	for i := range all {
		all[i].Current = current != "" && all[i].Name == current
		all[i].Namespace = t.namespaceOf(all[i])
	}
	return all, err
}

// namespaceOf returns the namespace that this terminal last used in a context.
func (t *Terminal) namespaceOf(c merge.Context) string {
	if t.Pin == nil {
		return c.Namespace
	}
	if c.Name == t.Pin.Context {
		return t.Pin.Namespace
	}
	if step, ok := t.Pin.Steps.Namespaces[c.Name]; ok {
		return step.To
	}
	return c.Namespace
}

// kubeconfigVariable returns the value of KUBECONFIG for the pin as it is now. The
// user's own files keep their spelling.
func (t *Terminal) kubeconfigVariable(implicit bool) string {
	list := slices.DeleteFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), func(path string) bool { return path == "" || pin.IsOverlay(path) })
	switch {
	case t.Pin == nil && implicit && slices.Equal(t.Files, kubeconfig.Paths("")):
		return ""
	case len(list) == 0:
		list = t.Files
	}
	if t.Pin != nil {
		list = append([]string{t.Pin.Path}, list...)
	}
	return join(list)
}
