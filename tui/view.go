package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"kcm/internal/text"
)

const (
	prompt = "❯ "
	// cardWidth is the least width of the frame on a terminal that has it. It fits
	// an EKS server's address and the two columns of details.
	cardWidth = 99
)

// A layout shares the terminal's height among the parts of a frame. It does not
// depend on the filter, so nothing jumps while the user types.
type layout struct {
	header, rule, hints bool
	rows, details       int
}

func (m *model) layout() layout {
	// One line is the prompt's, and one keeps the command line in sight.
	free := m.size.height - 2
	take := func(n int) bool {
		fits := n <= free
		if fits {
			free -= n
		}
		return fits
	}
	var want int
	if m.namespaces == nil {
		want = m.contexts.rowCount
	} else {
		// The spare rows are for the typed name and for what a refresh brings.
		want = max(m.namespaces.tallest+1, 4)
	}

	l := layout{rows: max(min(want, 3, free), 1)}
	free -= l.rows
	l.rule = take(1)
	l.hints = take(1)
	switch {
	case m.namespaces != nil:
		if take(1) {
			l.details = 1
		}
	case m.size.usable() >= fullDetailsWidth && free > fullDetails+min(want-l.rows, 2) && take(fullDetails):
		l.details = fullDetails
		l.header = take(1)
	case take(briefDetails):
		l.details = briefDetails
		l.header = free > min(want-l.rows, 2) && take(1)
	}
	l.rows += max(min(want-l.rows, free), 0)
	return l
}

func (m *model) frame(now time.Time) frame {
	var f frame
	switch {
	case m.namespaces != nil:
		f = m.namespaceFrame()
	case len(m.contexts.items) == 0:
		f = m.emptyFrame()
	default:
		f = m.contextFrame(now)
	}
	f.lines = f.lines[:min(len(f.lines), m.size.height)]
	for i, line := range f.lines {
		f.lines[i] = clip(strings.TrimRight(line, " "), m.size.usable())
	}
	f.cursor = min(f.cursor, m.size.usable())
	return f
}

func (m *model) contextFrame(now time.Time) frame {
	th, page, l := m.theme, m.contexts, m.layout()
	table := page.table(m.size.usable())
	room := min(max(table.width, cardWidth), m.size.usable())

	f := m.promptLine(page.rowCount, page.noun(), room)
	if l.header {
		f.lines = append(f.lines, table.header(th))
	}
	f.lines = append(f.lines, m.rows(l.rows, room, "no context matches", func(it *item, selected bool) string {
		return table.row(th, page.query, it, selected)
	})...)

	title, pane := "", make([]string, l.details)
	if it := page.selected(); it != nil {
		title = m.title(it.name, it.protected, false, room)
		d := details{th, page.query, it.context, now}
		switch l.details {
		case fullDetails:
			pane = d.full(room)
		case briefDetails:
			pane = d.brief(room)
		}
	}
	if l.rule {
		f.lines = append(f.lines, m.rule(title, l.rows, room))
	}
	f.lines = append(f.lines, pane...)
	if l.hints {
		f.lines = append(f.lines, m.hints(m.contextKeys(), room))
	}
	return f
}

// contextKeys are the keys of the page of contexts, the most useful first.
func (m *model) contextKeys() []keyHint {
	cancel := keyHint{"esc", "cancel"}
	if m.verb != "" {
		action := m.verb
		if n := len(m.contexts.marked()); n > 0 {
			action = fmt.Sprintf("%s %d marked", m.verb, n)
		}
		return []keyHint{{"enter", action}, {"tab", "mark"}, {"ctrl-t", "mark all shown"}, cancel}
	}
	keys := []keyHint{{"enter", "switch"}}
	if it := m.contexts.selected(); it != nil && it.otherRoles() > 0 {
		roles := it.cluster.matching
		keys = append(keys, keyHint{"ctrl-r", fmt.Sprintf("role %d/%d", slices.Index(roles, it)+1, len(roles))})
	}
	if m.picker.Namespaces != nil {
		keys = append(keys, keyHint{"tab", "namespaces"})
	}
	if m.picker.SetFavourite != nil {
		keys = append(keys, keyHint{"ctrl-s", "favourite"})
	}
	return append(keys, cancel)
}

func (m *model) namespaceFrame() frame {
	th, page, l := m.theme, m.namespaces, m.layout()
	room := min(cardWidth, m.size.usable())

	f := m.promptLine(len(page.items), "namespace", room)
	nothing := "no namespace matches"
	if page.query.whole == "" {
		nothing = "none listed; type a name"
	}
	f.lines = append(f.lines, m.rows(l.rows, room, nothing, func(it *item, selected bool) string {
		return page.row(th, it, selected, room)
	})...)
	if l.rule {
		f.lines = append(f.lines, m.rule(m.title(text.Safe(page.context.Name), page.protected, true, room), l.rows, room))
	}
	if l.details > 0 {
		f.lines = append(f.lines, spaces(gap)+th.faint.Render(clip(page.note(), m.size.usable()-gap)))
	}
	if l.hints {
		keys := []keyHint{{"enter", "switch"}, {"esc", "cancel"}}
		if m.contexts != nil {
			keys = []keyHint{keys[0], {"shift-tab", "back"}, keys[1]}
		}
		f.lines = append(f.lines, m.hints(keys, room))
	}
	return f
}

