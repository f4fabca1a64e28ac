package terminal

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/pin"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/text"
)

// lastPin returns the pin that kcm last gave to this shell, or nil.
func (t *Terminal) lastPin() *pin.Pin {
	last, _ := t.shell.LastReply()
	return pin.Described(last.Variables[pin.Variable])
}

// followReplacement deals with a tool, such as direnv, that has replaced all of a
// pin's variables. It returns the changes that remove what is left of the last pin.
//
// A folder's pin is accepted. But when direnv puts back the variables from before a
// folder, a switch that the user has made since is newer, and stands.
func (t *Terminal) followReplacement() pin.Variables {
	last, inherited := t.lastPin(), pin.Inherited()
	if last == nil || t.shell.Loading || t.shell.Subshell || inherited != nil && inherited.Path == last.Path {
		return nil
	}
	enteredFolder := t.Pin.Is(pin.Nobody, pin.Stable)
	if !enteredFolder && !last.Is(pin.Folder, pin.Nobody) && last.Exists() && (t.Pin != nil || keeper.IsOn(last, t.Files)) {
		t.Pin, t.Files, t.ahead = last, last.Files, nil
		t.reread()
		return nil
	}
	if now, err := t.CurrentName(); err == nil && now != last.Context && now != "" {
		t.moved = fmt.Sprintf("this terminal is now on %q", now)
	}
	if last.Is(pin.Folder, pin.Nobody) {
		return nil // the tool has put back what it set
	}
	return leftoverVariables(last, t.Pin)
}

// leftoverVariables returns the changes that put back the variables which one pin has set and
// the next, if any, does not know.
func leftoverVariables(last, next *pin.Pin) pin.Variables {
	changes := maps.Clone(last.Before)
	maps.DeleteFunc(changes, func(name string, _ *string) bool {
		known := false
		if next != nil {
			_, known = next.Before[name]
		}
		return known || name == kubeconfig.Variable
	})
	return changes
}

// noteRenamedRules warns if a rename has changed which variables the settings give to the context.
func (t *Terminal) noteRenamedRules(changes pin.Variables) {
	was := pin.Inherited()
	if was == nil || was.Path != t.Pin.Path || was.Cluster != t.Pin.Cluster || was.User != t.Pin.User || was.Context == t.Pin.Context {
		return
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		value, set := os.LookupEnv(name)
		now := changes[name]
		if name != pin.Variable && (now == nil && set || now != nil && *now != value) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		t.news = append(t.news, fmt.Sprintf("other rules match %q than matched %q, which changes %s",
			t.Pin.Context, was.Context, text.List(names, 5)))
	}
}

// noteOverrides warns of the variables that lead clients past the file's current
// context. A pin clears them, but a switch in the file cannot.
func (t *Terminal) noteOverrides(context string, changes pin.Variables) {
	for _, name := range pin.Overriding() {
		value := os.Getenv(name)
		if changed, ok := changes[name]; ok && changed != nil {
			value = *changed
		}
		if value != "" && value != context && !t.explicit {
			t.news = append(t.news, fmt.Sprintf("%s is set, so helm or Terraform does not follow this switch", name))
		}
	}
}
