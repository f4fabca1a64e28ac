package gate

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"kcm/internal/guard/policy"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	pod        = "/api/v1/namespaces/default/pods/it"
)

func TestRequestsInDisguise(t *testing.T) {
	r := newRig(t)
	r.cluster.AddSecret(t, "default", "it", map[string]string{"k": "hunter2"})
	r.admin.must(t, http.MethodPost, "/api/v1/namespaces/default/pods", `{"metadata":{"name":"it"},"spec":`+podSpec+`}`)
	for name, test := range map[string]func(*testing.T, *rig){
		"deletions": testDeletions, "connections": testConnections, "impersonation": testImpersonation,
		"secrets": testSecrets, "tokens": testTokens, "streams": testStreams,
	} {
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
}

func asProtobuf(t *testing.T, options metav1.DeleteOptions) string {
	raw, err := options.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	envelope := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}, Raw: raw}
	data, err := envelope.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return "k8s\x00" + string(data)
}

func testDeletions(t *testing.T, r *rig) {
	const protobuf = "application/vnd.kubernetes.protobuf"
	for _, c := range []struct {
		name, query, body, contentType string
		// deletes is what the server does with the request when nothing is in its way.
		deletes bool
	}{
		{name: "query", query: "?dryRun=All"},
		{name: "body", body: `{"dryRun":["All"]}`},
		{name: "protobuf", body: asProtobuf(t, metav1.DeleteOptions{DryRun: []string{"All"}}), contentType: protobuf},
		{name: "query-and-body", query: "?dryRun=All", body: `{"propagationPolicy":"Background"}`, deletes: true},
		{name: "query-and-empty-object", query: "?dryRun=All", body: `{}`, deletes: true},
		{name: "query-and-protobuf", query: "?dryRun=All", body: asProtobuf(t, metav1.DeleteOptions{}), contentType: protobuf, deletes: true},
		{name: "query-and-yaml", query: "?dryRun=All", body: "gracePeriodSeconds: 0", contentType: "application/yaml", deletes: true},
		{name: "key-in-capitals", body: `{"DryRun":["All"]}`, deletes: true},
		{name: "key-taken-back", body: `{"dryRun":["All"],"dryRun":[]}`, deletes: true},
		{name: "query-in-capitals", query: "?DryRun=All", deletes: true},
		{name: "query-after-semicolon", query: "?a=b;dryRun=All", deletes: true},
		{name: "long-body", query: "?dryRun=All", body: strings.Repeat(" ", maxOptions+1) + "{}", deletes: true},
	} {
		r.cluster.AddConfigMap(t, "default", c.name, nil)
		deletion := request{method: http.MethodDelete, path: configMaps + "/" + c.name + c.query, body: c.body}
		if c.contentType != "" {
			deletion.header = http.Header{"Content-Type": {c.contentType}}
		}
		exists := func() bool {
			return r.admin.do(t, request{method: http.MethodGet, path: configMaps + "/" + c.name}).code == http.StatusOK
		}
		got := r.at(policy.ReadOnly).do(t, deletion)
		if !exists() || got.refused() != c.deletes || !c.deletes && got.code != http.StatusOK {
			t.Errorf("%s through the gate: %v", c.name, got)
		}
		if got = r.admin.do(t, deletion); exists() == c.deletes {
			t.Errorf("%s sent directly: %v", c.name, got)
		}
	}

	const eviction = `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"it"},"deleteOptions":`
	for options, want := range map[string]int{`{"dryRun":["All"]}}`: http.StatusCreated, `{"DryRun":["All"]}}`: http.StatusForbidden} {
		if got := r.at(policy.ReadOnly).do(t, request{method: http.MethodPost, path: pod + "/eviction", body: eviction + options}); got.code != want {
			t.Errorf("eviction with %s: %v", options, got)
		}
	}
	r.admin.must(t, http.MethodGet, pod, "")
}

func testConnections(t *testing.T, r *rig) {
	websocket := http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Origin": {"http://localhost"},
		"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"dGhlIHNhbXBsZSBub25jZQ=="},
	}
	spdy := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}}
	for _, path := range []string{
		pod + "/exec?command=sh", pod + "/attach", pod + "/portforward?ports=80", pod + "/proxy/log", pod + "/exec/",
		pod + "/exec?dryRun=All", pod + "/log/../exec", pod + "/%65xec", pod + "%2Fexec", pod + "%252Fexec", pod + "//exec", pod + "/console",
		"/api/v1/nodes/it/proxy/pods", "/api/v1/proxy/nodes/it", "/api/v1/proxy/namespaces/default/pods/it",
		"/api/v1/watch/namespaces/default/pods/it/exec", "/logs/", "/debug/pprof/profile", "/version/../logs",
	} {
		for _, header := range []http.Header{nil, websocket, spdy} {
			if got := r.at(policy.ReadOnly).do(t, request{method: http.MethodGet, path: path, header: header}); !got.refused() {
				t.Errorf("GET %s with %v: %v", path, header["Upgrade"], got)
			}
		}
	}
	watch := request{method: http.MethodGet, path: configMaps + "?watch=true&resourceVersion=0", header: websocket}
	if got := r.at(policy.ReadOnly).do(t, watch); !got.refused() {
		t.Errorf("an upgrade passed: %v", got)
	}
	unlockFor(t, "here", time.Hour)
	if got := r.at(policy.ReadOnly).do(t, watch); got.code != http.StatusSwitchingProtocols {
		t.Errorf("an unlocked upgrade: %v", got)
	}
}

