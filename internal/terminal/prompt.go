package terminal

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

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
	// Text is empty if no context is current.
	Text  string
	Color settings.Color
	// Until is when the text changes by itself, or zero.
	Until time.Time
}

// For returns the prompt for a shell, in its colour.
func (p Prompt) For(s *shell.Shell) string {
	if os.Getenv("NO_COLOR") != "" {
		return s.Prompt(p.Text, "")
	}
	return s.Prompt(p.Text, p.Color.Code())
}

// promptFields are what a format can use. Access is as in [Standing.Label].
// Label has a rule's label, Access and what is left of a time limit, each in brackets.
type promptFields struct {
	Context, Namespace, Cluster, User, Account, Region, Provider, Label, Access string

	// Short is the context's alias, or else the shortest form of its name that no other has.
	Short string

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

// Prompt fills a format, or by default gives "context:namespace" and the label.
func (t *Terminal) Prompt(format string) (Prompt, error) {
	name, err := t.CurrentName()
	if err != nil || name == "" {
		return Prompt{}, err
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
	line := f.Context + ":" + f.Namespace
	if format != "" {
		fill, err := tmpl.Parse[promptFields](format)
		if err != nil {
			return Prompt{}, err
		}
		// Only this field needs the names of all contexts.
		if strings.Contains(strings.ToLower(format), "short") {
			f.Short = t.shortName(name)
		}
		if line, err = fill(f); err != nil {
			return Prompt{}, err
		}
	} else if f.Label != "" {
		line += " " + f.Label
	}
	prompt.Text = text.Safe(line)
	return prompt, nil
}

// shortName is unique among the real files, even if this terminal sees one context.
func (t *Terminal) shortName(name string) string {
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
	for _, alias := range all.Aliases.ByContext()[name] {
		if !slices.Contains(names, alias) {
			return alias
		}
	}
	// A short form that is another context's alias would point at the wrong cluster.
	return shortname.Of(name, append(names, all.Aliases.Names()...))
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
	standing, err := t.Standing(c)
	if err != nil {
		f.Label = "[bad kubeconfig]"
		return Prompt{}
	}
	options := all.Contexts.For(c)
	var labels []string
	if options.Label != "" {
		labels = append(labels, "["+options.Label+"]")
	}
	if f.Access = standing.Label(); f.Access != "" {
		labels = append(labels, "["+f.Access+"]")
	}
	if !standing.Limit.IsZero() {
		labels = append(labels, "["+TimeLeft(standing.Limit)+" left]")
	}
	if f.Protected = standing.Level != ""; f.Protected {
		options.Color = cmp.Or(options.Color, "red")
	}
	f.Label = strings.Join(labels, " ")
	return Prompt{Color: options.Color, Until: nextMinute(standing.Unlocked, standing.Limit)}
}
