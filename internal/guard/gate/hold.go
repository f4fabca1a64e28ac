package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"kcm/internal/guard/approval"
	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/guard/policy"
	"kcm/internal/host/bounded"
)

const (
	// maxHeld is several times what an API server accepts.
	maxHeld = 16 << 20
	// maxQuestions is how often one write is put to a person while its object keeps changing.
	maxQuestions = 3
	// previewLimit bounds each call that the gate makes by itself.
	previewLimit = 30 * time.Second
	// fallbackPause is within how long kubectl repeats a refused connection in its older protocol.
	fallbackPause = 2 * time.Second
)

// An outcome is how a held request ends. With a failure, the server's own refusal of its dry run stands for it.
type outcome struct {
	verdict journal.Verdict
	// why explains a refusal, and asked is the title of its question.
	why, asked string
	failure    *change.Reply
}

var approved = outcome{verdict: journal.Approved}

// hold puts a request to a person. It leaves r with the very body that was shown.
func (p *proxy) hold(r *http.Request, c *client, request call, d policy.Decision) outcome {
	ctx, cmd := r.Context(), p.commands.of(c)
	if cmd.isAllowed(request.ref()) {
		return approved
	}
	w, err := request.asWrite(r)
	if err != nil {
		return outcome{verdict: journal.Refused, why: fmt.Sprintf("%s, and kcm cannot hold this request: %v", d.Reason, err)}
	}
	select {
	case cmd.turn <- struct{}{}:
		defer func() { <-cmd.turn }()
	case <-ctx.Done():
		return outcome{verdict: journal.Refused, why: "the program has left"}
	}
	declined := outcome{verdict: journal.Declined, why: d.Reason + ", and the answer was no"}
	if cmd.isAllowed(request.ref()) {
		return approved
	} else if w.Verb == "connect" && cmd.hasJustDeclined(w.Path) {
		return declined
	}

	api := c.api(r.Header)
	preview := func() change.Preview {
		if request.Kind != policy.Write {
			return change.Preview{Title: request.Text}
		}
		return api.Preview(ctx, w)
	}
	q := approval.Question{Program: cmd.program(), From: cmd.origin(), Context: p.rules.of(c.Origin).shortName(c.Target.Context)}
	if d.RunOut {
		q.Note = d.Reason + ", and this command has begun its work"
	}
	asker := approval.Asker{Process: c.command, OwnTerminal: !c.sandboxed, Colour: !c.Origin.NoColour}
	shown := preview()
	for range maxQuestions {
		if shown.Failure != nil {
			return outcome{failure: shown.Failure}
		}
		if q.Title, q.Lines = shown.Title, shown.Lines; shown.Release != nil && q.Note == "" {
			q.Note = "after a y, each object is asked for; a no there leaves the release failed"
		}
		if user := r.Header.Get("Impersonate-User"); user != "" {
			q.Title += " as " + user
		}
		answer, err := approval.Ask(ctx, q, asker)
		if err != nil {
			return outcome{verdict: journal.Refused, why: unanswered(d, err), asked: q.Title}
		} else if declined.asked = q.Title; answer != approval.Yes && answer != approval.All {
			cmd.noteAnswer(approval.No, w.Path, nil)
			return declined
		}
		if now := preview(); now.Basis != shown.Basis || now.Failure != nil {
			shown, q.Note = now, "that object changed while you were asked"
			continue
		}
		cmd.noteAnswer(answer, w.Path, shown.Release)
		return approved
	}
	return outcome{verdict: journal.Refused, why: d.Reason + ", and the object keeps changing; try again"}
}

func unanswered(d policy.Decision, err error) string {
	if errors.Is(err, context.Canceled) {
		return "the program has left"
	} else if errors.Is(err, approval.ErrNobody) {
		return fmt.Sprintf(`%s, and %v; a person can answer in a terminal where "kcm approve" is open`, d.Reason, err)
	}
	return fmt.Sprintf("%s, and %v", d.Reason, err)
}

// isAllowed reports whether an earlier answer covers a write. A yes to a release covers helm's
// records of it: one that could not note how it went would stay pending, and block the next.
func (cmd *command) isAllowed(ref change.Ref) bool {
	cmd.mu.Lock()
	defer cmd.mu.Unlock()
	return (time.Now().Before(cmd.allUntil) || cmd.release.HasRecord(ref)) && (cmd.info.PID == 0 || !cmd.info.Gone())
}

func (cmd *command) hasJustDeclined(path string) bool {
	cmd.mu.Lock()
	defer cmd.mu.Unlock()
	return cmd.declined == path && time.Since(cmd.declinedAt) < fallbackPause
}

func (cmd *command) noteAnswer(answer approval.Answer, path string, release *change.Release) {
	cmd.mu.Lock()
	defer cmd.mu.Unlock()
	switch cmd.release = cmp.Or(release, cmd.release); answer {
	case approval.All:
		cmd.allUntil = time.Now().Round(0).Add(allLimit) // a laptop's sleep counts
	case approval.No:
		cmd.declined, cmd.declinedAt = path, time.Now()
	}
}

// asWrite reads the body of a request, and leaves it to be read again.
func (c call) asWrite(r *http.Request) (change.Write, error) {
	w := change.Write{
		Request: change.Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, ContentType: r.Header.Get("Content-Type")},
		Ref:     c.ref(), Verb: c.verb, HasDryRun: c.verb != "get" && c.hasDryRun() && r.Header.Get("Content-Encoding") == "",
	}
	if r.Header.Get("Upgrade") != "" {
		return w, nil
	}
	var err error
	if w.Body, err = bounded.All(r.Body, maxHeld); err == nil {
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(w.Body)), int64(len(w.Body)), nil
	}
	return w, err
}

func (t target) ref() change.Ref {
	return change.Ref{Group: t.group, Version: t.version, Namespace: t.namespace, Resource: t.resource, Name: t.name, Subresource: t.subresource}
}

// api returns the way to the real server for the gate's own calls, as the user that a request's header names.
func (c *client) api(header http.Header) change.API {
	return func(ctx context.Context, call change.Request) (change.Reply, error) {
		transport, err := c.transport()
		if err != nil {
			return change.Reply{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, previewLimit)
		defer cancel()
		return call.Send(ctx, transport, c.server, func(r *http.Request) {
			for name, values := range header {
				// A server names the manager of a field after the program.
				if strings.HasPrefix(name, "Impersonate-") || name == "User-Agent" {
					r.Header[name] = values
				}
			}
			c.authorise(r)
		})
	}
}
