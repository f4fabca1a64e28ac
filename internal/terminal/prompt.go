package terminal

import (
	"cmp"
	"os"
	"slices"
	"strings"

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
}

// For returns the prompt for a shell, in its colour.
func (p Prompt) For(s *shell.Shell) string {
	if os.Getenv("NO_COLOR") != "" {
		return s.Prompt(p.Text, "")
	}
	return s.Prompt(p.Text, p.Color.Code())
}

// promptFields are what a format can use. Label is "[protected]", a rule's label, both or empty.
type promptFields struct {
	Context, Namespace, Cluster, User, Account, Region, Provider, Label string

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
	color := t.decorate(&f, e.Context)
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
	return Prompt{text.Safe(line), color}, nil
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

// decorate fills in what the settings say about a context, and returns its colour.
func (t *Terminal) decorate(f *promptFields, c merge.Context) settings.Color {
	// In both cases it may be protected, and must not look safe.
	all, err := t.Settings()
	if err != nil {
		f.Label = "[bad settings]"
		return ""
	}
	guard, err := t.Guard()
	if err != nil {
		f.Label = "[bad kubeconfig]"
		return ""
	}
	options := all.Contexts.For(c)
	var labels []string
	if options.Label != "" {
		labels = append(labels, "["+options.Label+"]")
	}
	if f.Protected = guard.Protects(c); f.Protected {
		labels, options.Color = append(labels, "[protected]"), cmp.Or(options.Color, "red")
	}
	f.Label = strings.Join(labels, " ")
	return options.Color
}