func (m *model) emptyFrame() frame {
	th := m.theme
	head := th.strong.Render("No contexts yet.") + " To add clusters:"
	f := frame{lines: []string{head}, cursor: width(head) + 1}
	for _, way := range [][2]string{
		{"kcm sync eks", "from AWS"},
		{"kcm sync gke", "from Google Cloud"},
		{"kcm sync aks", "from Azure"},
		{"kcm import FILE", "from a kubeconfig"},
	} {
		f.lines = append(f.lines, spaces(gap)+pad(th.accent.Render(way[0]), 17)+th.faint.Render(way[1]))
	}
	f.lines = append(f.lines, m.hints([]keyHint{{"esc", "close"}}, m.size.usable()))
	return f
}

func (m *model) promptLine(total int, noun string, room int) frame {
	th, l := m.theme, m.list()
	matches := len(l.shown)
	if matches > 0 && l.shown[matches-1].typed {
		matches--
	}
	count := text.Count(total, noun)
	typed, cursor := l.input.view(room - width(prompt))
	if len(l.input.text) == 0 {
		typed = th.faint.Render("type to filter")
	} else {
		count = fmt.Sprintf("%d of %s", matches, count)
	}
	line := spread(th.accent.Bold(true).Render(prompt)+typed, th.faint.Render(count), room)
	return frame{[]string{line}, width(prompt) + cursor}
}

func (m *model) rows(n, room int, nothing string, row func(it *item, selected bool) string) []string {
	th, l, lines := m.theme, m.list(), make([]string, n)
	for i, it := range l.window(n) {
		if it != l.selected() {
			lines[i] = " " + m.signs(it, th.warn, th.good) + " " + row(it, false)
			continue
		}
		// The bar is red wherever Enter leads to a protected context.
		colour := th.accent
		if it.protected || m.namespaces != nil && m.namespaces.protected {
			colour = th.danger
		}
		lines[i] = bar(colour, pad("▸"+m.signs(it, th.plain, th.plain)+" "+row(it, true), room))
	}
	if len(l.shown) == 0 {
		lines[0] = spaces(gutter) + th.faint.Render(nothing)
	}
	return lines
}

// signs returns the two cells before a name, for the current item and for one that
// is marked or a favourite.
func (m *model) signs(it *item, chosen, current lipgloss.Style) string {
	sign := " "
	switch {
	case it.marked:
		sign = chosen.Render("✓")
	case it.favourite && m.verb == "":
		sign = chosen.Render("★")
	}
	if it.current {
		return sign + current.Render("●")
	}
	return " " + sign
}

// title names a context in the rule. The label is for pages whose rows lack it.
func (m *model) title(name string, protected, labelled bool, room int) string {
	style, label := m.theme.strong, ""
	if protected {
		style = m.theme.danger.Bold(true)
		if labelled {
			label = " " + m.theme.danger.Render(protectedLabel)
		}
	}
	return style.Render(clipMiddle(name, room-len("- ")-width(label)-len(" -"))) + label
}

// rule closes the list, and says how much of it is out of sight.
func (m *model) rule(title string, rows, room int) string {
	th, l := m.theme, m.list()
	left, right := "", ""
	if title != "" {
		left = th.faint.Render("─") + " " + title + " "
	}
	if l.top > 0 {
		right += fmt.Sprintf(" ↑ %d", l.top)
	}
	if below := len(l.shown) - l.top - rows; below > 0 {
		right += fmt.Sprintf(" ↓ %d", below)
	}
	if right != "" {
		right += " ─"
	}
	if width(left)+width(right) >= room {
		right = ""
	}
	return left + th.faint.Render(strings.Repeat("─", max(room-width(left)-width(right), 0))+right)
}

type keyHint struct{ key, action string }

// hints shows the keys that fit. Esc comes last and needs the least explaining, so
// it loses its action first.
func (m *model) hints(keys []keyHint, room int) string {
	if m.problem != "" {
		return spaces(gap) + m.theme.warn.Render(m.problem)
	}
	line := ""
	for i, k := range keys {
		key := line + spaces(gap) + m.theme.accent.Render(k.key)
		if whole := key + " " + m.theme.faint.Render(k.action); width(whole) <= room {
			line = whole
		} else if i == len(keys)-1 && width(key) <= room {
			line = key
		}
	}
	return line
}
