package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func init() {
	list := Option{Type: reflect.TypeFor[[]string](), Providers: []string{"eks"}, Usages: []string{"a list"}}
	timeout := Option{Type: reflect.TypeFor[time.Duration](), Providers: []string{"plugin"}, Usages: []string{"a limit"}}
	KnownOptions = func() map[string]Option {
		return map[string]Option{"regions": list, "accounts": list, "timeout": timeout}
	}
}

func options(t *testing.T, values map[string]any) Options {
	t.Helper()
	o := Options{}
	for key, value := range values {
		if err := o.Set(key, value); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func same(t *testing.T, a, b Source) bool {
	t.Helper()
	x, errA := a.asJSON()
	y, errB := b.asJSON()
	if errA != nil || errB != nil {
		t.Fatal(errA, errB)
	}
	return reflect.DeepEqual(x, y)
}

// layers makes these texts the settings files, and returns their paths.
func layers(t *testing.T, texts ...string) (*testenv.Env, []string) {
	t.Helper()
	env := testenv.New(t)
	var paths []string
	for i, text := range texts {
		paths = append(paths, env.Write(t, fmt.Sprint(i, ".yaml"), text))
	}
	env.Set("KCM_CONFIG", strings.Join(paths, string(os.PathListSeparator)))
	env.Apply(t)
	return env, paths
}

func load(t *testing.T) *Settings {
	t.Helper()
	s, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheLastLayerWinsKeyByKey(t *testing.T) {
	layers(t,
		"revisionHistoryLimit: 5\nprotected: {names: [prod], tags: {env: prod*}, timeLimit: 5m}\nsources: {work: {provider: eks, regions: [a, b], accounts: [007], prune: true}}\n",
		"protected: {names: [live/*], tags: {tier: '0'}}\nsources: {work: {regions: [c], prune: false}, lab: {provider: kind}}\n",
		"protected:\nsources:\n")
	s := load(t)
	work := Source{Provider: "eks", Options: options(t, map[string]any{"regions": []string{"c"}, "accounts": []string{"007"}})}
	if *s.RevisionHistoryLimit != 5 || s.Protected.TimeLimit != 5*time.Minute || !same(t, s.Sources["work"], work) || s.Sources["lab"].Provider != "kind" {
		t.Errorf("got %+v", s)
	}
	for _, c := range []struct {
		name, key, value string
		want             bool
	}{{"live/a:b", "", "", true}, {"prod", "", "", false}, {"x", "env", "production", true}, {"x", "tier", "0", true}, {"x", "env", "dev", false}} {
		if level := levelOf(t, s.Protected, merge.Context{Name: c.name, Tags: map[string]string{c.key: c.value}}); (level != "") != c.want {
			t.Errorf("%+v is wrong", c)
		}
	}
}

func TestBadSettingsNameLineCauseAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"\nprotcted: {}":                 `line 2: unknown key "protcted" / the nearest is "protected"`,
		"protected: {names: prod}":       "line 1: names must be a list / put its items in brackets",
		"protected: {names: ['[']}":      `line 1: "[" is not a valid pattern`,
		"protected: {timeLimit: 30}":     "line 1: timeLimit is not a length of time / write a number and a unit",
		"revisionHistoryLimit: -1":       "line 1: revisionHistoryLimit is not a count / write a whole number",
		"sources: {a: {prune: maybe}}":   "line 1: prune must be true or false",
		"sources: {a: {regions: b}}":     "line 1: regions must be a list",
		"sources: [a]":                   "line 1: sources must hold keys and values",
		"version: 2\nnew: key":           "newer kcm: its version is 2 / upgrade kcm",
		"version: 1\n---\nprotected: {}": "a second YAML document starts here",
		"protected: {}\nprotected: {}":   "line 2",
		"a: [":                           "correct the YAML",
	} {
		layers(t, text)
		if _, err := Load(); err == nil || !strings.Contains(err.Error()+" / "+hint.Of(err), want) {
			t.Errorf("%q: got %v / %s", text, err, hint.Of(err))
		}
	}
}

func TestOnlyTheLastLayerMayBeMissing(t *testing.T) {
	_, paths := layers(t, "", "")
	for i, wantError := range []bool{false, true} {
		if err := os.Remove(paths[1-i]); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(); (err != nil) != wantError {
			t.Errorf("without %s: got %v", paths[1-i], err)
		}
	}
}

func TestSavingChangesOnlyWhatDiffers(t *testing.T) {
	const before = "# top\nsources:\n    work: # ours\n        provider: eks\n        regions: [a] # near\n        prune: true\n\n# end\n"
	env, paths := layers(t, before)
	if err := SaveSource(t.Context(), "work", Source{Provider: "eks", Options: options(t, map[string]any{"regions": []string{"a"}}), Namespace: "123"}); err != nil {
		t.Fatal(err)
	}
	if got := env.Read(t, paths[0]); got != strings.Replace(before, "prune: true", `namespace: "123"`, 1) {
		t.Errorf("got:\n%s", got)
	}
}

func TestSavesAtOnceAllLand(t *testing.T) {
	layers(t)
	want := Source{Provider: "eks", Tags: map[string]Glob{"on": "*"}}
	want.Options = options(t, map[string]any{"accounts": []string{"012345670123"}, "timeout": time.Minute})
	var all sync.WaitGroup
	for i := range 10 {
		all.Go(func() {
			if err := SaveSource(t.Context(), fmt.Sprint(i), want); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if s := load(t); len(s.Sources) != 10 || !same(t, s.Sources["7"], want) {
		t.Errorf("got %+v", s.Sources)
	}
}

type schemaNode struct {
	Type                 string
	Properties           map[string]schemaNode
	Items                *schemaNode
	AdditionalProperties json.RawMessage
}

func TestTheSchemaDescribesEveryKey(t *testing.T) {
	var compare func(path string, raw schemaNode, want reflect.Type)
	compare = func(path string, n schemaNode, want reflect.Type) {
		if want.Kind() == reflect.Pointer {
			want = want.Elem()
		}
		kind := map[reflect.Kind]string{
			reflect.Struct: "object", reflect.Map: "object", reflect.Slice: "array", reflect.Bool: "boolean",
			reflect.Int: "integer", reflect.Int64: "string", reflect.String: "string",
		}[want.Kind()]
		if n.Type != kind {
			t.Fatalf("%s is %q, want %q", path, n.Type, kind)
		}
		switch want.Kind() {
		case reflect.Slice:
			compare(path+"[]", *n.Items, want.Elem())
		case reflect.Map:
			var values schemaNode
			if err := json.Unmarshal(n.AdditionalProperties, &values); err != nil {
				t.Fatal(path, err)
			}
			compare(path+".*", values, want.Elem())
		case reflect.Struct:
			fields := Keys(want)
			if got := slices.Sorted(maps.Keys(n.Properties)); !slices.Equal(got, slices.Sorted(maps.Keys(fields))) || string(n.AdditionalProperties) != "false" {
				t.Fatalf("%s has the keys %q", path, got)
			}
			for key, field := range fields {
				compare(path+"."+key, n.Properties[key], field.Type)
			}
		}
	}
	var root schemaNode
	data, err := schema()
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	compare("settings", root, reflect.TypeFor[Settings]())
}
