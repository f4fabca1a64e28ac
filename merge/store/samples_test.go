package store_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

func eachSample(t *testing.T, include func(kubeconfigtest.Sample) bool, test func(*testing.T, kubeconfigtest.Sample, fixture)) {
	for _, s := range kubeconfigtest.Samples(t) {
		if include(s) {
			t.Run(s.Name, func(t *testing.T) { test(t, s, newFixture(t, string(s.Data))) })
		}
	}
}

func readable(s kubeconfigtest.Sample) bool { return s.Readable }

func (f fixture) names() (names []string, current string) {
	f.t.Helper()
	contexts, err := f.Contexts()
	must(f.t, err)
	for _, c := range contexts {
		if names = append(names, c.Name); c.Current {
			current = c.Name
		}
	}
	return names, current
}

func TestSamplesReadAsExpected(t *testing.T) {
	eachSample(t, readable, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		for _, cache := range []string{"cold", "warm"} {
			names, current := f.names()
			if !slices.Equal(names, s.Contexts) || current != s.Current && slices.Contains(names, s.Current) {
				t.Errorf("%s: got %q with %q current", cache, names, current)
			}
		}
	})
}

func TestRealKubectlAgreesAboutSamples(t *testing.T) {
	testenv.Long(t, "runs kubectl hundreds of times")
	kubectl, env := testenv.Need(t, "kubectl"), testenv.New(t)
	view := func(t *testing.T, path string) (names []string, current string, ok bool) {
		// The kubectl of Google's SDK asks the server for its version, whatever the command.
		r := env.Run(kubectl, "--kubeconfig", path, "--server", env.AWS.URL, "config", "view", "-o", "json")
		if r.Code != 0 {
			return nil, "", false
		}
		var config struct {
			Current  string `json:"current-context"`
			Contexts []struct{ Name string }
		}
		must(t, json.Unmarshal([]byte(r.Stdout), &config))
		for _, c := range config.Contexts {
			names = append(names, c.Name)
		}
		return names, config.Current, true
	}
	eachSample(t, func(kubeconfigtest.Sample) bool { return true }, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		if names, current, ok := view(t, f.path); ok != s.Readable || current != s.Current || !slices.Equal(names, s.Contexts) {
			t.Fatalf("kubectl reads it: %t, as %q with %q current", ok, names, current)
		}
		if !s.Readable {
			return
		}
		f.sync(batch("no"))
		f.use("no")
		if names, current, _ := view(t, f.path); current != "no" || !slices.Equal(names, slices.Sorted(slices.Values(append(s.Contexts, "no")))) {
			t.Errorf("after a sync and a switch kubectl reads %q with %q current", names, current)
		}
	})
}

func decoded(content string) string { return string(decode.Text([]byte(content))) }

// swapLast replaces the last match's second group: of two equal keys, that is the one that counts.
func swapLast(t *testing.T, text, pattern, with string) string {
	text, later, _ := strings.Cut(text, "\n---\napiVersion")
	matches := regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1)
	if len(matches) == 0 {
		t.Fatalf("%s is not in\n%s", pattern, text)
	}
	if later != "" {
		later = "\n---\napiVersion" + later
	}
	m := matches[len(matches)-1]
	return text[:m[4]] + with + text[m[5]:] + later
}

// other returns a context of the sample that is not the current one.
func other(s kubeconfigtest.Sample) string {
	for _, name := range []string{"beta", "delta"} {
		if slices.Contains(s.Contexts, name) {
			return name
		}
	}
	return ""
}

func hasOther(s kubeconfigtest.Sample) bool { return other(s) != "" }

func TestASwitchChangesOneValueOfASample(t *testing.T) {
	eachSample(t, hasOther, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		want := decoded(string(s.Data))
		switch s.Name {
		case "no-current-context.yaml":
			want = strings.Replace(want, "kind:", "current-context: beta\nkind:", 1)
		case "anchors-current.yaml":
			want = strings.NewReplacer("&home alpha", "beta", "*home", "alpha").Replace(want)
		default:
			want = swapLast(t, want, `(current-context["']?: ?["']?)(\w+)`, other(s))
		}
		if f.use(other(s)); decoded(f.read()) != want || f.read()[:2] != string(s.Data[:2]) {
			t.Errorf("got\n%s\nwant\n%s", f.read(), want)
		}
	})
}

func TestARenameChangesOneValueOfASample(t *testing.T) {
	eachSample(t, hasOther, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		want := swapLast(t, decoded(string(s.Data)), `(name["']?: ?["']?)(`+other(s)+`)(?:[^-]|$)`, "renamed")
		if got := decoded(f.update("", func(p *merge.Plan) error { return p.Rename(other(s), "renamed") })); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

// onlyAdds reports whether every byte of before is still in after, in order.
func onlyAdds(before, after string) bool {
	for i := 0; i < len(after) && before != ""; i++ {
		if after[i] == before[0] {
			before = before[1:]
		}
	}
	return before == ""
}

func TestAddingToASampleAndRemovingGivesItsBytesBack(t *testing.T) {
	eachSample(t, func(s kubeconfigtest.Sample) bool { return len(s.Contexts) > 0 }, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		synced := f.sync(batch("one", "two"))
		if f.sync(batch("one", "two")) != synced || !onlyAdds(string(s.Data), synced) {
			t.Fatalf("after the sync:\n%s", f.read())
		}
		f.sync(batch())
		f.want(string(s.Data))

		if added := f.add("three"); !onlyAdds(string(s.Data), added) || f.config().AuthInfos["three"].Token != "fake-three" {
			t.Fatalf("after the import:\n%s", added)
		}
		f.update("", func(p *merge.Plan) error { return p.Remove("three") })
		f.want(string(s.Data))
	})
}

func TestRemovingFromASampleKeepsTheOtherContext(t *testing.T) {
	eachSample(t, hasOther, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		want := f.config()
		gone := want.Contexts[other(s)]
		delete(want.Contexts, other(s))
		delete(want.Clusters, gone.Cluster)
		if gone.AuthInfo != "alpha-user" {
			delete(want.AuthInfos, gone.AuthInfo)
		}
		after := f.update("", func(p *merge.Plan) error { return p.Remove(other(s)) })
		if kubeconfigtest.Write(t, f.config()) != kubeconfigtest.Write(t, want) || !onlyAdds(after, string(s.Data)) {
			t.Errorf("got\n%s", after)
		}
	})
}

func TestUndoGivesEverySampleBack(t *testing.T) {
	eachSample(t, readable, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		if f.sync(batch("one", "two")); len(f.config().Contexts) != len(s.Contexts)+2 {
			t.Fatalf("after the sync:\n%s", f.read())
		}
		f.undo(store.UndoOptions{})
		f.want(string(s.Data))
	})
}

func TestARefusedSampleGetsLineAndCauseAndNoWrite(t *testing.T) {
	eachSample(t, func(s kubeconfigtest.Sample) bool { return !s.Readable }, func(t *testing.T, s kubeconfigtest.Sample, f fixture) {
		_, errList := f.Contexts()
		_, errUse := f.Use(t.Context(), "alpha")
		_, errAdd := f.Update(t.Context(), store.Options{}, adding("new"))
		for _, err := range []error{errList, errUse, errAdd} {
			if hint.Of(err) == "" || !regexp.MustCompile(`config: line \d+: \w`).MatchString(err.Error()) || strings.Contains(err.Error(), kubeconfigtest.Secret) {
				t.Errorf("got %v", err)
			}
		}
		f.want(string(s.Data))
		f.wantTidy()
	})
}
