package terminal

import (
	"cmp"
	"os"

	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/tmpl"
)

// FormatVariable holds the prompt's default format.
const FormatVariable = "KCM_PROMPT_FORMAT"

// A Prompt says where a terminal points.
type Prompt struct {
	// Text is empty if no context is current.
	Text      string
	Protected bool
}

// For returns the prompt for a shell, red if it is protected.
func (p Prompt) For(name string) string {
	return shell.Prompt(name, p.Text, p.Protected && os.Getenv("NO_COLOR") == "")
}

// promptFields are what a format can use. Label is "[protected]" or empty.
type promptFields struct {
	Context, Namespace, Cluster, User, Account, Region, Provider, Label string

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
		Account: cmp.Or(e.Facts["accountName"], e.Facts["account"]), Region: e.Facts["region"], Provider: e.Provider, Pinned: t.pinLeads(),
	}
	if all, err := t.Settings(); err != nil {
		f.Label = "[bad settings]" // it may be protected, and must not look safe
	} else if f.Protected = all.Protected.Match(e.Context); f.Protected {
		f.Label = "[protected]"
	}
	line := f.Context + ":" + f.Namespace
	if format != "" {
		fill, err := tmpl.Parse[promptFields](format)
		if err != nil {
			return Prompt{}, err
		}
		if line, err = fill(f); err != nil {
			return Prompt{}, err
		}
	} else if f.Label != "" {
		line += " " + f.Label
	}
	return Prompt{text.Safe(line), f.Protected}, nil
}
