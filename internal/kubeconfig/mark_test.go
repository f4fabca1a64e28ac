package kubeconfig_test

import (
	"reflect"
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"kcm/internal/kubeconfig"
)

func readMark(raw string) *kubeconfig.Mark {
	return kubeconfig.ReadMark(map[string]runtime.Object{kubeconfig.MarkName: &runtime.Unknown{Raw: []byte(raw)}})
}

func TestAMarkOfAnyTextIsOneWordThatReadsBack(t *testing.T) {
	oneWord := regexp.MustCompile(`^\{"v2":"[!-~]+"\}$`)
	word := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(`;,=%/ +"2F3D`))))
	pairs := rapid.MapOfN(word, word, 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		mark := kubeconfig.Mark{
			Version: 2, ID: "id" + word.Draw(t, "id"), Identity: word.Draw(t, "identity"),
			Provider: "eks", Scope: word.Draw(t, "scope"), Also: []string{"file " + word.Draw(t, "also")},
			Facts: pairs.Draw(t, "facts"), Tags: pairs.Draw(t, "tags"), Hashes: pairs.Draw(t, "hashes"),
			Cluster: kubeconfig.Claim{Name: "h1", Hashes: pairs.Draw(t, "cluster")},
			User:    kubeconfig.Claim{Name: "h2", Hashes: pairs.Draw(t, "user")},
		}
		var extensions map[string]runtime.Object
		mark.Write(&extensions)
		raw := extensions[kubeconfig.MarkName].(*runtime.Unknown).Raw
		if got := kubeconfig.ReadMark(extensions); !reflect.DeepEqual(got, &mark) || !oneWord.Match(raw) {
			t.Fatalf("%s was read as %+v", raw, got)
		}
	})
}

func TestVersion1IsReadWhole(t *testing.T) {
	got := readMark(`{"also":["file /a b"],"facts":["region=eu"],"hashes":{"namespace":"h1"},"id":"id","identity":"me",
		"provider":"eks","scope":"a b","tags":["a%3Db%253D=c=d","on="],"version":1}`)
	want := &kubeconfig.Mark{
		Version: 1, ID: "id", Identity: "me", Provider: "eks", Scope: "a b", Also: []string{"file /a b"},
		Facts: kubeconfig.Pairs{"region": "eu"}, Tags: kubeconfig.Pairs{"a=b%3D": "c=d", "on": ""}, Hashes: map[string]string{"namespace": "h1"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestStrangeMarksAreNotKcms(t *testing.T) {
	for _, raw := range []string{
		"", `"text"`, `{"version":1}`, `{"version":2,"id":"id"}`, `{"version":1,"id":7}`, `{"v3":"id;;;;;;;;;"}`, `{"v2":7}`,
		`{"v2":"id;;;"}`, `{"v2":";;;;;;;;;"}`, `{"v2":"id%;;;;;;;;;"}`, `{"v2":"id;;;fact;;;;;;"}`,
	} {
		if got := readMark(raw); got != nil {
			t.Errorf("%s was read as %+v", raw, got)
		}
	}
}