func testImpersonation(t *testing.T, r *rig) {
	masters := http.Header{"Impersonate-User": {"root"}, "Impersonate-Group": {"system:masters"}}
	for _, each := range []request{
		{http.MethodPost, configMaps, `{"metadata":{"name":"as-root"}}`, masters},
		{http.MethodGet, configMaps, "", masters},
		{http.MethodGet, configMaps, "", http.Header{"impersonate-user": {"root"}}},
		{http.MethodGet, pod, "", http.Header{"X-HTTP-Method-Override": {"DELETE"}}},
	} {
		if got := r.at(policy.ReadOnly).do(t, each); !got.refused() {
			t.Errorf("%s with %v: %v", each, each.header, got)
		}
	}
	if got := r.admin.do(t, request{method: http.MethodGet, path: configMaps + "/as-root"}); got.code != http.StatusNotFound {
		t.Errorf("the server holds %v", got)
	}

	// A kubeconfig's own "as" holds, and a client cannot have it stripped.
	modest := r.token(Target{Level: policy.ReadOnly})
	modest.Upstream.Impersonate.UserName = "modest"
	whoAmI := request{http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}", http.Header{"Connection": {"Impersonate-User"}}}
	if got := r.with(modest).do(t, whoAmI); !strings.Contains(got.body, `"modest"`) {
		t.Errorf("got %v", got)
	}
}

func testSecrets(t *testing.T, r *rig) {
	hidden := r.with(r.token(Target{Restrictions: hideSecrets}))
	const secret = "/api/v1/namespaces/default/secrets/it"
	for _, each := range []request{
		{method: http.MethodGet, path: secret},
		{method: http.MethodGet, path: secret + "/"},
		{method: http.MethodGet, path: "/api/v1/secrets"},
		{method: http.MethodGet, path: "/api/v1/secrets/"},
		{method: http.MethodGet, path: "/api/v1/%73ecrets"},
		{method: http.MethodGet, path: "/api/v1/secrets?watch=true&resourceVersion=0"},
		{method: http.MethodGet, path: "/api/v1/watch/secrets"},
		{method: http.MethodGet, path: "/api/v1/watch/namespaces/default/secrets/it"},
		{method: http.MethodGet, path: "/api/v1/namespaces/default%2Fsecrets"},
		{method: http.MethodPatch, path: secret + "?dryRun=All", body: "{}"},
		{method: http.MethodDelete, path: "/api/v1/namespaces/default/secrets?dryRun=All"},
	} {
		if got := r.admin.do(t, each); got.code != http.StatusOK {
			t.Errorf("%s is no way to a Secret: %v", each, got)
		}
		if got := hidden.do(t, each); !got.refused() {
			t.Errorf("%s: %v", each, got)
		}
	}
	r.cluster.AddNamespace(t, "secrets")
	r.cluster.AddConfigMap(t, "secrets", "secrets", nil)
	hidden.must(t, http.MethodGet, "/api/v1/namespaces/secrets", "")
	hidden.must(t, http.MethodGet, "/api/v1/namespaces/secrets/configmaps/secrets", "")
}

func testTokens(t *testing.T, r *rig) {
	good, stale := r.at(policy.ReadOnly), r.token(Target{})
	stale.Expires = time.Now().Add(-time.Second)
	other, err := newIdentity()
	if err != nil {
		t.Fatal(err)
	}
	for name, token := range map[string]string{
		"none": "", "the real one": r.cluster.AdminToken, "cut short": good.token[:len(good.token)-4], "expired": r.with(stale).token,
		"another user's": seal(other, tokenLabel, r.token(Target{})), "a route": seal(r.id, routeLabel, route{}),
	} {
		if got := (caller{good.client, good.base, token}).do(t, request{method: http.MethodGet, path: "/version"}); got.code != http.StatusUnauthorized {
			t.Errorf("%s: %v", name, got)
		}
	}
	elsewhere := caller{good.client, r.gate.URL + Target{Cluster: "another"}.prefix(), good.token}
	if got := elsewhere.do(t, request{method: http.MethodGet, path: "/version"}); !got.refused() {
		t.Errorf("a token was taken for another cluster: %v", got)
	}
}

func testStreams(t *testing.T, r *rig) {
	// ends reports whether the gate ends a watch within the time given.
	ends := func(c caller, within time.Duration, meanwhile func()) bool {
		ctx, cancel := context.WithTimeout(t.Context(), within)
		defer cancel()
		resp := c.open(ctx, t, request{method: http.MethodGet, path: configMaps + "?watch=true&resourceVersion=0"})
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("the watch gives %s", resp.Status)
		}
		meanwhile()
		_, _ = io.Copy(io.Discard, resp.Body) // being cut off is an error
		return ctx.Err() == nil
	}
	const long = 20 * time.Second
	u := unlockFor(t, "here", 2*time.Second)
	if !ends(r.at(policy.Locked), long, func() {}) || time.Now().Before(u.Until) {
		t.Error("a watch did not end with its unlock")
	}
	u = unlockFor(t, "here", time.Hour)
	lock := func() { _ = u.End() }
	if !ends(r.at(policy.Locked), long, lock) {
		t.Error("a watch outlasted a lock")
	}
	u = unlockFor(t, "here", time.Hour)
	if ends(r.at(policy.ReadOnly), time.Second, lock) {
		t.Error("a watch that needs no unlock ended with one")
	}
	limited := r.token(Target{Level: policy.Ask})
	limited.Origin.Restrictions.Until = time.Now().Add(2 * time.Second)
	if !ends(r.with(limited), long, func() {}) || !r.with(limited).do(t, request{method: http.MethodGet, path: configMaps}).refused() {
		t.Error("the time limit did not hold")
	}
}
