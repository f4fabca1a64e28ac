package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// A rig is a gate in this process, in front of a real API server.
type rig struct {
	cluster *testcluster.Cluster
	id      *Identity
	gate    *httptest.Server
	// admin talks to the server directly.
	admin caller

	upstream upstream
	bearer   string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	testenv.Long(t, "starts an API server")
	env := testenv.New(t)
	env.Apply(t)
	r := &rig{cluster: testcluster.Start(t, env, testcluster.Options{})}
	r.upstream, r.bearer = upstream{Server: r.cluster.URL, TLS: rest.TLSClientConfig{CAData: r.cluster.CA}}, r.cluster.AdminToken
	r.startGate(t)
	direct, err := rest.HTTPClientFor(r.cluster.Config(""))
	if err != nil {
		t.Fatal(err)
	}
	r.admin = caller{direct, r.cluster.URL, r.cluster.AdminToken}
	return r
}

func (r *rig) startGate(t *testing.T) {
	var err error
	if r.id, err = LoadIdentity(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.gate = httptest.NewTLSServer(newProxy(r.id))
	t.Cleanup(r.gate.Close)
}

// token returns the administrator's, for the terminal "here".
func (r *rig) token(target Target) token {
	target.Context, target.Cluster = "prod", "the cluster"
	return token{
		Target: target, Origin: Origin{Caller: policy.Caller{Via: policy.Pin, Terminals: []string{"here"}}},
		Expires: time.Now().Add(time.Hour), Bearer: r.bearer, Upstream: r.upstream,
	}
}

func (r *rig) with(t token) caller {
	return caller{r.gate.Client(), r.gate.URL + t.Target.prefix(), seal(r.id, tokenLabel, t)}
}

func (r *rig) at(level policy.Level) caller { return r.with(r.token(Target{Level: level})) }

var (
	readOnly    = policy.Restrictions{ReadOnly: policy.Limit{On: true}}
	hideSecrets = policy.Restrictions{ReadOnly: policy.Limit{On: true}, HideSecrets: true}
)

// unlockFor unlocks the cluster for a terminal until the test ends, at the latest.
func unlockFor(t *testing.T, terminal string, length time.Duration) unlock.Unlock {
	t.Helper()
	u, err := unlock.Grant(unlock.Unlock{Terminal: terminal, Cluster: "the cluster", Unlock: policy.Unlock{Until: time.Now().Add(length)}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = u.End() })
	return u
}

type caller struct {
	client      *http.Client
	base, token string
}

type request struct {
	method, path, body string
	header             http.Header
}

func (r request) String() string { return r.method + " " + r.path }

type reply struct {
	code int
	body string
}

// refused reports whether the gate, and not the server, said no.
func (r reply) refused() bool {
	return r.code == http.StatusForbidden && strings.Contains(r.body, `"message":"kcm: `)
}

func (c caller) open(ctx context.Context, t *testing.T, r request) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader([]byte(r.body)))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if r.method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	for name, values := range r.header {
		req.Header[name] = values
	}
	resp, err := c.client.Do(req)
	if err != nil {
		t.Fatalf("%s: %v", r, err)
	}
	return resp
}

// do sends a request. It does not wait for a stream to end.
func (c caller) do(t *testing.T, r request) reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	resp := c.open(ctx, t, r)
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusMultipleChoices && (strings.Contains(r.path, "watch") || r.header.Get("Upgrade") != "") {
		return reply{code: resp.StatusCode}
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatalf("%s: %v", r, err)
	}
	return reply{resp.StatusCode, string(body)}
}

func (c caller) must(t *testing.T, method, path, body string) string {
	t.Helper()
	got := c.do(t, request{method: method, path: path, body: body})
	if got.code >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %v", method, path, got)
	}
	return got.body
}

func getJSON[T any](t *testing.T, c caller, path string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(c.must(t, http.MethodGet, path, "")), &value); err != nil {
		t.Fatal(path, err)
	}
	return value
}
