package change

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"

	"kcm/internal/host/stamp"
	"kcm/internal/text"
	"kcm/internal/text/secret"
)

// A Write is a request that may change something.
type Write struct {
	Request
	Ref Ref
	// Verb is create, update, patch, delete or connect. It is empty for a path outside the API.
	Verb string
	// HasDryRun says that the server is known to change nothing when it is asked for a dry run.
	HasDryRun bool
}

// A Preview is what a write would do.
type Preview struct {
	// Title completes "wants to", as in "patch deployment shop/web".
	Title string
	// Lines are as from [Diff]. One that starts with "! " is a warning.
	Lines []string
	// Basis stays the same for as long as the write would do the same to the same object.
	Basis string
	// Release is set if the write begins the work on one, which Title and Lines then describe.
	Release *Release
	// Failure is the server's answer, if the write is sure to fail.
	Failure *Reply
}

// Selectors returns the part of a query that chooses among a collection.
func Selectors(query string) string {
	all, _ := url.ParseQuery(query) // the gate lets no malformed one come this far
	return url.Values{"labelSelector": all["labelSelector"], "fieldSelector": all["fieldSelector"]}.Encode()
}

// Preview reads the object, and repeats a write as a dry run where that is safe.
func (api API) Preview(ctx context.Context, w Write) Preview {
	p := Preview{Title: w.Verb + " " + w.Ref.String()}
	switch {
	case w.Verb == "":
		p.Title = "send " + w.Method + " " + w.Path
	case w.Verb == "connect":
		p.Title = "connect to " + w.Ref.String()
		if query, _ := url.ParseQuery(w.Query); len(query["command"]) > 0 {
			p.Lines = []string{"  $ " + text.Safe(text.Line(secret.Args(query["command"])))}
		}
	case w.Verb == "delete":
		api.previewDeletion(ctx, w, &p)
	case w.Ref.Subresource == "eviction":
		w.Ref.Subresource = ""
		p.Title = "evict " + w.Ref.String()
	case !w.HasDryRun:
		p.Lines = []string{"! this request has no dry run, so kcm cannot show what it changes"}
	default:
		api.previewUpdate(ctx, w, &p)
	}
	p.Title = text.Safe(p.Title)
	return p
}

func (api API) previewDeletion(ctx context.Context, w Write, p *Preview) {
	var before Object
	if w.Ref.Name == "" {
		p.Title = "delete all " + w.Ref.String()
		if selectors, _ := url.QueryUnescape(Selectors(w.Query)); selectors != "" {
			p.Title += " with " + selectors
		}
	} else if reply, err := api(ctx, Request{Method: http.MethodGet, Path: w.Ref.Path()}); err == nil && reply.Code == http.StatusNotFound {
		p.Failure = &reply
		return
	} else if reply.OK() {
		before = Decode(reply.Body)
	}
	p.Basis = basis(before.Text("metadata", "uid"), before.Content(w.Ref))
	if contents := api.ContentsOf(ctx, w.Ref, before, Selectors(w.Query)); contents != nil {
		p.Lines = []string{"! this deletes " + contents.String()}
		// Pods come and go by themselves, and asking again for each would never end.
		if w.Ref.Name == "" {
			p.Basis += contents.String()
		} else if len(contents.Counts) > 0 {
			p.Lines = append(p.Lines, `! "kcm revert" cannot bring those back`)
		}
	}
	if HoldsSecrets(w.Ref, before) {
		p.Lines = append(p.Lines, `! "kcm revert" cannot bring back a Secret's values`)
	}
	if w.Ref.Is("persistentvolumeclaims") || w.Ref.Is("persistentvolumes") {
		p.Lines = append(p.Lines, "! the volume's data may go with it")
	}
}

func (api API) previewUpdate(ctx context.Context, w Write, p *Preview) {
	var before Object
	known := true
	if w.Verb != "create" {
		before, known = api.Get(ctx, w.Ref)
	}
	dry := w.Request
	query, _ := url.ParseQuery(w.Query) // the gate lets no malformed one come this far
	query.Set("dryRun", "All")
	dry.Query = query.Encode()
	reply, err := api(ctx, dry)
	sureToFail := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity}
	if err == nil && slices.Contains(sureToFail, reply.Code) {
		p.Failure = &reply
		return
	}
	after := Decode(reply.Body)
	if p.Basis = before.Text("metadata", "uid"); !reply.OK() || after == nil {
		// The server's words can quote a value.
		p.Lines = []string{"! the dry run failed, so kcm cannot show what this changes"}
		return
	}
	ref, verb := w.Ref, w.Verb
	if ref.Name == "" {
		if ref.Name = after.Text("metadata", "name"); after.Text("metadata", "generateName") != "" {
			ref.Name = after.Text("metadata", "generateName") + "…"
		}
	}
	if r := ReleaseOf(ref); r != nil {
		if verb, lines, ok := api.releaseChange(ctx, ref, *r, after); ok {
			p.Title, p.Lines, p.Release = verb+" "+r.String(), lines, r
			return
		}
	}
	switch sent := Decode(w.Body); {
	case before != nil:
		p.Lines = Diff(ref, before, after)
		// A Secret's lines do not show its values, so these come from the objects themselves.
		p.Basis = basis(p.Basis, Object{"lines": p.Lines, "secret": secretValues(ref, before, after)})
	case !known:
		p.Lines = append([]string{"! kcm cannot read the object, so this is all that it would hold"}, Diff(ref, nil, after)...)
	case sent != nil:
		// The server's defaults would bury what the client asks for.
		verb, p.Lines = "create", Diff(ref, nil, withMetadataOf(sent, after))
	default:
		verb, p.Lines = "create", Diff(ref, nil, after)
	}
	if p.Title = verb + " " + ref.String(); len(p.Lines) == 0 && before != nil {
		p.Lines = []string{"  no field changes"}
	}
}

func withMetadataOf(o, other Object) Object {
	o["metadata"] = other["metadata"]
	return o
}

func secretValues(ref Ref, before, after Object) []Object {
	if !HoldsSecrets(ref, after) {
		return nil
	}
	return []Object{before.At("data"), after.At("data")}
}

func basis(uid string, content Object) string {
	data, _ := json.Marshal(content) // it came from JSON
	return stamp.Digest(uid, string(data))
}
