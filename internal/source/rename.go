package source

import (
	"errors"
	"fmt"
	"slices"

	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/tmpl"
	"kcm/merge"
)

// A NameTemplate renames contexts that exist, with the fields of --name-template.
type NameTemplate struct{ names filter }

// ParseNameTemplate reads a template.
func ParseNameTemplate(template string) (*NameTemplate, error) {
	fill, err := tmpl.ParseStrict[nameFields](template)
	return &NameTemplate{filter{name: fill}}, err
}

// Rename renames the contexts in p, or else none of them: it fails if two would get
// one name, or one a name that is taken. It leaves alone the contexts that lack a
// field of the template, and reports them as kept.
func (t *NameTemplate) Rename(p *merge.Plan, contexts []merge.Context) (kept []merge.Change, err error) {
	var renames []merge.Change
	for _, c := range contexts {
		name, err := t.names.nameOf(c.Provider, merge.Cluster{Name: c.Name, Facts: c.Facts, Tags: c.Tags})
		if missing, ok := errors.AsType[*tmpl.Missing](err); ok {
			kept = append(kept, merge.Change{Action: merge.Kept, Context: c.Name, Detail: missing.Error()})
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("context %q: %w", c.Name, err)
		}
		if name != c.Name {
			renames = append(renames, merge.Change{Context: name, Was: c.Name})
		}
	}
	if err := checkClashes(p, renames); err != nil {
		return nil, err
	}
	for _, r := range renames {
		if err := p.Rename(r.Was, r.Context); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// checkClashes also refuses a name that this change would set free. A script that
// holds that name would otherwise reach another cluster.
func checkClashes(p *merge.Plan, renames []merge.Change) error {
	config, err := p.Config()
	if err != nil {
		return err
	}
	claims := map[string][]string{}
	for _, r := range renames {
		claims[r.Context] = append(claims[r.Context], r.Was)
	}
	var clashes []string
	for name, claimants := range claims {
		if config.Contexts[name] != nil {
			clashes = append(clashes, fmt.Sprintf("%q is taken, and would be the name of %s", name, text.List(claimants, 3)))
		} else if len(claimants) > 1 {
			clashes = append(clashes, fmt.Sprintf("%q would be the name of %s", name, text.List(claimants, 3)))
		}
	}
	if len(clashes) == 0 {
		return nil
	}
	slices.Sort(clashes)
	message := "nothing was renamed, because names would clash"
	const shown = 5
	for _, clash := range clashes[:min(len(clashes), shown)] {
		message += "\n" + text.Safe(clash)
	}
	if len(clashes) > shown {
		message += fmt.Sprintf("\nand %d more", len(clashes)-shown)
	}
	return hint.With(errors.New(message), "add a field such as {region}, {accountName} or {role}, or choose fewer contexts with -l")
}
