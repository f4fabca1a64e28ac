package tmpl

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
	tree "text/template/parse"
)

// A Missing error says that a value lacks something that the template prints.
type Missing struct {
	// Action is the part of the template that came out empty, such as ".Region".
	Action string
}

func (m *Missing) Error() string { return "{{" + m.Action + "}} is empty" }

// ParseStrict is [Parse] for a template whose every part must print something,
// except inside "if" and "with". Its function otherwise fails with [Missing].
func ParseStrict[T any](text string) (func(T) (string, error), error) { return parse[T](text, true) }

// requireValues returns t with a check after each action that always prints.
func requireValues(t *template.Template) (*template.Template, error) {
	var source strings.Builder
	for _, node := range t.Root.Nodes {
		if node.Type() == tree.NodeText && strings.Contains(node.String(), "{") {
			return nil, errors.New("it mixes {field} with {{.Field}}")
		}
		if action, ok := node.(*tree.ActionNode); ok && len(action.Pipe.Decl) == 0 {
			fmt.Fprintf(&source, "{{%s | print | required %q}}", action.Pipe, action.Pipe.String())
		} else {
			source.WriteString(node.String())
		}
	}
	required := func(action, value string) (string, error) {
		if value == "" {
			return "", &Missing{action}
		}
		return value, nil
	}
	return t.Funcs(template.FuncMap{"required": required}).Parse(source.String())
}
