package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"kcm/internal/guard/policy"
	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// Keys returns a struct's fields by their keys in the file. The keys of an
// inline struct count as its own, and their Index leads to them from t.
// So do the providers' keys in [Options].
func Keys(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if field.Type == reflect.TypeFor[Options]() {
			for key, option := range KnownOptions() {
				fields[key] = reflect.StructField{Type: option.Type, Index: field.Index}
			}
		} else if slices.Contains(strings.Split(options, ","), "inline") {
			for key, inner := range Keys(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields[key] = inner
			}
		} else if key != "" && key != "-" {
			fields[key] = field
		}
	}
	return fields
}

func fault(n *yamledit.Node, remedy, format string, args ...any) error {
	return hint.With(fmt.Errorf("line %d: %s", n.Line(), fmt.Sprintf(format, args...)), "%s", remedy)
}

// checkPath refuses a path that would read as missing or empty although someone
// meant it to hold settings.
func checkPath(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		err := fmt.Errorf("%s is a pipe, and the settings are read more than once", path)
		return hint.With(err, "name a file in KCM_CONFIG")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if strings.HasPrefix(filepath.ToSlash(path), "~/") {
		err := fmt.Errorf("%s does not exist: the shell did not expand the ~", path)
		return hint.With(err, "write $HOME in KCM_CONFIG in place of ~")
	}
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(at); err == nil {
			break
		}
		if target, err := os.Readlink(at); err == nil {
			err := fmt.Errorf("cannot read the settings: %s is a link to %s, which does not exist", at, target)
			return hint.With(err, "put back what it leads to, or remove the link")
		}
	}
	return nil
}

// checkDocument refuses a file of which any part would be passed over.
func checkDocument(doc *yamledit.Doc) error {
	declared := doc.Root().Get("version")
	if number, _ := strconv.Atoi(declared.Text()); number > version {
		return fault(declared, "upgrade kcm", "this file is for a newer kcm: its version is %d", number)
	}
	if line, _ := kubeconfig.LaterDocuments(doc); line > 0 {
		err := fmt.Errorf("line %d: a second YAML document starts here", line)
		return hint.With(err, "put its keys in the first, or in a file of their own in KCM_CONFIG")
	}
	return check(doc.Root(), reflect.TypeFor[Settings](), "the file")
}

// firstFault cuts the YAML library's list of faults, such as repeated keys, to one line.
func firstFault(err error) error {
	if list, ok := errors.AsType[*yaml.TypeError](err); ok && len(list.Errors) > 0 {
		return errors.New(list.Errors[0])
	}
	return err
}

// checkPasted refuses a pattern or a key that looks right and could never match.
func checkPasted(n *yamledit.Node) error {
	if !n.Bare() {
		return nil
	}
	for _, r := range n.Text() {
		if name := text.Lookalike(r); name != "" {
			return fault(n, "type it again, or put it in plain quotes if it is meant", "%q holds %s", n.Text(), name)
		}
	}
	return nil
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
			if t.Key() == reflect.TypeFor[Variable]() {
				if err := checkVariable(key); err != nil {
					return err
				}
			}
			if err := checkPasted(key); err != nil {
				return err
			}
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
		return checkPasted(n)
	case t == reflect.TypeFor[Color]():
		return checkColor(n)
	case t == reflect.TypeFor[policy.Level]():
		if err := policy.Level(value).Check(); err != nil {
			return fault(n, hint.Of(err), "%v", err)
		}
	case t == reflect.TypeFor[Selector]():
		if _, err := Selector(value).Parse(); err != nil {
			return fault(n, hint.Of(err), "%v", err)
		}
	case t == reflect.TypeFor[Hop]():
		return checkHop(n)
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
