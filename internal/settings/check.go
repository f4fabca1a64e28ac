package settings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// Keys returns a struct's fields by their keys in the file.
func Keys(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			fields[key] = field
		}
	}
	return fields
}

func fault(n *yamledit.Node, remedy, format string, args ...any) error {
	return hint.With(fmt.Errorf("line %d: %s", n.Line(), fmt.Sprintf(format, args...)), "%s", remedy)
}

// check holds a node against the type that it will be decoded into. The YAML
// library's own errors name Go types and offer no remedy.
func check(n *yamledit.Node, t reflect.Type, label string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case n.Null():
	case kind == reflect.Struct || kind == reflect.Map:
		return checkMapping(n, t, label)
	case kind == reflect.Slice:
		if !n.Is(yamledit.Sequence) {
			return fault(n, "put its items in brackets, as in [a, b]", "%s must be a list", label)
		}
		for _, element := range n.Elements() {
			if err := check(element, t.Elem(), "an item of "+label); err != nil {
				return err
			}
		}
	case !n.Is(yamledit.Scalar):
		return fault(n, "check its indentation, or put it in quotes", "%s must be a single value", label)
	default:
		return checkScalar(n, t, label)
	}
	return nil
}

func checkMapping(n *yamledit.Node, t reflect.Type, label string) error {
	if !n.Is(yamledit.Mapping) {
		return fault(n, `write "key: value" on indented lines`, "%s must hold keys and values", label)
	}
	var fields map[string]reflect.StructField
	if t.Kind() == reflect.Struct {
		fields = Keys(t)
	}
	for key, value := range n.Pairs() {
		field, known := fields[key.Text()]
		if t.Kind() == reflect.Map {
			field.Type = t.Elem()
		} else if !known {
			keys := slices.Sorted(maps.Keys(fields))
			remedy := "the keys here are " + strings.Join(keys, ", ")
			if near := text.Nearest(key.Text(), keys); near != "" {
				remedy = fmt.Sprintf("the nearest is %q", near)
			}
			return fault(key, remedy, "unknown key %q", key.Text())
		}
		if err := check(value, field.Type, key.Text()); err != nil {
			return err
		}
	}
	return nil
}

func checkScalar(n *yamledit.Node, t reflect.Type, label string) error {
	switch value := n.Text(); {
	case t == reflect.TypeFor[time.Duration]():
		if d, err := time.ParseDuration(value); err != nil || d < 0 || value == "0" {
			return fault(n, `write a number and a unit, as in 15m or 1h30m; "0s" turns it off`, "%s is not a length of time", label)
		}
	case t == reflect.TypeFor[Glob]():
		if _, err := Compile(Glob(value)); err != nil {
			return fault(n, hint.Of(err), "%v", err)
		}
	case t.Kind() == reflect.Int:
		if number, err := strconv.Atoi(value); err != nil || number < 0 || !n.Bare() {
			return fault(n, "write a whole number from 0 up, without quotes", "%s is not a count", label)
		}
	case t.Kind() == reflect.Bool:
		if !n.Bare() || !slices.Contains([]string{"true", "false"}, strings.ToLower(value)) {
			return fault(n, "write one of the two, without quotes", "%s must be true or false", label)
		}
	}
	return nil
}
