package settings

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kcm/internal/cluster/tunnel"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// ContextRules are the settings per context, in order. A later layer's come after
// an earlier one's.
type ContextRules []ContextRule

// A ContextRule gives its options to the contexts that meet all of its conditions.
type ContextRule struct {
	Match          `yaml:",inline"`
	ContextOptions `yaml:",inline"`

	compiled []term
}

// ContextOptions are what a rule can give to a context.
type ContextOptions struct {
	// Env is set in a terminal or a command that is pinned to the context.
	Env map[Variable]string `yaml:"env,omitempty"`
	// Color and Label are for the prompt.
	Color Color  `yaml:"color,omitempty"`
	Label string `yaml:"label,omitempty"`
	// OnSwitch is a shell command that runs after a switch to the context.
	OnSwitch string `yaml:"onSwitch,omitempty"`
	// Via is written into the context's entries by a sync, or by "kcm tunnel apply".
	Via Hop `yaml:"via,omitempty"`
}

// For returns the options of every rule that matches c. Where two give the same, the later wins.
func (rules ContextRules) For(c merge.Context) ContextOptions {
	all := ContextOptions{Env: map[Variable]string{}}
	for _, rule := range rules {
		if !meetsEachKey(rule.compiled, c) {
			continue
		}
		maps.Copy(all.Env, rule.Env)
		all.Color = cmp.Or(rule.Color, all.Color)
		all.Label = cmp.Or(rule.Label, all.Label)
		all.OnSwitch = cmp.Or(rule.OnSwitch, all.OnSwitch)
		all.Via = cmp.Or(rule.Via, all.Via)
	}
	return all
}

func (rules ContextRules) compile() (err error) {
	for i := range rules {
		if rules[i].compiled, err = rules[i].terms(); err != nil {
			return err
		}
	}
	return nil
}

// A Variable is the name of an environment variable that a rule may set.
type Variable string

func checkVariable(n *yamledit.Node) error {
	name := n.Text()
	if !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`).MatchString(name) {
		return fault(n, "use letters, digits and underscores", "%q is not the name of a variable", name)
	}
	own := strings.HasPrefix(name, "KCM_") || strings.HasPrefix(name, "__kcm")
	if own || name == "KUBECONFIG" || name == "KUBE_CONFIG_PATH" {
		return fault(n, "take it out of this rule", "kcm needs %s for itself", name)
	}
	return nil
}

// A Hop is the machine through which a cluster is reached, or "none".
type Hop string

func checkHop(n *yamledit.Node) error {
	if err := tunnel.Check(n.Text()); err != nil {
		return fault(n, hint.Of(err), "%v", err)
	}
	return nil
}

// A Color is the name of one of a terminal's own colours.
type Color string

var colors = map[Color]string{"red": "1;31", "green": "32", "yellow": "33", "blue": "34", "magenta": "35", "cyan": "36"}

// Code returns the parameter of the colour's escape sequence, or "" for no colour.
func (c Color) Code() string { return colors[c] }

func checkColor(n *yamledit.Node) error {
	if Color(n.Text()).Code() != "" {
		return nil
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(colors)) {
		names = append(names, string(name))
	}
	return fault(n, "use one of "+strings.Join(names, ", "), "there is no colour %q", n.Text())
}
