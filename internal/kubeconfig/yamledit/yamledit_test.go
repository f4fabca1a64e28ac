package yamledit

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func value(t testing.TB, text string) *Node {
	t.Helper()
	n, err := FromJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestEditsLeaveOtherBytesAlone(t *testing.T) {
	set := func(key, v string) func(*Node) { return func(n *Node) { n.Set(key, value(t, v)) } }
	in := func(key string, edit func(*Node)) func(*Node) { return func(n *Node) { edit(n.Edit(key, Mapping)) } }
	del := func(key string) func(*Node) { return func(n *Node) { n.Delete(key) } }
	add := func(v string) func(*Node) { return func(n *Node) { n.Edit("l", Sequence).Append(value(t, v)) } }
	drop := func(i int) func(*Node) { return func(n *Node) { n.Edit("l", Sequence).Places()[i].Remove() } }
	for name, c := range map[string]struct {
		src  string
		edit func(*Node)
		want string
	}{
		"comment":            {"a: x   # why\nb: 1\n", set("a", `"z"`), "a: z   # why\nb: 1\n"},
		"chosen quotes stay": {"a: 'x'\n", set("a", `"it's"`), "a: 'it''s'\n"},
		"needed quotes go":   {"a: \"123\"\n", set("a", `"x"`), "a: x\n"},
		"yaml 1.1 keyword":   {"a: x\n", set("a", `"on"`), "a: \"on\"\n"},
		"no value":           {"a: # c\nb: 1\n", set("a", `"x"`), "a: x # c\nb: 1\n"},
		"block scalar":       {"a: |\n  one\n  two\nb: 1\n", set("a", `"x"`), "a: x\nb: 1\n"},
		"sorted key":         {"a: 1\nc: 3\n", set("b", `2`), "a: 1\nb: 2\nc: 3\n"},
		"repeated key":       {"a: 1\na: 2\n", set("a", `3`), "a: 1\na: 3\n"},
		"empty file":         {"", set("a", `1`), "a: 1\n"},
		"only a comment":     {"# c", set("a", `1`), "# c\na: 1\n"},
		"only a marker":      {"---\n", set("a", `1`), "---\na: 1\n"},
		"crlf":               {"l:\r\n- a\r\n", add(`{"b":[1]}`), "l:\r\n- a\r\n- b:\r\n  - 1\r\n"},
		"no last newline":    {"l:\n  - a", add(`"b"`), "l:\n  - a\n  - b"},
		"empty list":         {"l: [] # c\nz: 1\n", add(`"b"`), "l: # c\n- b\nz: 1\n"},
		"null list":          {"l: null\n", add(`"b"`), "l:\n- b\n"},
		"inner comment":      {"l:\n- a: 1\n  # in\n# out\n", add(`2`), "l:\n- a: 1\n  # in\n- 2\n# out\n"},
		"second document":    {"l:\n- a\n---\nl: []\n", add(`"b"`), "l:\n- a\n- b\n---\nl: []\n"},
		"last element":       {"l:\n# c\n- a\nz: 1\n", drop(0), "l: []\n# c\nz: 1\n"},
		"first line":         {"a: 1\nb: 2\n", del("a"), "b: 2\n"},
		"flow":               {"m: {b: 1, a: 2}\n", in("m", set("c", `"x:y"`)), "m: {b: 1, a: 2, c: \"x:y\"}\n"},
		"flow removal":       {"l: [a, b, c]\n", drop(1), "l: [a, c]\n"},
		"compact json":       {`{"l":[1]}`, add(`{"a":"b"}`), `{"l":[1,{"a":"b"}]}`},
		"indented json":      {"{\n  \"l\": []\n}\n", add(`{"a":"b"}`), "{\n  \"l\": [\n    {\n      \"a\": \"b\"\n    }\n  ]\n}\n"},
		"anchored scalar":    {"a: &x old\nb: *x\n", set("a", `"new"`), "a: new\nb: old\n"},
		"through an alias":   {"a: &x\n  k: 1\nb: *x\n", in("b", set("k", `2`)), "a: &x\n  k: 1\nb:\n  k: 2\n"},
		"under an anchor":    {"a: &x\n  k: 1\nb: *x\n", in("a", set("k", `2`)), "a: &x\n  k: 2\nb:\n  k: 1\n"},
		"override a merge":   {"a: &x {k: 1}\nb:\n  <<: *x\n", in("b", set("k", `2`)), "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"},
		"delete from merge":  {"a: &x {j: 1, k: 1}\nb:\n  <<: *x\n", in("b", del("k")), "a: &x {j: 1, k: 1}\nb:\n  j: 1\n"},
		"explicit key":       {"z: 1 # c\nm:\n  ? a\n  : 1\n", in("m", set("b", `2`)), "z: 1 # c\nm:\n  a: 1\n  b: 2\n"},
		"utf-16":             {"\xff\xfea\x00:\x00 \x00b\x00", set("a", `"c"`), "\xff\xfea\x00:\x00 \x00c\x00"},
	} {
		t.Run(name, func(t *testing.T) {
			d, err := Parse([]byte(c.src))
			if err != nil {
				t.Fatal(err)
			}
			c.edit(d.Edit())
			if got, err := d.Bytes(); err != nil || string(got) != c.want {
				t.Errorf("got %q, %v\nwant %q", got, err, c.want)
			}
		})
	}
}

func TestRunawayDocumentsAreRefused(t *testing.T) {
	for _, src := range []string{
		"a: &a [*a]",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]",
		strings.Repeat("[", 1000) + strings.Repeat("]", 1000),
	} {
		if _, err := Parse([]byte(src)); !errors.Is(err, ErrRunaway) {
			t.Errorf("%.20q: got %v", src, err)
		}
	}
}

