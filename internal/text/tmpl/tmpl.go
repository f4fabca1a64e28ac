// Package tmpl fills the templates of --name-template and --format.
package tmpl

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"text/template"

	"kcm/internal/text/hint"
)

// Parse reads a Go template over the fields of T. In one without "{{", "{region}"
// is short for "{{.Region}}".
func Parse[T any](text string) (func(T) (string, error), error) { return parse[T](text, false) }

func parse[T any](text string, strict bool) (func(T) (string, error), error) {
	var names, short []string
	for field := range reflect.TypeFor[T]().Fields() {
		action := "{{." + field.Name + "}}"
		names = append(names, action)
		short = append(short, "{"+strings.ToLower(field.Name[:1])+field.Name[1:]+"}", action)
	}
	explain := func(err error) error {
		return hint.With(fmt.Errorf("cannot use the template %q: %w", text, err), "its fields are %s", strings.Join(names, " "))
	}
	full := text
	if !strings.Contains(text, "{{") {
		if full = strings.NewReplacer(short...).Replace(text); strings.Count(full, "{") != 2*strings.Count(full, "{{") {
			return nil, explain(fmt.Errorf("a name in braces is not a field"))
		}
	}
	t, err := template.New("").Option("missingkey=zero").Parse(full)
	if err == nil {
		var zero T
		// Only a wrong field is certain to fail on real values too.
		if err = t.Execute(io.Discard, zero); err != nil && !strings.Contains(err.Error(), "can't evaluate field") {
			err = nil
		}
	}
	if err == nil && strict {
		t, err = requireValues(t)
	}
	if err != nil {
		return nil, explain(err)
	}
	return func(value T) (string, error) {
		var b strings.Builder
		if err := t.Execute(&b, value); err != nil {
			return "", explain(err)
		}
		return b.String(), nil
	}, nil
}
