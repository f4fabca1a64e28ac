package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"kcm/internal/guard/policy"
	"kcm/internal/index/selector"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// Protected holds the guard's rules. Its own keys are one rule, whose level is also
// the default of the others.
type Protected struct {
	Rule `yaml:",inline"`
	// Rules of all layers add up, where any other key replaces an earlier layer's.
	Rules []Rule `yaml:"rules"`
	// TimeLimit is how long a terminal may stay on a protected context. Zero is no limit.
	TimeLimit time.Duration `yaml:"timeLimit"`
	// ReadRole matches the role that signs for a guarded EKS cluster outside a pin.
	ReadRole Glob `yaml:"readRole"`
	// RequirePerson makes an unlock, or the weakening of a rule, need an answer on a terminal.
	RequirePerson bool `yaml:"requirePerson"`

	// elsewhere holds the rules of the files that [KeepRules] has noted.
	elsewhere []Protected
}

// A Rule protects the cluster of each context that meets any one of its conditions.
type Rule struct {
	Match    `yaml:",inline"`
	Selector Selector     `yaml:"selector,omitempty"`
	Access   policy.Level `yaml:"access,omitempty"`
}

// A Selector is in the syntax of -l, and is checked when it is read.
type Selector string

// Parse fails for a selector that a rule cannot use.
func (s Selector) Parse() (selector.Selector, error) {
	if s == "" {
		return selector.Selector{}, nil
	}
	parsed, err := selector.Parse(string(s))
	if err == nil && parsed.Uses("protected") {
		err = hint.With(errors.New("a rule cannot ask what is protected"), "take that term out of the selector")
	}
	return parsed, err
}

// A Condition is one name, tag, account, role or selector of a rule.
type Condition struct {
	// Text says what it is, as in `name "*prod*"`.
	Text  string
	Level policy.Level
	Holds func(merge.Context) bool
}

// Conditions returns those of every rule.
func (p *Protected) Conditions() ([]Condition, error) {
	var all []Condition
	for _, rule := range slices.Concat([]Rule{p.Rule}, p.Rules) {
		rule.Access = cmp.Or(rule.Access, p.Access, policy.Ask)
		conditions, err := rule.Conditions()
		if err != nil {
			return nil, err
		}
		all = append(all, conditions...)
	}
	for _, other := range p.elsewhere {
		conditions, err := other.Conditions()
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(conditions, func(c Condition) bool {
			return slices.ContainsFunc(all, func(known Condition) bool { return known.Text == c.Text && known.Level == c.Level })
		})...)
	}
	return all, nil
}

// File returns the settings file that the condition comes from: the first with which
// the layers have it.
func (c Condition) File() string {
	own := Paths()
	for _, paths := range append([][]string{own}, loadRuleFiles().others(AbsolutePaths())...) {
		for i, path := range paths {
			s, err := loadLayers(paths[:i+1])
			if err != nil {
				continue
			}
			conditions, _ := s.Protected.Conditions() // a faulty rule has none
			if slices.ContainsFunc(conditions, func(other Condition) bool { return other.Text == c.Text }) {
				return path
			}
		}
	}
	return own[len(own)-1]
}

// Conditions returns the rule's own.
func (r Rule) Conditions() ([]Condition, error) {
	terms, err := r.terms()
	if err != nil {
		return nil, err
	}
	var all []Condition
	for _, t := range terms {
		all = append(all, Condition{t.text, r.Access, t.holds})
	}
	slices.SortFunc(all, func(a, b Condition) int { return cmp.Compare(a.Text, b.Text) })
	all = slices.CompactFunc(all, func(a, b Condition) bool { return a.Text == b.Text })
	chosen, err := r.Selector.Parse()
	if err != nil || chosen.Empty() {
		return all, err
	}
	holds := func(c merge.Context) bool { return chosen.Match(&c, false) }
	return append(all, Condition{fmt.Sprintf("selector %q", r.Selector), r.Access, holds}), nil
}