// corners are the forms for which the package makes no promise but that the
// caller's check catches them: block scalars, tags, explicit keys, the line
// breaks of Unicode, and a byte order mark inside the text.
var corners = regexp.MustCompile(`[|>!?\x{85}\x{2028}\x{2029}]|(?s:.)\x{feff}`)

// FuzzEdit makes the same edit to the text and to the decoded value, and reads
// the text back with kubectl's YAML library.
func FuzzEdit(f *testing.F) {
	samples, _ := filepath.Glob("../../../testdata/kubeconfigs/*.[jy]*")
	for i, path := range samples {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for op := range byte(4) {
			f.Add(data, []byte{op, byte(i), op, byte(i / 2), 1}[:2+i%4], "yes")
		}
	}
	f.Fuzz(func(t *testing.T, src, route []byte, text string) {
		d, err := Parse(src)
		var want any
		if err != nil || len(route) == 0 || !d.Root().Is(Mapping) || yaml.Unmarshal(src, &want) != nil {
			return
		}
		if same, err := d.Bytes(); err != nil || d.marked == nil && string(same) != string(src) {
			t.Fatalf("no edit gave %q, %v", same, err)
		}
		text = strings.ToValidUTF8(text, "")
		fresh := []any{text, map[string]any{"k": []any{text, true}}}[route[0]/2%2]
		encoded, _ := json.Marshal(fresh)
		want, ok := editBoth(d.Edit(), want, route[1:], route[0]%2 == 0, value(t, string(encoded)), fresh)
		out, err := d.Bytes()
		if !ok || !stringKeys(d.Root()) || corners.Match(d.src) {
			return
		}
		var got any
		if err = errors.Join(err, yaml.Unmarshal(out, &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n%q\nbecame\n%q\nread as %v\nwant %v", err, src, out, got, want)
		}
	})
}

// stringKeys reports whether every key is one that JSON spells the same way.
func stringKeys(n *Node) bool {
	for k, v := range n.Pairs() {
		if !canBePlain(k.Text(), false) || !stringKeys(v) {
			return false
		}
	}
	for _, v := range n.Elements() {
		if !stringKeys(v) {
			return false
		}
	}
	return true
}

// editBoth follows route into n and model, then removes a value or puts one.
func editBoth(n *Node, model any, route []byte, remove bool, fresh *Node, freshModel any) (any, bool) {
	if !stringKeys(n) {
		return nil, false
	}
	step, ok := 0, true
	if len(route) > 0 {
		step, route = int(route[0]), route[1:]
	}
	switch m := model.(type) {
	case map[string]any:
		keys := []string{"added"}
		for k := range n.Pairs() {
			keys = append(keys, k.Text())
		}
		key := keys[step%len(keys)]
		switch child := n.Get(key); {
		case len(route) > 0 && child != nil && !child.Is(Scalar):
			m[key], ok = editBoth(n.Edit(key, child.resolve().kind), m[key], route, remove, fresh, freshModel)
		case remove:
			n.Delete(key)
			delete(m, key)
		default:
			n.Set(key, fresh)
			m[key] = freshModel
		}
		return m, ok
	case []any:
		switch i, places := step%(len(m)+1), n.Places(); {
		case i == len(m):
			n.Append(fresh)
			m = append(m, freshModel)
		case len(route) > 0 && !places[i].Value().Is(Scalar):
			m[i], ok = editBoth(places[i].Edit(places[i].Value().resolve().kind), m[i], route, remove, fresh, freshModel)
		case remove:
			places[i].Remove()
			m = append(m[:i], m[i+1:]...)
		default:
			places[i].Set(fresh)
			m[i] = freshModel
		}
		return m, ok
	}
	return nil, false
}
