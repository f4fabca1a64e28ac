package change

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func object(t *testing.T, text string) Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Decode(data)
}

func TestDiff(t *testing.T) {
	secrets := Ref{Resource: "secrets"}
	for _, c := range []struct {
		name                string
		ref                 Ref
		before, after, want string
	}{
		{
			"an item of a list has its name", Ref{},
			"{spec: {containers: [{image: a, name: one}, {env: [], image: b, name: two}], other: 1}}",
			"{spec: {containers: [{image: a, name: one}, {env: [], image: c, name: two}], other: 1}}",
			"  spec:\n    containers:\n    - name: two\n-     image: b\n+     image: c",
		},
		{
			"the server's bookkeeping is left out", Ref{},
			"{metadata: {resourceVersion: '1', generation: 1}, status: {a: 1}}",
			"{metadata: {resourceVersion: '2', generation: 2, managedFields: [{}], annotations: {" + lastApplied + ": x}}, status: {a: 2}}", "",
		},
		{"a new object has no defaults", Ref{}, "null", "{spec: {dnsPolicy: ClusterFirst, restartPolicy: Never}}", "+ spec:\n+   restartPolicy: Never"},
		{"no replicas are 0", Ref{Subresource: "scale"}, "{spec: {replicas: 6}}", "{spec: {}}", "  spec:\n-   replicas: 6\n+   replicas: 0"},
		{"a large number stays exact", Ref{}, "{a: 9007199254740992}", "{a: 9007199254740993}", "- a: 9007199254740992\n+ a: 9007199254740993"},
		{
			"a Secret has its keys alone", secrets, "{data: {same: a, other: b}}", "{data: {same: a, other: c}, stringData: {k: d}, metadata: {annotations: {copy: e}}}",
			"  data:\n-   other: (hidden)\n+   other: (hidden, new)\n+ metadata:\n+   annotations:\n+     copy: (hidden)\n+ stringData:\n+   k: (hidden)",
		},
		{
			"helm's record is a Secret in any form", Ref{Resource: "configmaps"}, "null", "{metadata: {labels: {owner: helm}}, data: {release: x}}",
			"+ data:\n+   release: (hidden)\n+ metadata:\n+   labels:\n+     owner: helm",
		},
	} {
		if got := strings.Join(Diff(c.ref, object(t, c.before), object(t, c.after)), "\n"); got != c.want {
			t.Errorf("%s: got\n%s", c.name, got)
		}
	}
}

func TestAPreviewSendsNothingButReadsAndDryRuns(t *testing.T) {
	for _, verb := range []string{"create", "update", "patch", "delete", "connect", ""} {
		for _, hasDryRun := range []bool{true, false} {
			api := API(func(_ context.Context, r Request) (Reply, error) {
				if r.Method != http.MethodGet && (!hasDryRun || verb == "delete" || r.Query != "a=b&dryRun=All") {
					t.Errorf("the preview of %q sends %+v", verb, r)
				}
				return Reply{http.StatusOK, []byte(`{"metadata":{"name":"a\u001b[2J"}}`)}, nil
			})
			w := Write{Request{Method: http.MethodPost, Query: "a=b&dryRun="}, Ref{Resource: "pods"}, verb, hasDryRun}
			if p := api.Preview(t.Context(), w); p.Title == "" || strings.Contains(p.Title, "\x1b") {
				t.Errorf("the preview of %q is %q", verb, p.Title)
			}
		}
	}
}
