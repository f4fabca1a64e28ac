package kubeconfig

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	v1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"kcm/internal/kubeconfig/yamledit"
	"kcm/internal/text/hint"
)

// A Problem is one reason why kubectl refuses a file.
type Problem struct {
	Line          int
	Cause, Remedy string
	// Duplicate marks a name that is repeated in one of the three lists.
	Duplicate bool
	// Quote, if set, mends the problem in the document that Inspect returned.
	Quote func()
}

// Fixable reports whether a repair can mend the problem.
func (p Problem) Fixable() bool { return p.Duplicate || p.Quote != nil }

// Inspect finds the reasons why kubectl would refuse data. The document is nil
// if data is not YAML.
func Inspect(data []byte) (*yamledit.Doc, []Problem) {
	doc, err := yamledit.Parse(data)
	if err != nil {
		return nil, []Problem{syntaxProblem(err)}
	}
	var in inspector
	root := doc.Root()
	in.check(root, reflect.TypeFor[v1.Config](), "the file", place{edit: func(yamledit.Kind) *yamledit.Node { return doc.Edit() }})
	for key, want := range map[string]string{"apiVersion": "v1", "kind": "Config"} {
		if n := root.Get(key); n.Text() != "" && !n.Null() && n.Text() != want {
			in.add(n, key+" is not "+want+", so this is not a kubeconfig", "check that it is the file you meant")
		}
	}
	slices.SortStableFunc(in.problems, func(a, b Problem) int { return a.Line - b.Line })
	if len(in.problems) > 0 {
		// One pasted character can be behind all the others.
		if p, ok := Pasted(root); ok {
			return doc, append([]Problem{p}, in.problems...)
		}
	}
	return doc, in.problems
}

func syntaxProblem(err error) Problem {
	if syntax, ok := errors.AsType[*yamledit.SyntaxError](err); ok {
		return Problem{Line: syntax.Line, Cause: syntax.Cause, Remedy: syntax.Remedy}
	}
	if errors.Is(err, yamledit.ErrRunaway) {
		return Problem{Cause: err.Error(), Remedy: "write the values out in place of the aliases"}
	}
	return Problem{Cause: err.Error(), Remedy: cmp.Or(hint.Of(err), "save the file as UTF-8")}
}

// A place opens a node for changing, and is called only if a change is wanted.
type place struct {
	edit func(yamledit.Kind) *yamledit.Node
	set  func(*yamledit.Node)
}

func (p place) key(key string) place {
	return place{
		edit: func(kind yamledit.Kind) *yamledit.Node { return p.edit(yamledit.Mapping).Edit(key, kind) },
		set:  func(v *yamledit.Node) { p.edit(yamledit.Mapping).Set(key, v) },
	}
}

func (p place) index(i int) place {
	return place{
		edit: func(kind yamledit.Kind) *yamledit.Node { return p.edit(yamledit.Sequence).Place(i).Edit(kind) },
		set:  func(v *yamledit.Node) { p.edit(yamledit.Sequence).Place(i).Set(v) },
	}
}

// An inspector holds a document against the types that clientcmd decodes into.
type inspector struct{ problems []Problem }

func (in *inspector) add(n *yamledit.Node, cause, remedy string) *Problem {
	// Reporting every one of so many would take all the memory.
	const most = 50_000
	if len(in.problems) >= most {
		in.problems[most-1] = Problem{Line: n.Line(), Cause: "there are too many faults to list", Remedy: "check that it is the file you meant"}
		return new(Problem)
	}
	in.problems = append(in.problems, Problem{Line: n.Line(), Cause: cause, Remedy: remedy})
	return &in.problems[len(in.problems)-1]
}

func (in *inspector) check(n *yamledit.Node, t reflect.Type, label string, at place) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	binary := t == reflect.TypeFor[[]byte]()
	switch kind := t.Kind(); {
	case n.Null() || t == reflect.TypeFor[runtime.RawExtension]():
	case kind == reflect.String || binary:
		in.checkText(n, label, binary, at)
	case kind == reflect.Bool:
		if bareType(n) != "true or false" {
			in.add(n, label+" must be true or false", "write one of the two, without quotes")
		}
	case kind == reflect.Slice && !n.Is(yamledit.Sequence):
		in.add(n, label+" must be a list", `start each item with "- "`)
	case kind == reflect.Slice:
		for i, element := range n.Elements() {
			in.check(element, t.Elem(), "an item of "+label, at.index(i))
		}
		if name := t.Elem().Name(); strings.HasPrefix(name, "Named") {
			in.checkNames(n, label, name != "NamedExtension")
		}
	case !n.Is(yamledit.Mapping):
		in.add(n, label+" must hold keys and values", "check that it is the file you meant, and its indentation")
	case kind == reflect.Map:
		for key, value := range n.Pairs() {
			in.check(value, t.Elem(), "a value of "+label, at.key(key.Text()))
		}
	default:
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			in.check(n.Get(key), field.Type, key, at.key(key))
		}
	}
}

func (in *inspector) checkText(n *yamledit.Node, label string, binary bool, at place) {
	if !n.Is(yamledit.Scalar) {
		in.add(n, label+" must be text", "check its indentation, or put it in quotes")
		return
	}
	if reading := bareType(n); reading != "" {
		what := "the value of " + label
		if slices.Contains([]string{"name", "namespace", "cluster", "user", "current-context"}, label) {
			what = label + " " + n.Text()
		}
		text := n.Text()
		in.add(n, fmt.Sprintf("%s has no quotes, so kubectl reads it as %s", what, reading), "put it in quotes").Quote = func() {
			at.set(yamledit.String(text))
		}
	} else if binary {
		if _, err := base64.StdEncoding.DecodeString(n.Text()); err != nil {
			in.add(n, label+" is not valid base64", "paste the value again, whole and on one line")
		}
	}
}

// bareType says what YAML 1.1 makes of an unquoted scalar, or "" for a string.
func bareType(n *yamledit.Node) string {
	text := n.Text()
	if !n.Bare() || text == "" || strings.ContainsAny(text, " \n") || strings.HasPrefix(text, "--") {
		return ""
	}
	// What is longer than "false" can only be a number.
	if len(text) > len("false") && !strings.Contains("+-.0123456789", text[:1]) {
		return ""
	}
	decoded, err := yaml.YAMLToJSON([]byte(text))
	switch {
	case err != nil && strings.Contains(text, "."): // .inf and .nan
		return "a number"
	case err != nil || strings.Contains(`"[{n`, string(decoded[:1])):
		return ""
	case decoded[0] == 't' || decoded[0] == 'f':
		return "true or false"
	}
	return "a number"
}

func (in *inspector) checkNames(list *yamledit.Node, label string, topLevel bool) {
	first := map[string]int{}
	for _, entry := range list.Elements() {
		name, at := Name(entry), entry.Get("name")
		if at == nil {
			at = entry
		}
		if line, seen := first[name]; seen {
			cause := fmt.Sprintf("duplicate name %q in %s, first used on line %d", name, label, line)
			in.add(at, cause, "rename or remove one of the two").Duplicate = topLevel
		} else {
			first[name] = at.Line()
		}
	}
}

// Name returns the name of a list entry as kubectl reads it.
func Name(entry *yamledit.Node) string {
	if name := entry.Get("name"); !name.Null() {
		return name.Text()
	}
	return ""
}
