// Package terminal is kubectl's view from this process: the real files, this
// terminal's pin, and the shell that could take a new one.
//
// Its promise is that after a switch without an error, every client started from
// the calling shell talks to the chosen context.
//
// Opening a terminal and asking it questions writes to no kubeconfig.
package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// A Terminal is the state that one command works on.
type Terminal struct {
	// Files are the real kubeconfigs. None is a pin.
	Files []string
	// Pin is nil unless KUBECONFIG names one.
	Pin *pin.Pin
	// Settings reads them once, on first use.
	Settings func() (*settings.Settings, error)

	explicit bool     // the file was named by a flag
	ahead    []string // the files that KUBECONFIG lists before the pin
	shell    *shell.Caller
	keeper   keeper.Keeper
	review   Review

	view   index.View   // see [Terminal.realView]
	edited *api.Config  // see [Terminal.editedPin]
	guard  *guard.Guard // see [Terminal.Guard]

	// These are for [Terminal.News].
	moved string
	loss  error
	news  []string

	sent pin.Variables // the changes in the last reply
}

// Open returns the terminal as the environment describes it. With a file named,
// it is that file alone. caller may be nil.
func Open(file string, caller *shell.Caller) *Terminal {
	t := &Terminal{Settings: sync.OnceValues(settings.Load), explicit: file != "", shell: caller}
	t.review.Settings = t.Settings
	t.keeper = keeper.Keeper{Settings: t.Settings, Review: t.review.Check}
	if caller != nil && (t.explicit || caller.Scoped) {
		t.shell = nil
	}
	listed := kubeconfig.Paths(os.Getenv(kubeconfig.Variable))
	if t.explicit {
		listed = kubeconfig.Files(file)
	} else if p := pin.Inherited(); p != nil && slices.Equal(listed, []string{p.Kubeconfig()}) {
		listed = []string{p.Path}
	}
	at := slices.IndexFunc(listed, pin.IsPin)
	if at < 0 {
		t.Files = listed
		return t
	}
	t.Pin, t.ahead = pin.Load(listed[at]), listed[:at]
	all := slices.Concat(t.ahead, t.Pin.Files, listed[at+1:])
	t.Files = kubeconfig.Files(slices.DeleteFunc(all, pin.IsPin)...)
	if len(t.Pin.Files) == 0 {
		t.Pin.Files = t.Files
	}
	return t
}

// Store opens the real files.
func (t *Terminal) Store() *store.Store {
	all, _ := t.Settings() // the store does without
	return t.keeper.Store(t.Files, all)
}

// Shell returns the shell function that started this process, or nil if none could take a new pin.
func (t *Terminal) Shell() *shell.Caller { return t.shell }

// Caller returns this terminal's clients as the guard sees them.
func (t *Terminal) Caller() policy.Caller {
	caller := t.Pin.Caller()
	if len(t.ahead) > 0 {
		caller.Via = policy.RealFile // clients find a context in a real file first
	}
	return caller
}

// Guard returns the guard of the real files. It fails unless the settings can be read in full.
func (t *Terminal) Guard() (*guard.Guard, error) {
	if t.guard != nil {
		return t.guard, nil
	}
	all, err := t.Settings()
	if err != nil {
		return nil, err
	}
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	t.guard = guard.New(all, view)
	return t.guard, nil
}

// Home returns the file that takes new entries: the first that exists, else the last.
func (t *Terminal) Home() string { return kubeconfig.HomePath(t.Files) }

// sees is false for the contexts that "kcm exec" and "kcm shell" hide.
func (t *Terminal) sees(context string) bool {
	if !t.Pin.Is(pin.Command) || t.Pin.Holds(context) {
		return true
	}
	edited := t.editedPin()
	return edited != nil && edited.Contexts[context] != nil && !t.isReal(context)
}

func (t *Terminal) isReal(context string) bool {
	view, err := t.realView()
	if err != nil {
		return true
	}
	_, found, err := view.Find(context)
	return found || err != nil
}

// realView returns the index of the real files.
func (t *Terminal) realView() (index.View, error) {
	if t.view != nil {
		return t.view, nil
	}
	view, err := index.Load(t.Files)
	if err != nil {
		return nil, err
	}
	if t.explicit && !slices.ContainsFunc(view, func(f *index.File) bool { return !f.Missing }) {
		return nil, hint.With(fmt.Errorf("%s does not exist", t.Files[0]), "check the path given to --kubeconfig")
	}
	t.view = view
	return view, nil
}

// editedPin returns the pin's content if another tool has changed it, or else nil.
func (t *Terminal) editedPin() *api.Config {
	if t.edited == nil && t.Pin != nil {
		t.edited = keeper.Peek(t.Pin)
	}
	return t.edited
}

// reread forgets what has been read, after a change.
func (t *Terminal) reread() { t.view, t.edited, t.guard = nil, nil, nil }

