package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kcm/internal/text"
	"kcm/internal/text/secret"
)

// recheckInterval is how soon a stream ends after its unlock has.
const recheckInterval = 200 * time.Millisecond

// silent takes net/http's complaints, since the gate has no terminal.
var silent = log.New(io.Discard, "", 0)

// A proxy decides each request, and forwards those that may pass.
type proxy struct {
	id         *Identity
	transports transports
}

// A refused error is the reason for which a request was cut short.
type refused string

func (r refused) Error() string { return string(r) }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	t, err := unseal(p.id, ticketLabel, token)
	if err != nil || time.Now().After(t.Expires) {
		answer(w, r, http.StatusUnauthorized, metav1.StatusReasonUnauthorized, "the gate needs a current local token")
		return
	}
	// "kubectl get --raw" leaves the prefix out.
	path := strings.TrimPrefix(r.URL.Path, t.prefix())
	if strings.HasPrefix(path, prefixStart) {
		refuse(w, r, fmt.Sprintf("the user of %s cannot be used with another cluster", text.Word(t.Context)))
		return
	}
	// The server gets the path that was judged, however the client had escaped it.
	r.URL.Path, r.URL.RawPath = path, ""

	c := classify(r)
	if reason := t.refusal(c); reason != "" {
		refuse(w, r, reason)
		return
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	go cancelWhenRefused(ctx, cancel, &t, c)
	p.forward(w, r.WithContext(ctx), &t)
}

// cancelWhenRefused ends a request that would no longer be let in. It polls, because
// "kcm lock" can come at any time and a timer stands still while a laptop sleeps.
func cancelWhenRefused(ctx context.Context, cancel context.CancelCauseFunc, t *ticket, c call) {
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if reason := t.refusal(c); reason != "" {
				cancel(refused(reason))
			}
		}
	}
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, t *ticket) {
	failed := func(w http.ResponseWriter, _ *http.Request, err error) {
		if reason, ok := errors.AsType[refused](context.Cause(r.Context())); ok {
			answer(w, r, http.StatusForbidden, metav1.StatusReasonForbidden, "cut short, perhaps after it took effect: "+string(reason))
			return
		}
		message := fmt.Sprintf("cannot reach %s: %s", text.Word(t.Context), secret.Message(err.Error(), t.Token, t.Upstream.Password))
		answer(w, r, http.StatusBadGateway, metav1.StatusReasonServiceUnavailable, message)
	}
	server, err := url.Parse(t.Upstream.Server)
	if err != nil {
		failed(w, r, err)
		return
	}
	transport, err := p.transports.get(t.Upstream, r.Header.Get("Upgrade") != "")
	if err != nil {
		failed(w, r, err)
		return
	}
	reverse := httputil.ReverseProxy{
		Transport: transport, ErrorHandler: failed, ErrorLog: silent,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(server)
			request.Out.Header.Del("Authorization")
			if t.Token != "" {
				request.Out.Header.Set("Authorization", "Bearer "+t.Token)
			}
		},
	}
	reverse.ServeHTTP(w, r)
}

func refuse(w http.ResponseWriter, r *http.Request, reason string) {
	answer(w, r, http.StatusForbidden, metav1.StatusReasonForbidden, reason)
}

// answer fails a request as the API server would, so that every client shows the message.
func answer(w http.ResponseWriter, r *http.Request, code int, reason metav1.StatusReason, message string) {
	message = "kcm: " + text.Safe(message)
	// client-go's discovery shows a Status as "unknown", and plain text as it is.
	if strings.Contains(r.Header.Get("Accept"), "apidiscovery.k8s.io") {
		http.Error(w, message, code)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	// An error here means that the client has gone.
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message,
	})
}
