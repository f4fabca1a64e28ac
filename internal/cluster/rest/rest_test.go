package rest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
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
