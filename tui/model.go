package tui

import (
	"cmp"
	"context"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"kcm/internal/text"
	"kcm/merge"
)

// refreshGrace is how long a closing picker waits for a cancelled refresh, so
// that a credential plugin is stopped before the process exits.
const refreshGrace = 200 * time.Millisecond

// A model is the picker's state. It knows nothing of the terminal but its size.
type model struct {
	picker Picker
	theme  *theme
	size   size

	// contexts is nil in a picker of namespaces alone.
	contexts *contextPage
	// namespaces is nil while contexts are shown.
	namespaces *namespacePage
	visited    map[string]*namespacePage

	ctx       context.Context
	cancel    context.CancelFunc
	refreshes sync.WaitGroup
	awaited   tea.Cmd

	// verb is what Enter leads to in a picker of several contexts, and otherwise empty.
	verb string
	// problem is shown in place of the hints, until the next key.
	problem string

	done   bool
	choice *Choice
}

// refreshed is the answer for one page, which may no longer be the one shown.
type refreshed struct {
	page  *namespacePage
	names []string
	err   error
}

func newModel(ctx context.Context, p Picker, s size) *model {
	if p.Protected == nil {
		p.Protected = func(merge.Context) bool { return false }
	}
	m := &model{picker: p, theme: newTheme(), size: s, visited: map[string]*namespacePage{}}
	m.ctx, m.cancel = context.WithCancel(ctx)
	return m
}

func (m *model) close() {
	m.cancel()
	ended := make(chan struct{})
	go func() {
		m.refreshes.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(refreshGrace):
	}
}

func (m *model) openContexts() {
	m.contexts = newContextPage(m.picker, true)
}

func (m *model) openSeveral(verb string) {
	m.picker.Namespaces, m.picker.SetFavourite = nil, nil
	m.contexts, m.verb = newContextPage(m.picker, false), cmp.Or(verb, "choose")
}

// several returns the marked contexts, or with none marked the one under the cursor.
func (m *model) several() []merge.Context {
	if marked := m.contexts.marked(); len(marked) > 0 {
		return marked
	}
	return []merge.Context{m.choice.Context}
}

func (m *model) openNamespaces(c *merge.Context, query string) {
	if page := m.visited[c.Name]; page != nil && page.err == nil {
		m.namespaces = page
		return
	}
	var cached []string
	var refresh func(context.Context) ([]string, error)
	if m.picker.Namespaces != nil {
		cached, refresh = m.picker.Namespaces(*c)
	}
	page := newNamespacePage(c, m.picker.Protected(*c), cached, query)
	m.namespaces, m.visited[c.Name] = page, page
	if refresh == nil {
		return
	}
	page.refreshing = true
	answer := make(chan refreshed, 1)
	m.refreshes.Go(func() {
		names, err := refresh(m.ctx)
		answer <- refreshed{page, names, err}
	})
	m.awaited = func() tea.Msg { return <-answer }
}

// pending returns, once, the command that waits for the latest refresh.
func (m *model) pending() tea.Cmd {
	cmd := m.awaited
	m.awaited = nil
	return cmd
}

func (m *model) update(msg tea.Msg) tea.Cmd {
	// Keys typed behind Enter still arrive, and must not change the choice.
	if m.done {
		return nil
	}
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.size = size{msg.Width, msg.Height}.orDefault()
	case refreshed:
		msg.page.refreshed(msg.names, msg.err)
	case tea.KeyMsg:
		m.press(msg)
	}
	if m.done {
		return tea.Quit
	}
	return m.pending()
}

func (m *model) list() *list {
	if m.namespaces != nil {
		return &m.namespaces.list
	}
	return &m.contexts.list
}

func (m *model) press(key tea.KeyMsg) {
	m.problem = ""
	if m.verb != "" && m.contexts.pressMarkKey(keyName(key)) {
		return
	}
	l := m.list()
	switch keyName(key) {
	case "esc", "alt+esc", "ctrl+c", "ctrl+g", "ctrl+q":
		m.done = true
	case "ctrl+d":
		m.done = len(l.input.text) == 0
		m.edit(key)
	case "enter":
		m.choose()
	case "tab":
		if it := l.selected(); it != nil && m.namespaces == nil && m.picker.Namespaces != nil {
			m.openNamespaces(it.context, "")
		}
	case "shift+tab":
		if m.contexts != nil {
			m.namespaces = nil
		}
	case "ctrl+r":
		if m.namespaces == nil {
			m.contexts.nextRole()
		}
	case "ctrl+s":
		m.toggleFavourite()
	case "up", "ctrl+k", "ctrl+p":
		l.move(-1)
	case "down", "ctrl+j", "ctrl+n":
		l.move(1)
	case "pgup":
		l.move(-m.layout().rows)
	case "pgdown":
		l.move(m.layout().rows)
	default:
		m.edit(key)
	}
}

// toggleFavourite leaves the row where it is, so that the cursor does not jump.
func (m *model) toggleFavourite() {
	it := m.list().selected()
	if it == nil || m.namespaces != nil || m.picker.SetFavourite == nil {
		return
	}
	if err := m.picker.SetFavourite(it.context.Name, !it.favourite); err != nil {
		m.problem = text.Safe(err.Error())
		return
	}
	it.favourite = !it.favourite
}

// keyName is "" for text: Bubble Tea gives the word "enter", typed in one
// burst, the same name as the key.
func keyName(key tea.KeyMsg) string {
	if key.Type == tea.KeyRunes && !key.Alt || key.Type == tea.KeySpace {
		return ""
	}
	return key.String()
}

func (m *model) edit(key tea.KeyMsg) {
	switch {
	case !m.list().input.press(key):
	case m.namespaces != nil:
		m.namespaces.filter()
	default:
		m.contexts.filter()
	}
}

func (m *model) choose() {
	it := m.list().selected()
	switch {
	case m.verb != "" && len(m.contexts.marked()) > 0:
		m.done, m.choice = true, &Choice{}
	case it == nil:
		m.done = m.namespaces == nil && len(m.contexts.items) == 0
	case m.namespaces != nil:
		m.done, m.choice = true, &Choice{Context: *m.namespaces.context, Namespace: it.namespace}
	default:
		m.done, m.choice = true, &Choice{Context: *it.context}
	}
}
