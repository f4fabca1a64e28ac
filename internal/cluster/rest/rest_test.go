package rest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"kcm/internal/cluster/rest"
	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
)

func call(ctx context.Context, t *testing.T, serve http.HandlerFunc) error {
	server := httptest.NewServer(serve)
	defer server.Close()
	c, err := rest.New(server.URL, "the endpoint")
	check.Must(t, err)
	defer c.Close()
	_, err = rest.Call[struct{ Items []string }](ctx, c, rest.Login{Token: check.Secret}, http.MethodGet, c.URL("/list", nil))
	return err
}

func TestRubbishIsNotAnEmptyAnswer(t *testing.T) {
	for _, body := range []string{"", "null", "[]", "<html>Sign in</html>", `{"items": [`, `{"items": 3}`, `{"error": {"code": 500}}`} {
		err := call(t.Context(), t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		check.Explains(t, err, "not what its API documents")
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	err := call(t.Context(), t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) })
	if rest.Refusal(err).Status != http.StatusFound {
		t.Errorf("got %v", err)
	}
}

func TestAnEchoedTokenStaysOutOfTheError(t *testing.T) {
	err := call(t.Context(), t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
		fmt.Fprintf(w, `{"error": {"code": "Bad", "message": "cannot pass on %s\u001b[2J"}}`, check.Secret)
	})
	check.Explains(t, err, `cannot pass on REDACTED (HTTP 502 Bad)`)
}

func TestRetryAfter(t *testing.T) {
	testenv.Slow(t, "waits as a server asks")
	throttle := func(seconds string) http.HandlerFunc {
		var calls atomic.Int32
		return func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) == 1 {
				w.Header().Set("Retry-After", seconds)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, "{}")
		}
	}
	began := time.Now()
	if err := call(t.Context(), t, throttle("1")); err != nil || time.Since(began) < time.Second {
		t.Errorf("got %v after %s", err, time.Since(began))
	}
	check.Explains(t, call(t.Context(), t, throttle("3600")), "HTTP 429", "later")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := call(ctx, t, throttle("50")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAnEndpointMustKeepTheTokenPrivate(t *testing.T) {
	for _, endpoint := range []string{"http://api.invalid", "api.invalid", "https://me:" + check.Secret + "@api.invalid", "https://"} {
		_, err := rest.New(endpoint, "SETTING")
		check.Explains(t, err, "SETTING", "https://")
	}
}

func TestFollowOnceKeepsALoginOffPlainHTTP(t *testing.T) {
	answer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if next := r.URL.Query()["to"]; len(next) > 0 {
			http.Redirect(w, r, next[0]+"?"+url.Values{"to": next[1:]}.Encode(), http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, "{}")
	})
	plain, secure := httptest.NewServer(answer), httptest.NewTLSServer(answer)
	defer plain.Close()
	defer secure.Close()
	// The plain server is the proxy for other machines, so no request can leave this one.
	proxy, err := url.Parse(plain.URL)
	check.Must(t, err)
	for _, tt := range []struct {
		hops    []string
		proxy   *url.URL
		follows bool
	}{
		{[]string{plain.URL, plain.URL}, nil, true},
		{[]string{plain.URL, secure.URL}, nil, true},
		{[]string{secure.URL, secure.URL}, nil, true},
		{[]string{secure.URL, plain.URL}, nil, false},
		{[]string{secure.URL, secure.URL, secure.URL}, nil, false},
		{[]string{plain.URL, "http://elsewhere.invalid"}, proxy, false},
	} {
		c, err := rest.Network{FollowOnce: true, SkipVerify: true, Proxy: tt.proxy}.Client(tt.hops[0], "the endpoint")
		check.Must(t, err)
		_, err = rest.Call[struct{}](t.Context(), c, rest.Login{}, http.MethodGet, c.URL("/", url.Values{"to": tt.hops[1:]}))
		if c.Close(); tt.follows && err != nil || !tt.follows && rest.Refusal(err).Status != http.StatusTemporaryRedirect {
			t.Errorf("%q: got %v", tt.hops, err)
		}
	}
}