// SaveRule adds a rule to the last settings file. If that file has a rule with the
// same conditions, only its level changes.
func SaveRule(ctx context.Context, rule Rule) error {
	encoded, err := yaml.Marshal(rule)
	if err != nil {
		return err
	}
	if encoded, err = kyaml.YAMLToJSON(encoded); err != nil {
		return err
	}
	node, err := yamledit.FromJSON(encoded)
	if err != nil {
		return err
	}
	err = editRules(ctx, rule, func(list *yamledit.Node, same []yamledit.Element) error {
		if len(same) == 0 {
			list.Append(node)
		}
		for _, place := range same {
			if rule.Access != "" {
				place.Edit(yamledit.Mapping).Set("access", yamledit.String(string(rule.Access)))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := KeepRules(); err != nil {
		return fmt.Errorf("the rule is saved, but will not hold where the settings are others: %w", err)
	}
	return nil
}

// RemoveRule takes the rule with the same conditions out of the last settings file.
func RemoveRule(ctx context.Context, rule Rule) error {
	return editRules(ctx, rule, func(_ *yamledit.Node, same []yamledit.Element) error {
		if len(same) == 0 {
			return errNotOwn(rule)
		}
		for _, place := range same {
			place.Remove()
		}
		return nil
	})
}

// errNotOwn says that the last file lacks a rule, and names the file that has it.
func errNotOwn(rule Rule) error {
	paths := Paths()
	own := paths[len(paths)-1]
	conditions, _ := rule.Conditions() // a faulty rule is in no file
	for _, condition := range conditions {
		if file := condition.File(); file != own {
			err := fmt.Errorf("the rule for %s is in %s, and kcm changes only the last file of KCM_CONFIG", condition.Text, file)
			return hint.With(err, "edit that file")
		}
	}
	err := fmt.Errorf("protected.rules in %s has no such rule", own)
	return hint.With(err, `"kcm protect" shows the rules; to remove one from the keys directly under "protected", edit that file`)
}

// editRules gives change the last file's list of rules, and those in it that have
// the conditions of like.
func editRules(ctx context.Context, like Rule, change func(list *yamledit.Node, same []yamledit.Element) error) error {
	return editRoot(ctx, func(s *Settings, root *yamledit.Node) error {
		list := root.Edit("protected", yamledit.Mapping).Edit("rules", yamledit.Sequence)
		// The YAML library skips an empty item, and the last file's rules come last.
		places := slices.DeleteFunc(list.Places(), func(place yamledit.Element) bool { return place.Value().Null() })
		own := s.Protected.Rules[max(len(s.Protected.Rules)-len(places), 0):]
		var same []yamledit.Element
		for i, rule := range own {
			if reflect.DeepEqual(rule.Match, like.Match) && rule.Selector == like.Selector {
				same = append(same, places[i])
			}
		}
		return change(list, same)
	})
}

// layOver adds the list of rules to that of an earlier layer, and puts back each
// key that the later one left empty. An empty key is what remains when its lines
// are commented out, and the YAML library wipes a list or a map for it.
func (p *Protected) layOver(earlier *Protected) {
	own := p.Rules
	for _, field := range Keys(reflect.TypeFor[Protected]()) {
		value := reflect.ValueOf(p).Elem().FieldByIndex(field.Index)
		before := reflect.ValueOf(earlier).Elem().FieldByIndex(field.Index)
		if isBlank(value) {
			value.Set(before)
		}
	}
	for key, value := range earlier.Tags {
		if p.Tags[key] == "" {
			p.Tags[key] = value
		}
	}
	p.RequirePerson = p.RequirePerson || earlier.RequirePerson
	p.Rules = slices.Concat(earlier.lasting(p.Rule), own)
}

// lasting returns the rules that hold whatever a later layer makes of the top keys.
// What is read-only or locked by those keys becomes a rule of its own.
func (p *Protected) lasting(later Rule) []Rule {
	if !p.Access.Guards() || reflect.DeepEqual(later, p.Rule) {
		return p.Rules
	}
	rules := []Rule{p.Rule}
	for _, rule := range p.Rules {
		rule.Access = cmp.Or(rule.Access, p.Access.Stricter(later.Access))
		rules = append(rules, rule)
	}
	return rules
}

// isBlank reports whether v is an empty text or map, or a list of nothing else.
func isBlank(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String, reflect.Map:
		return v.Len() == 0
	case reflect.Slice:
		for _, item := range v.Seq2() {
			if !isBlank(item) {
				return false
			}
		}
		return true
	}
	return false
}

// Any reports whether a context could be protected at all.
func (p *Protected) Any() bool {
	conditions, err := p.Conditions()
	return err != nil || len(conditions) > 0
}

// Lowers reports whether saving a rule would give one of its conditions a milder level than it has.
func (p *Protected) Lowers(rule Rule) bool {
	before, _ := p.Conditions() // the settings have been read
	after, _ := rule.Conditions()
	return rule.Access != "" && slices.ContainsFunc(before, func(was Condition) bool {
		return rule.Access.Stricter(was.Level) != rule.Access && slices.ContainsFunc(after, func(c Condition) bool { return c.Text == was.Text })
	})
}
