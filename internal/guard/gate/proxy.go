package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/guard/policy"
	"kcm/internal/text"
	"kcm/internal/text/secret"
)

// recheckInterval is how soon a stream ends after its unlock has.
const recheckInterval = 200 * time.Millisecond

// silent takes net/http's complaints, since the gate has no terminal.
var silent = log.New(io.Discard, "", 0)

// A proxy decides each request, and forwards those that may pass.
type proxy struct {
	clients  clients
	rules    rulebook
	commands commands
}

func newProxy(id *Identity) *proxy { return &proxy{clients: clients{id: id}} }

// A refused error is the reason for which a request was cut short.
type refused string

func (r refused) Error() string { return string(r) }

func refusal(d policy.Decision) string { return strings.TrimSuffix(d.Reason+"; "+d.Remedy, "; ") }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	presented, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	c := p.clients.find(presented)
	if c == nil {
		answer(w, r, http.StatusUnauthorized, metav1.StatusReasonUnauthorized, whyUnknown(presented))
		return
	}
	// "kubectl get --raw" leaves the prefix out.
	path := strings.TrimPrefix(r.URL.Path, c.prefix)
	if strings.HasPrefix(path, prefixStart) {
		refuse(w, r, fmt.Sprintf("the user of %s cannot be used with another cluster", text.Word(c.Target.Context)))
		return
	}
	// The server gets the path that was judged, however the client had escaped it.
	r.URL.Path, r.URL.RawPath = cmp.Or(path, "/"), ""

	request := classify(r)
	d := p.decide(c, request.Action)
	if d.Verdict == policy.Allow && request.Kind != policy.Write {
		p.forward(w, r, c, request, false, nil)
		return
	}
	o := p.settle(r, c, request, d)
	switch {
	case o.failure != nil:
		writeStatus(w, o.failure.Code, json.RawMessage(o.failure.Body))
	case !o.verdict.Passed():
		if p.record(r, c, request, o, ""); o.asked != "" && request.verb == "patch" && change.HoldsSecrets(request.ref(), nil) {
			refuseWithoutEcho(w, o.why)
		} else {
			refuse(w, r, o.why)
		}
	case request.Kind != policy.Write:
		p.forward(w, r, c, request, true, nil)
	default:
		p.forward(w, r, c, request, o.verdict == journal.Approved, p.record(r, c, request, o, d.Unlock.Reason))
	}
}

// settle turns a decision into what becomes of a request, by asking a person if it is held.
func (p *proxy) settle(r *http.Request, c *client, request call, d policy.Decision) outcome {
	if d.Verdict == policy.Hold {
		o := p.hold(r, c, request, d)
		// Minutes may have passed, in which the client can have left or the cluster been locked.
		if d = p.decide(c, request.Action); o.verdict != journal.Approved {
			return o
		} else if r.Context().Err() != nil {
			return outcome{verdict: journal.Refused, why: "the program has left"}
		} else if d.Verdict != policy.Refuse {
			return o
		}
	}
	switch {
	case d.Verdict != policy.Allow:
		return outcome{verdict: journal.Refused, why: refusal(d)}
	case d.Unlock.Until.IsZero():
		return outcome{verdict: journal.Allowed}
	case request.verb != "connect":
		p.commands.of(c).noteUnlock(d.Unlock)
	}
	return outcome{verdict: journal.Unlocked}
}

func whyUnknown(presented string) string {
	if isLocalToken(presented) {
		return "this token for the gate has ended; start the program again"
	}
	return `this cluster is guarded, so it takes only its context's own user, and no --token or --user; ` +
		`store the login with "kubectl config set-credentials" under the real user's name, or give it a context of its own`
}

// watchDecision ends a request that would no longer be let in. It polls, because
// "kcm lock" can come at any time and a timer stands still while a laptop sleeps.
func (p *proxy) watchDecision(ctx context.Context, cancel context.CancelCauseFunc, c *client, request call, approved bool) {
	// A write that is under way is let finish where a new one would only be held.
	mayBeHeld := approved || request.Kind == policy.Write && request.verb != "connect"
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	for {
		if d := p.decide(c, request.Action); d.Verdict == policy.Refuse || d.Verdict == policy.Hold && !mayBeHeld {
			cancel(refused(refusal(d)))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// forward sends a request on. approved says that a person has said yes to it.
func (p *proxy) forward(w http.ResponseWriter, r *http.Request, c *client, request call, approved bool, rec *recording) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	defer time.AfterFunc(recheckInterval, func() { p.watchDecision(ctx, cancel, c, request, approved) }).Stop()
	r = r.WithContext(ctx)

	failed := func(w http.ResponseWriter, _ *http.Request, err error) {
		if reason, ok := errors.AsType[refused](context.Cause(ctx)); ok {
			refuse(w, r, "cut short, perhaps after it took effect: "+string(reason))
			return
		}
		message := fmt.Sprintf("cannot reach %s: %s", text.Word(c.Target.Context), secret.Message(err.Error(), c.Bearer, c.Upstream.Password))
		answer(w, r, http.StatusBadGateway, metav1.StatusReasonServiceUnavailable, message)
	}
	transport, err := c.transport()
	if r.Header.Get("Upgrade") != "" {
		transport, err = p.clients.transports.get(c.Upstream, true)
	}
	if err != nil {
		failed(w, r, err)
		return
	}
	reverse := httputil.ReverseProxy{
		Transport: transport, ErrorHandler: failed, ErrorLog: silent, BufferPool: &buffers,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(c.server)
			c.authorise(request.Out)
		},
		ModifyResponse: func(response *http.Response) error {
			rec.finish(response)
			explainCut(ctx, response, request)
			return nil
		},
	}
	reverse.ServeHTTP(w, r)
}

// authorise puts the real credential in the local token's place.
func (c *client) authorise(r *http.Request) {
	if r.Header.Del("Authorization"); c.Bearer != "" {
		r.Header.Set("Authorization", "Bearer "+c.Bearer)
	}
}

var buffers bufferPool

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Put(buffer []byte) { b.pool.Put(&buffer) }
func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}
