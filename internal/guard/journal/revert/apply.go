package revert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"kcm/internal/guard/change"
)

// attempts is how often a step is tried while its object keeps changing in other fields.
const attempts = 3

// Apply makes one step. It reads the object again first, since a person has had time to think.
func (r Reverter) Apply(ctx context.Context, planned Step) error {
	for attempt := 1; ; attempt++ {
		s, conflict, err := r.prepare(ctx, planned)
		switch {
		case err != nil:
			return err
		case conflict != "":
			return errors.New(conflict)
		case s.isEmpty():
			return nil
		case s.Verb() != planned.Verb():
			return fmt.Errorf("%s has changed since the plan was shown", s.Ref)
		}
		request, err := s.request()
		if err != nil {
			return err
		}
		reply, err := r.API(ctx, request)
		raced := reply.Code == http.StatusConflict || reply.Code == http.StatusUnprocessableEntity && s.Verb() == "patch"
		switch {
		case err != nil || reply.OK():
			return err
		case !raced || attempt == attempts:
			return fmt.Errorf("cannot %s %s: %s", s.Verb(), s.Ref, reply.Message())
		}
	}
}

// An operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// request returns a write that the server carries out only if the object is still as it was read.
func (s Step) request() (r change.Request, err error) {
	r = change.Request{Path: s.Ref.Path(), Query: "fieldManager=kcm-revert", ContentType: "application/json"}
	uid := s.From.Text("metadata", "uid")
	switch s.Verb() {
	case "create":
		collection := s.Ref
		collection.Name = ""
		r.Method, r.Path = http.MethodPost, collection.Path()
		r.Body, err = json.Marshal(asNew(s.Ref, s.To))
	case "delete":
		r.Method, r.Query = http.MethodDelete, ""
		r.Body = fmt.Appendf(nil, `{"propagationPolicy":"Background","preconditions":{"uid":%q}}`, uid)
	default:
		// The object's version would not do as the condition: its status changes that all the time.
		patch := slices.Concat([]operation{{"test", "/metadata/uid", uid}}, operations("", s.From, s.To, "metadata"),
			operations("/metadata", s.From.Content(s.Ref).At("metadata"), s.To.Content(s.Ref).At("metadata"), "annotations"))
		if from, to := s.From.At("metadata")["annotations"], s.To.At("metadata")["annotations"]; !equal(from, to) {
			patch = append(patch, operations("/metadata", change.Object{"annotations": from}, change.Object{"annotations": to}, "")...)
		}
		r.Method, r.ContentType = http.MethodPatch, "application/json-patch+json"
		r.Body, err = json.Marshal(patch)
	}
	return r, err
}

// operations replaces each field of from that differs in to, but for one.
func operations(path string, from, to change.Object, except string) (patch []operation) {
	keys := slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if key == except || equal(from[key], to[key]) {
			continue
		}
		at := path + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
		if patch = append(patch, operation{"test", at, from[key]}); to[key] == nil {
			patch = append(patch, operation{Op: "remove", Path: at})
		} else {
			patch = append(patch, operation{"add", at, to[key]})
		}
	}
	return patch
}

// asNew returns a deleted object without what tied it to its first life. Its
// last-applied annotation stays, or the next "kubectl apply" would go wrong.
func asNew(ref change.Ref, o change.Object) change.Object {
	ties := [][]string{{"metadata", "deletionTimestamp"}, {"metadata", "deletionGracePeriodSeconds"}}
	switch {
	case ref.Is("jobs.batch") && o.At("spec")["manualSelector"] != true:
		ties = append(ties, []string{"spec", "selector"})
		for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
			ties = append(ties, []string{"metadata", "labels", label}, []string{"spec", "template", "metadata", "labels", label})
		}
	case ref.Is("persistentvolumeclaims"):
		ties = append(ties, []string{"spec", "volumeName"},
			[]string{"metadata", "annotations", "pv.kubernetes.io/bind-completed"}, []string{"metadata", "annotations", "pv.kubernetes.io/bound-by-controller"})
	}
	return o.Content(ref).Without(ties...)
}
