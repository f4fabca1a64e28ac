// Package revert takes back what a command of the journal did to a cluster.
//
// It restores only the fields that the command changed, and only if they still hold
// what it wrote. If any does not, nothing is changed.
package revert

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A Plan is the reverse of a command.
type Plan struct {
	Steps []Step
	// Lost says what cannot be brought back.
	Lost []string
	// Conflicts are the later changes that stand in the way. With any, the plan must not be applied.
	Conflicts []string
}

// A Step is one write.
type Step struct {
	Ref change.Ref
	// From is the object as it is, and To as it will be. Either is nil if it does not exist.
	From, To change.Object

	// writes are the command's to this object, the last first.
	writes []journal.Object
}

// Verb is create, patch or delete.
func (s Step) Verb() string {
	switch {
	case s.From == nil:
		return "create"
	case s.To == nil:
		return "delete"
	}
	return "patch"
}

func (s Step) isEmpty() bool { return equal(s.From.Content(s.Ref), s.To.Content(s.Ref)) }

// A Reverter works on one cluster.
type Reverter struct {
	API change.API
	// Restored reports whether an earlier revert made the object with a UID.
	Restored func(uid string) bool
}

// Plan works out the reverse of a command's requests, from the objects as they are now.
func (r Reverter) Plan(ctx context.Context, requests []journal.Request) (Plan, error) {
	if err := checkNotHelm(requests); err != nil {
		return Plan{}, err
	}
	var p Plan
	for _, s := range p.collect(requests) {
		s, conflict, err := r.prepare(ctx, s)
		switch {
		case err != nil:
			return Plan{}, err
		case conflict != "":
			p.Conflicts = append(p.Conflicts, conflict)
		case !s.isEmpty():
			p.Steps = append(p.Steps, s)
		}
	}
	for _, s := range p.Steps {
		p.noteContents(ctx, r.API, s)
	}
	return p, nil
}

// checkNotHelm fails for helm's commands. Its record of the release would no longer match the cluster.
func checkNotHelm(requests []journal.Request) error {
	for _, request := range requests {
		release := change.ReleaseOf(request.Ref)
		if release == nil || !request.Done() {
			continue
		}
		err, place := fmt.Errorf("that command changed %s, which only helm can take back", release), text.Word(release.Name)+" -n "+text.Word(release.Namespace)
		switch isNew := len(request.Objects) == 0 || request.Objects[0].Before == nil; {
		case isNew && release.Revision == 1:
			return hint.With(err, `run "helm uninstall %s"; "helm rollback" has no earlier revision to go to`, place)
		case isNew:
			return hint.With(err, `run "helm rollback %s %d -n %s"`, text.Word(release.Name), release.Revision-1, text.Word(release.Namespace))
		}
		return hint.With(err, `run "helm rollback %s" if its history was kept, or install it again`, place)
	}
	return nil
}

// collect returns a step for each object that can be restored, the last written first.
func (p *Plan) collect(requests []journal.Request) []Step {
	var steps []Step
	lose := func(format string, args ...any) {
		if line := fmt.Sprintf(format, args...); !slices.Contains(p.Lost, line) {
			p.Lost = append(p.Lost, line)
		}
	}
	for _, request := range slices.Backward(requests) {
		switch {
		case !request.Verdict.Passed() || request.Code != 0 && !request.Done():
			continue
		case request.Verb == "connect":
			lose("what was done through %s", request.Ref)
			continue
		case request.Code == 0:
			lose("%s, whose outcome is not known", request)
			continue
		case len(request.Objects) == 0:
			lose("%s, whose object was not recorded", request)
		}
		for _, o := range request.Objects {
			ref := request.Ref
			ref.Name, ref.Namespace = o.Name, cmp.Or(ref.Namespace, o.Before.Text("metadata", "namespace"))
			if ref.Subresource == "scale" && slices.ContainsFunc(requests, func(other journal.Request) bool {
				return other.Subresource == "" && other.Resource == ref.Resource && other.Namespace == ref.Namespace && other.Name == ref.Name
			}) {
				// An object that is also created or deleted has no scale to restore by itself.
				ref.Subresource, o.Before, o.After = "", replicasOf(o.Before), replicasOf(o.After)
			}
			at := slices.IndexFunc(steps, func(s Step) bool { return s.Ref == ref })
			switch {
			case o.Before != nil && change.HoldsSecrets(ref, o.Before):
				lose("the values of %s, which kcm never stores", ref)
			case o.After == nil && hasController(o.Before):
				lose("%s, which its owner replaces", ref)
			case at < 0:
				steps = append(steps, Step{Ref: ref, writes: []journal.Object{o}})
			default:
				steps[at].writes = append(steps[at].writes, o)
			}
		}
	}
	return steps
}

