package kubeconfig_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
)

func TestMain(m *testing.M) { kubeconfigtest.Main(m) }

func user(body string) string { return "users:\n- name: u\n  user:\n    " + body + "\n" }

func TestRefusalsNameLineAndCauseButNoSecret(t *testing.T) {
	for name, c := range map[string]struct {
		file    string
		line    int
		cause   string
		fixable bool
	}{
		"duplicate user":              {user("token: fake-1") + "- name: u\n  user: {token: fake-2}\n", 5, `duplicate name "u" in users, first used on line 2`, true},
		"duplicate extension":         {user("extensions: [{name: x, extension: fake-1}, {name: x}]"), 4, `duplicate name "x"`, false},
		"bare keyword":                {"kind: Config\ncurrent-context: off\n", 2, "current-context off has no quotes", true},
		"bare octal":                  {"contexts:\n- name: 0123\n", 2, "reads it as a number", true},
		"bare infinity":               {"contexts:\n- name: .inf\n", 2, "reads it as a number", true},
		"bare password":               {user("password: 90210"), 4, "the value of password has no quotes", true},
		"bare argument":               {user("exec: {args: [--pin, 90210]}"), 4, "an item of args", true},
		"bad base64":                  {user("client-key-data: fake-1"), 4, "not valid base64", false},
		"quoted boolean":              {"clusters:\n- cluster:\n    insecure-skip-tls-verify: \"true\"\n", 3, "true or false", false},
		"mapping for a list":          {"users:\n  u: {token: fake-1}\n", 2, "must be a list", false},
		"list for text":               {user("token: [fake-1]"), 4, "must be text", false},
		"tab":                         {user("token: fake-1") + "\tx: y\n", 5, "a tab (U+0009) in the indentation", false},
		"no-break space":              {user("token: fake-1") + "\u00a0\u00a0\u00a0\u00a0as: y\n  x: y\n", 5, "a no-break space (U+00A0)", false},
		"no-break space after a dash": {"contexts:\n  -\u00a0name: a\n", 2, "a no-break space (U+00A0)", false},
		"smart quotes":                {"kind: \u201cConfig\u201d\n", 1, "a smart quote (U+201C)", false},
		"fence":                       {"Here:\n```yaml\nkind: Config\n```\n", 2, "a Markdown fence", false},
		"reserved character":          {user("token: '@'\n    password: @fake-1"), 5, "starts with '@'", false},
		"open quote":                  {user(`token: "fake-1`), 4, "not valid YAML", false},
		"star password":               {user("password: *fake-1"), 4, "an alias names no anchor", false},
		"control character":           {user("token: fake-\x01"), 4, "a control character (U+0001)", false},
		"Latin-1":                     {"kind: Config\n# caf\xe9\n", 2, "not UTF-8 (0xE9)", false},
		"conflict marker":             {user("token: fake-1") + "<<<<<<< HEAD\nkind: Config\n", 5, "merge conflict", false},
		"another kind":                {"apiVersion: v1\nkind: Secret\n", 2, "not a kubeconfig", false},
		"a bare token":                {"fake-1\n", 1, "must hold keys and values", false},
		"windows line ends":           {"kind: Config\r\n\r\ncurrent-context: 1\r\n", 3, "no quotes", true},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := kubeconfig.Load("config", []byte(c.file))
			refusal, ok := errors.AsType[*kubeconfig.Unreadable](err)
			if !ok || refusal.Line != c.line || !strings.Contains(refusal.Cause, c.cause) || refusal.Fixable() != c.fixable {
				t.Fatalf("got %v, want line %d: %s", err, c.line, c.cause)
			}
			if said := err.Error() + hint.Of(err); strings.Contains(said, kubeconfigtest.Secret) || strings.Contains(said, "90210") {
				t.Errorf("a secret is in: %s", said)
			}
			if _, notes := kubeconfig.Mend([]byte(c.file)); (len(notes) > 0) != c.fixable {
				t.Errorf("Mend did %q", notes)
			}
		})
	}
}

