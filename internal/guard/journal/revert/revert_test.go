package revert

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
)

func TestAPlanKeepsALaterChangeOrStops(t *testing.T) {
	asJSON := func(text string) []byte {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	const none = "null"
	for _, c := range []struct{ before, after, live, want, conflict string }{
		{"{a: 1, b: 1}", "{a: 2, b: 1}", "{a: 2, b: 3, c: 4}", "{a: 1, b: 3, c: 4}", ""},
		{"{a: 1}", "{a: 2}", "{a: 3}", "", "in a"},
		{"{a: 1}", "{a: 2}", "{b: 1}", "", "in a"},
		{"{b: 1}", "{b: 1, m: {k: 1}}", "{b: 1, m: {k: 1, theirs: 1}}", "{b: 1, m: {theirs: 1}}", ""},
		{"{m: {k: 1}}", "{b: 1}", "{b: 1, m: {theirs: 1}}", "{m: {k: 1, theirs: 1}}", ""},
		{"{l: [{name: a, v: 1}]}", "{l: [{name: a, v: 2}]}", "{l: [{name: b}, {name: a, v: 2}]}", "{l: [{name: b}, {name: a, v: 1}]}", ""},
		{"{l: [1]}", "{l: [1, 2]}", "{l: [1, 2, 3]}", "", "in l"},
		{"{a: 1}", "{a: 2}", none, "", "deleted since"},
		{"{a: 1, metadata: {uid: x}}", "{a: 2, metadata: {uid: x}}", "{a: 2, metadata: {uid: z}}", "", "replaced since"},
		{none, "{a: 1}", "{a: 1, status: {b: 1}}", none, ""},
		{none, "{a: 1}", "{a: 1, b: 1}", "", "in b"},
		{"{a: 1}", none, none, "{a: 1}", ""},
		{"{a: 1}", none, "{a: 2}", "", "made again"},
	} {
		r := Reverter{Restored: func(string) bool { return false }, API: func(context.Context, change.Request) (change.Reply, error) {
			if c.live == none {
				return change.Reply{Code: http.StatusNotFound}, nil
			}
			return change.Reply{Code: http.StatusOK, Body: asJSON(c.live)}, nil
		}}
		plan, err := r.Plan(t.Context(), []journal.Request{{
			Verdict: journal.Approved, Code: http.StatusOK,
			Objects: []journal.Object{{Name: "it", Before: change.Decode(asJSON(c.before)), After: change.Decode(asJSON(c.after))}},
		}})
		stops := len(plan.Steps) == 0 && strings.Contains(strings.Join(plan.Conflicts, ""), c.conflict)
		restores := len(plan.Steps) == 1 && len(plan.Conflicts) == 0 && equal(plan.Steps[0].To, change.Decode(asJSON(c.want)))
		if err != nil || c.conflict != "" && !stops || c.conflict == "" && !restores {
			t.Errorf("%v: got %+v, and %v", c, plan, err)
		}
	}
}

func TestAnObjectThatOneCommandScaledAndDeletedComesBackWhole(t *testing.T) {
	spec := func(content string) change.Object { return change.Decode([]byte(`{"spec":{` + content + `}}`)) }
	r := Reverter{API: func(context.Context, change.Request) (change.Reply, error) {
		return change.Reply{Code: http.StatusNotFound}, nil
	}}
	plan, err := r.Plan(t.Context(), []journal.Request{
		{Ref: change.Ref{Name: "web", Subresource: "scale"}, Code: http.StatusOK, Objects: []journal.Object{{Name: "web", Before: spec(`"replicas":6`), After: spec("")}}},
		{Ref: change.Ref{Name: "web"}, Code: http.StatusOK, Objects: []journal.Object{{Name: "web", Before: spec(`"replicas":0,"a":1`)}}},
	})
	if err != nil || len(plan.Steps) != 1 || !equal(plan.Steps[0].To.At("spec"), spec(`"replicas":6,"a":1`).At("spec")) {
		t.Errorf("got %+v, and %v", plan, err)
	}
}

func TestANewNamespaceIsNotDeletedWithWhatOthersHavePutInIt(t *testing.T) {
	const namespace = `{"metadata":{"name":"shop"}}`
	server := map[string]string{
		"/api/v1/namespaces/shop": namespace, "/apis": "{}",
		"/api/v1":                      `{"resources":[{"name":"pods","namespaced":true,"verbs":["list","delete"]}]}`,
		"/api/v1/namespaces/shop/pods": `{"items":[{"metadata":{"name":"theirs","namespace":"shop"}}]}`,
	}
	r := Reverter{API: func(_ context.Context, call change.Request) (change.Reply, error) {
		return change.Reply{Code: http.StatusOK, Body: []byte(server[call.Path])}, nil
	}}
	plan, err := r.Plan(t.Context(), []journal.Request{{
		Ref: change.Ref{Version: "v1", Resource: "namespaces"}, Code: http.StatusCreated,
		Objects: []journal.Object{{Name: "shop", After: change.Decode([]byte(namespace))}},
	}})
	if err != nil || strings.Join(plan.Conflicts, "") != "namespace shop now holds pod shop/theirs" {
		t.Errorf("got %+v, and %v", plan, err)
	}
}

func TestAWriteHasTheServerCheckWhatWasRead(t *testing.T) {
	with := func(value string) change.Object {
		return change.Decode([]byte(`{"metadata":{"uid":"u"},"data":` + value + `}`))
	}
	for want, step := range map[string]Step{
		`[{"op":"test","path":"/metadata/uid","value":"u"},{"op":"test","path":"/data","value":2},{"op":"add","path":"/data","value":1}]`: {From: with("2"), To: with("1")},
		`{"propagationPolicy":"Background","preconditions":{"uid":"u"}}`:                                                                  {From: with("2")},
	} {
		if got, err := step.request(); err != nil || string(got.Body) != want {
			t.Errorf("%s sends %s, and %v", step.Verb(), got.Body, err)
		}
	}
}