// replicasOf returns a scale as the part of its object that it stands for.
func replicasOf(scale change.Object) change.Object {
	count, _ := scale.At("spec")["replicas"].(json.Number)
	return change.Object{"metadata": map[string]any{"uid": scale.Text("metadata", "uid")}, "spec": map[string]any{"replicas": cmp.Or(count, "0")}}
}

func hasController(o change.Object) bool {
	return slices.ContainsFunc(o.List("metadata", "ownerReferences"), func(owner change.Object) bool { return owner["controller"] == true })
}

// prepare reads a step's object, and works back through the command's writes to it.
func (r Reverter) prepare(ctx context.Context, s Step) (prepared Step, conflict string, err error) {
	live, known := r.API.Get(ctx, s.Ref)
	if !known {
		return s, "", hint.With(fmt.Errorf("cannot read %s", s.Ref), `check that "kubectl get" can, on this context`)
	}
	s.From = live
	stop := func(format string, args ...any) (Step, string, error) {
		return s, s.Ref.String() + " " + fmt.Sprintf(format, args...), nil
	}
	if uid, last := live.Text("metadata", "uid"), s.writes[0].After; live != nil && last != nil && uid != last.Text("metadata", "uid") && !r.Restored(uid) {
		return stop("has been replaced since")
	}
	for _, w := range s.writes {
		switch {
		case w.After == nil && live.Text("metadata", "deletionTimestamp") != "":
			return stop("is still being deleted; try again once it is gone")
		case w.After == nil && live != nil && len(editedSince(s.Ref, w.Before, live)) > 0:
			return stop("has been made again since")
		case w.After == nil && live == nil:
			live = w.Before
		case w.After == nil, w.Before == nil && live == nil:
		case live == nil:
			return stop("has been deleted since")
		case w.Before == nil && change.HoldsSecrets(s.Ref, live):
			if live.Text("metadata", "resourceVersion") != w.After.Text("metadata", "resourceVersion") {
				return stop("has been changed since")
			}
			live = nil
		case w.Before == nil:
			if edited := editedSince(s.Ref, w.After, live); len(edited) > 0 {
				return stop("has been changed since, in %s", text.List(edited, 3))
			}
			live = nil
		default:
			restored, conflicts := restore("", map[string]any(w.Before.Content(s.Ref)), map[string]any(w.After.Content(s.Ref)), map[string]any(live))
			if len(conflicts) > 0 {
				return stop("has been changed since, in %s", text.List(conflicts, 3))
			}
			live = restored.(map[string]any)
		}
	}
	s.To = live
	return s, "", nil
}

// noteContents says what went with a deleted object, and stops a deletion that would take others' objects along.
func (p *Plan) noteContents(ctx context.Context, api change.API, s Step) {
	switch verb := s.Verb(); {
	case verb == "create" && (s.Ref.Is("namespaces") || strings.HasPrefix(s.Ref.Resource, "customresourcedefinitions")):
		p.Lost = append(p.Lost, fmt.Sprintf("the objects that went with %s", s.Ref))
	case verb != "patch" && (s.Ref.Is("persistentvolumeclaims") || s.Ref.Is("persistentvolumes")):
		p.Lost = append(p.Lost, fmt.Sprintf("the data of %s", s.Ref))
	case verb == "delete":
		contents := api.ContentsOf(ctx, s.Ref, s.From, "")
		if contents == nil {
			return
		}
		var others []string
		for _, inside := range contents.Loose {
			goes := func(step Step) bool {
				return step.To == nil && step.Ref.Resource == inside.Resource && step.Ref.Namespace == inside.Namespace && step.Ref.Name == inside.Name
			}
			if !slices.ContainsFunc(p.Steps, goes) {
				others = append(others, inside.String())
			}
		}
		if len(others) > 0 {
			p.Conflicts = append(p.Conflicts, fmt.Sprintf("%s now holds %s", s.Ref, text.List(others, 3)))
		} else if contents.Incomplete {
			p.Conflicts = append(p.Conflicts, fmt.Sprintf("%s may hold objects that kcm cannot list", s.Ref))
		}
	}
}

// RestoredAmong returns a [Reverter.Restored] that looks in the reverts among some commands.
func RestoredAmong(commands []journal.Command) func(uid string) bool {
	return func(uid string) bool {
		return slices.ContainsFunc(commands, func(c journal.Command) bool {
			if !strings.Contains(c.Program, "kcm") {
				return false
			}
			requests, _ := journal.Requests(c.ID) // without them, the object counts as someone else's
			return slices.ContainsFunc(requests, func(r journal.Request) bool {
				return r.Verb == "create" && len(r.Objects) == 1 && r.Objects[0].After.Text("metadata", "uid") == uid
			})
		})
	}
}