func TestRunawayFilesAreRefused(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	merges := "a0: &a0 {k: v}\n"
	for i := 1; i < 40; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	wide := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 90) + "]\n"
	for name, c := range map[string]struct{ file, cause string }{
		"doubling aliases": {laughs, "without bound"},
		"doubling merges":  {merges, "without bound"},
		"a large alias":    {wide, "without bound"},
		"a loop":           {"a: &a [*a]\n", "without bound"},
		"deep nesting":     {"a: " + strings.Repeat("[", 100_000), "depth"},
		"too large":        {strings.Repeat("#", kubeconfig.MaxSize+1), "larger than 64 MiB"},
	} {
		if _, err := kubeconfig.Load("config", []byte(c.file)); hint.Of(err) == "" || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessStreamIsCutOff(t *testing.T) {
	if _, err := kubeconfig.ReadAll(endless{}, "-"); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v", err)
	}
	if data, err := kubeconfig.ReadAll(io.LimitReader(endless{}, 5), "-"); err != nil || len(data) != 5 {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestIgnoredContentIsFoundAndCutIntoParts(t *testing.T) {
	one := kubeconfigtest.Single("a", "https://a.invalid", "fake-a")
	for name, c := range map[string]struct {
		file        string
		line, parts int
	}{
		"an ordinary file":       {one, 0, 1},
		"markers and comments":   {"---\n" + one + "...\n# end\n---\n", 0, 1},
		"a repeated scalar":      {one + "current-context: a\n", 0, 1},
		"a marker inside a text": {one + "note: |\n  ---\n  text\n", 0, 1},
		"cat":                    {one + one + one, 2, 3},
		"documents":              {one + "---\n" + one + "...\n---\n" + one, 17, 3},
		"a second list":          {one + "users: []\n", 13, 2},
	} {
		doc, _ := kubeconfig.Inspect([]byte(c.file))
		if line, _ := kubeconfig.Ignored(doc); line != c.line || len(kubeconfig.Parts([]byte(c.file))) != c.parts {
			t.Errorf("%s: line %d and parts %q", name, line, kubeconfig.Parts([]byte(c.file)))
		}
	}
}

func TestOnlySwitchedAndOutline(t *testing.T) {
	for _, sample := range []string{"canonical.yaml", "hand-edited.yaml", "json.json", "json-compact.json"} {
		before := string(kubeconfigtest.Read(t, sample))
		for old, switched := range map[string]bool{"shop": true, "fake-alpha": false, "15292": false, "beta-user": false} {
			a, b := []byte(before), []byte(strings.Replace(before, old, "other", 1))
			if kubeconfig.OnlySwitched(a, b) != switched || (kubeconfig.Outline(a) == kubeconfig.Outline(b)) != switched {
				t.Errorf("%s with %s replaced: want only switched to be %t", sample, old, switched)
			}
		}
	}
}

func TestPathsCountsAFileOnce(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	if err := errors.Join(os.Symlink("missing", path("link")), os.Symlink("loop", path("loop"))); err != nil {
		t.Skipf("this test needs symbolic links: %v", err)
	}
	list := strings.Join([]string{path("link"), "", path("missing"), path("loop"), dir + "/./link"}, string(os.PathListSeparator))
	if got := kubeconfig.Paths(list); !slices.Equal(got, []string{path("link"), path("loop")}) {
		t.Errorf("got %q", got)
	}
}

// FuzzLoad holds loading, mending and redaction against clientcmd.
func FuzzLoad(f *testing.F) {
	for _, s := range kubeconfigtest.Samples(f) {
		f.Add(s.Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := kubeconfig.Load("config", data)
		if err != nil && hint.Of(err) == "" {
			t.Fatalf("no remedy for %v", err)
		}
		if err == nil || !strings.Contains(err.Error(), "without bound") {
			if _, theirs := clientcmd.Load(data); (theirs == nil) != (err == nil) {
				t.Fatalf("kcm says %v and clientcmd %v", err, theirs)
			}
		}
		if mended, notes := kubeconfig.Mend(data); len(notes) > 0 {
			kubeconfigtest.Load(t, mended)
		} else if !slices.Equal(mended, data) {
			t.Fatalf("changed without a note: %q", mended)
		}
		if err != nil {
			return
		}
		// A value can be told from the text around it only if it stands there once.
		shown, _ := kubeconfig.Redact(data, nil)
		for _, u := range config.AuthInfos {
			if len(u.Token) >= 10 && !strings.Contains("REDACTED-NEW", u.Token) && strings.Count(string(data), u.Token) == 1 &&
				!strings.Contains(string(data), "*") && strings.Contains(shown, u.Token) {
				t.Fatalf("the token %q is in\n%s", u.Token, shown)
			}
		}
	})
}
