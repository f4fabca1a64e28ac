package gate

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/text"
)

// maxAnswer is how much of a write's answer the gate reads for the journal.
const maxAnswer = 8 << 20

// A recording is one request on its way into the journal. A nil one records nothing.
type recording struct {
	entry   *journal.Writer
	request journal.Request
	// keepsObjects says that the server's answer is the object, and is to be kept.
	keepsObjects bool
	failure      error
}

// record notes a request with its verdict. For a write that passes it first reads the
// object, which is the one further call that a write costs.
func (p *proxy) record(r *http.Request, c *client, request call, o outcome, reason string) *recording {
	kept := p.rules.of(c.Origin).journal
	if journal.KeptFor(kept) == 0 {
		return nil
	}
	rec := &recording{entry: p.commands.of(c).journalEntry(c.Target)}
	rec.request = journal.Request{Verb: request.verb, Ref: request.ref(), Verdict: o.verdict, Why: o.why, Asked: o.asked}
	if request.verb == "" {
		rec.request.Verb = request.Text
	}
	// The answer of any other subresource may be a minted token.
	isObject := slices.Contains([]string{"", "scale", "status"}, request.subresource) && slices.Contains([]string{"create", "update", "patch", "delete"}, request.verb)
	if o.verdict.Passed() && isObject && !kept.NoObjects {
		rec.request.Objects, rec.keepsObjects = readBefore(r.Context(), c.api(r.Header), request, r.URL.RawQuery)
		// Every client reads JSON, and only typed ones can read protobuf.
		if accept := r.Header.Get("Accept"); !strings.Contains(accept, "as=") && !strings.Contains(accept, "yaml") {
			r.Header.Set("Accept", "application/json")
		}
		r.Header.Del("Accept-Encoding")
	}
	rec.failure = rec.entry.Begin(&rec.request, reason)
	go journal.Trim(journal.KeptFor(kept))
	return rec
}

// readBefore returns the objects that a write is about to change, and whether the server has told.
func readBefore(ctx context.Context, api change.API, request call, query string) (objects []journal.Object, known bool) {
	ref := request.ref()
	switch {
	case request.verb == "create":
		return []journal.Object{{}}, true
	case ref.Name != "":
		before, known := api.Get(ctx, ref)
		if !known {
			return nil, false
		}
		return []journal.Object{{Name: ref.Name, Before: before}}, true
	}
	reply, err := api(ctx, change.Request{Method: http.MethodGet, Path: ref.Path(), Query: change.Selectors(query)})
	list := change.Decode(reply.Body)
	for _, item := range list.List("items") {
		// The items of a list do not say what they are.
		item["apiVersion"], item["kind"] = list["apiVersion"], strings.TrimSuffix(list.Text("kind"), "List")
		objects = append(objects, journal.Object{Name: item.Text("metadata", "name"), Before: item})
	}
	return objects, err == nil && reply.OK()
}

// finish records the server's answer. A journal that cannot be written stops nothing, and the client is warned.
func (rec *recording) finish(response *http.Response) {
	if rec == nil {
		return
	}
	r := &rec.request
	switch r.Code = response.StatusCode; {
	case !r.Done() || !rec.keepsObjects:
		r.Objects = nil
	case r.Verb == "delete":
		r.Objects = slices.DeleteFunc(r.Objects, func(o journal.Object) bool { return o.Before == nil })
	default:
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the client meets any fault again
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(body), response.Body), response.Body}
		if after := change.Decode(body); after == nil || len(r.Objects) != 1 {
			r.Objects = nil
		} else {
			r.Name = after.Text("metadata", "name")
			r.Objects[0].Name, r.Objects[0].After = r.Name, after
		}
	}
	if err := cmp.Or(rec.entry.End(*r), rec.failure); err != nil {
		response.Header.Add("Warning", "299 - "+strconv.QuoteToASCII("kcm: this change is not in the journal: "+text.Safe(err.Error())))
	}
}
