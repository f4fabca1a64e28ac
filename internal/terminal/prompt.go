package terminal

import (
	"cmp"
	"os"
	"strings"
	"time"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/index/shortname"
	"kcm/internal/settings"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/tmpl"
	"kcm/merge"
)

// FormatVariable holds the prompt's default format.
const FormatVariable = "KCM_PROMPT_FORMAT"

// A Prompt says where a terminal points.
type Prompt struct {
	// Text is empty if no context is current and nothing is unlocked.
	Text  string
	Color settings.Color
	// Until is when the text changes by itself, or zero.
	Until time.Time
	// loginFile, if set, is the file in which a new login would change the text.
	loginFile string
}

// For returns the prompt for a shell, in its colour.
func (p Prompt) For(s *shell.Shell) string {
	// A shell must be able to tell that it is empty.
	if os.Getenv("NO_COLOR") != "" || p.Text == "" {
		return s.Prompt(p.Text, "")
	}
	return s.Prompt(p.Text, p.Color.Code())
}

// promptFields are what a format can use. Access is as in [Label].
// Label has a rule's label, Access and what is left of a time limit, each in brackets.
type promptFields struct {
	Context, Namespace, Cluster, User, Account, Region, Provider, Label, Access string

	// Short is the context's alias, or else the shortest form of its name that no other has.
	Short string
	// Login warns, in brackets, that the login ends soon or has ended.
	Login string

	Protected, Pinned bool
}

// CheckFormat fails for a format that [Terminal.Prompt] cannot use.
func CheckFormat(format string) error {
	if format == "" {
		return nil
	}
	_, err := tmpl.Parse[promptFields](format)
	return err
}

// Prompt fills a format, or by default gives "context:namespace", the label and the login's
// warning. There, a long name is shortened.
func (t *Terminal) Prompt(format string) (Prompt, error) {
	name, err := t.CurrentName()
	if err != nil {
		return Prompt{}, err
	} else if name == "" {
		labels, ends := t.otherUnlocks(merge.Context{}, policy.Situation{Caller: t.Caller()})
		return Prompt{Text: text.Safe(strings.Join(labels, " ")), Color: "red", Until: nextMinute(ends...)}, nil
	}
	e, err := t.Current()
	if err != nil {
		return Prompt{Text: text.Safe(name) + " [missing]"}, nil
	}
	f := promptFields{
		Context: name, Namespace: cmp.Or(e.Namespace, "default"), Cluster: cmp.Or(e.Facts["cluster"], e.Cluster), User: e.User,
		Account: cmp.Or(e.Facts["accountName"], e.Facts["account"]), Region: e.Facts["region"], Provider: e.Provider, Pinned: t.Pin != nil,
	}
	prompt := t.decorate(&f, e.Context)
	// Two fields cost more than the others, and are found only if they may be shown.
	shows := func(field string) bool { return strings.Contains(strings.ToLower(format), field) }
	if f.Short = name; shows("short") || format == "" && shortname.IsLong(name) {
		f.Short = t.ShortName(name)
	}
	if shows("login") || format == "" {
		var until time.Time
		f.Login, until, prompt.loginFile = loginLabel(e.Context)
		prompt.Until = policy.Earlier(prompt.Until, until)
	}
	line := strings.TrimRight(f.Short+":"+f.Namespace+" "+strings.TrimSpace(f.Label+" "+f.Login), " ")
	if format != "" {
		fill, err := tmpl.Parse[promptFields](format)
		if err != nil {
			return Prompt{}, err
		}
		if line, err = fill(f); err != nil {
			return Prompt{}, err
		}
	}
	prompt.Text = text.Safe(line)
	return prompt, nil
}

// ShortName is unique among the real files, even if this terminal sees one context.
func (t *Terminal) ShortName(name string) string {
	view, err := t.realView()
	if err != nil {
		return name
	}
	names, err := view.Names()
	if err != nil {
		return name
	}
	all, err := t.Settings()
	if err != nil {
		return name
	}
	return all.Aliases.Short(name, names)
}

// decorate fills in what the settings say about a context, and returns a prompt
// that lacks only its text.
func (t *Terminal) decorate(f *promptFields, c merge.Context) Prompt {
	// In both cases it may be protected, and must not look safe.
	all, err := t.Settings()
	if err != nil {
		f.Label = "[bad settings]"
		return Prompt{}
	}
	g, err := t.Guard()
	if err != nil {
		f.Label = "[bad kubeconfig]"
		return Prompt{}
	}
	options, s := all.Contexts.For(c), g.Situation(t.Caller(), c)
	var labels []string
	if options.Label != "" {
		labels = append(labels, "["+options.Label+"]")
	}
	if f.Access = Label(s); f.Access != "" {
		labels = append(labels, "["+f.Access+"]")
	}
	unlocks, ends := t.otherUnlocks(c, s)
	labels, ends = append(labels, unlocks...), append(ends, UnlockedUntil(s))
	if limit := s.Restrictions.Until; s.Level != "" && time.Now().Before(limit) {
		labels, ends = append(labels, "["+TimeLeft(limit)+" left]"), append(ends, limit)
	}
	if f.Protected = s.Level != ""; f.Protected || len(unlocks) > 0 {
		options.Color = cmp.Or(options.Color, "red")
	}
	f.Label = strings.Join(labels, " ")
	return Prompt{Color: options.Color, Until: nextMinute(ends...)}
}

// otherUnlocks returns a label and an end for each unlock that this terminal can use, and
// that the label of its situation in c does not show.
func (t *Terminal) otherUnlocks(c merge.Context, s policy.Situation) (labels []string, ends []time.Time) {
	if s.Restrictions.ReadOnly.On {
		return nil, nil
	}
	for _, u := range unlock.Reaching(s.Terminals) {
		name := t.ShortName(u.Context)
		if u.Cluster == guard.ClusterKey(c) && u.Namespace == "" {
			continue
		} else if u.Cluster == guard.ClusterKey(c) {
			name = ""
		}
		labels, ends = append(labels, "["+unlockLabel(u, name)+"]"), append(ends, u.Until)
	}
	return labels, ends
}