// View returns the index of the real files, and of what tools have added to the pin.
func (t *Terminal) View() (index.View, error) {
	view, err := t.realView()
	if edited := t.editedPin(); edited != nil && err == nil {
		added := api.Config{Contexts: edited.Contexts, Clusters: edited.Clusters, AuthInfos: edited.AuthInfos}
		return slices.Concat(view, index.Describe(&added)), nil
	}
	return view, err
}

// Names returns the names of the contexts that this terminal sees, sorted.
func (t *Terminal) Names() ([]string, error) {
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	names, err := view.Names()
	return slices.DeleteFunc(names, func(name string) bool { return !t.sees(name) }), err
}

// Contexts describes the contexts that this terminal sees, with its own as the current one.
func (t *Terminal) Contexts() ([]merge.Context, error) {
	view, err := t.View()
	if err != nil {
		return nil, err
	}
	all, err := view.Contexts()
	if err != nil || t.Pin == nil {
		return all, err
	}
	all = slices.DeleteFunc(all, func(c merge.Context) bool { return !t.sees(c.Name) })
	current, err := t.CurrentName()
	for i := range all {
		all[i].Current = current != "" && all[i].Name == current
		all[i].Namespace = t.namespaceIn(all[i].Name, all[i].Namespace)
	}
	return all, err
}

// Config returns in full the contexts that this terminal sees, with the real
// addresses and credentials.
func (t *Terminal) Config() (*api.Config, error) {
	files, err := t.Store().Read()
	if err != nil {
		return nil, err
	}
	config, err := merge.NewPlan(files).Config()
	if err != nil || t.Pin == nil {
		return config, err
	}
	if edited := t.editedPin(); edited != nil {
		addMissing(config.Contexts, edited.Contexts)
		addMissing(config.Clusters, edited.Clusters)
		addMissing(config.AuthInfos, edited.AuthInfos)
	}
	maps.DeleteFunc(config.Contexts, func(name string, _ *api.Context) bool { return !t.sees(name) })
	if config.CurrentContext, err = t.CurrentName(); err != nil {
		return nil, err
	}
	if current := config.Contexts[config.CurrentContext]; current != nil {
		current.Namespace = t.namespaceIn(config.CurrentContext, current.Namespace)
	}
	return config, nil
}

// addMissing adds the entries that a tool has put in the pin, as [Terminal.View] does.
func addMissing[T interface{ DeepCopy() T }](real, pinned map[string]T) {
	for name, entry := range pinned {
		if _, exists := real[name]; !exists {
			real[name] = entry.DeepCopy()
		}
	}
}

// namespaceIn returns the namespace that this terminal last used in a context, or else usual.
func (t *Terminal) namespaceIn(context, usual string) string {
	if t.Pin == nil {
		return usual
	}
	if edited := t.editedPin(); edited != nil && edited.Contexts[context] != nil {
		return edited.Contexts[context].Namespace
	}
	return t.Pin.NamespaceIn(context, usual)
}

// CurrentName returns the context that kubectl would use, or "".
func (t *Terminal) CurrentName() (string, error) {
	if t.Pin == nil {
		view, err := t.realView()
		return view.Current(), err
	}
	if name, err := t.currentAhead(); name != "" || err != nil {
		return name, err
	}
	name := t.Pin.Context
	if edited := t.editedPin(); edited != nil {
		name = edited.CurrentContext
	}
	if name == pin.NoContext {
		return "", nil
	}
	return name, nil
}

// currentAhead returns the current context of the files that the user has put
// before the pin in KUBECONFIG. kubectl prefers it to the pin's.
func (t *Terminal) currentAhead() (string, error) {
	view, err := index.Load(t.ahead)
	return view.Current(), err
}

// ErrNoContext says that no context is current.
var ErrNoContext = hint.With(errors.New("no context is current"), `run "kcm" to pick one, or "kcm use NAME"`)

// Current returns the context that kubectl would use, in this terminal's namespace.
func (t *Terminal) Current() (index.Entry, error) {
	name, err := t.CurrentName()
	if err != nil || name == "" {
		return index.Entry{}, cmp.Or(err, ErrNoContext)
	}
	e, found, err := t.findCurrent(name)
	if err == nil && !found {
		err = hint.With(fmt.Errorf("the current context, %q, does not exist", name), `run "kcm" to pick another`)
	}
	e.Current, e.Namespace = true, t.namespaceIn(name, e.Namespace)
	return e, err
}

func (t *Terminal) findCurrent(name string) (e index.Entry, found bool, err error) {
	view, err := t.View()
	if err == nil {
		e, found, err = view.Find(name)
	}
	if t.Pin == nil || name != t.Pin.Context || found && t.Pin.Leads(keeper.At(e, "")) {
		return e, found, err
	}
	// The real files have moved on or cannot be read, and the pin is as it was.
	if renamed, ok, _ := view.Find(t.Pin.RenamedTo); ok && t.Pin.Leads(keeper.At(renamed, "")) {
		e = renamed
	} else {
		e = index.Entry{Fingerprint: t.Pin.Fingerprint}
		e.Cluster, e.User, e.Server = t.Pin.Cluster, t.Pin.User, t.Pin.Server
	}
	e.Name = name
	return e, true, nil
}
