package gate

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/process"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
)

// newQuickRig has a gate in front of a handler, for what needs no API server to judge it.
func newQuickRig(t *testing.T, handler http.HandlerFunc) (*rig, *testenv.Env) {
	env := testenv.New(t)
	env.Apply(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r := &rig{upstream: upstream{Server: server.URL}, bearer: "real"}
	r.startGate(t)
	return r, env
}

// underRule returns a client whose level comes from a settings file, which [setRule] changes.
func (r *rig) underRule(t *testing.T, env *testenv.Env, level policy.Level) caller {
	running := r.token(Target{Level: level})
	running.Target.Cluster = "prod.invalid:443"
	running.Origin.Files = []string{env.Write(t, env.Kubeconfig, kubeconfigtest.Single("prod", "https://prod.invalid", "fake"))}
	running.Origin.SettingsFiles = []string{setRule(t, env, level)}
	return r.with(running)
}

func setRule(t *testing.T, env *testenv.Env, level policy.Level) (file string) {
	return env.Write(t, "settings.yaml", "protected: {names: [prod], access: "+string(level)+"}")
}

func TestOnlyWhatIsHarmlessReachesTheServer(t *testing.T) {
	var reached atomic.Bool
	r, _ := newQuickRig(t, func(_ http.ResponseWriter, got *http.Request) {
		reached.Store(got.Header.Get("Authorization") == "Bearer real")
	})
	const roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles/"
	for _, c := range []struct {
		request
		passes bool
	}{
		{request{method: "GET", path: "/"}, true},
		{request{method: "GET", path: configMaps}, true},
		{request{method: "GET", path: roles + `CORP%5Cdevs`}, true},
		{request{method: "GET", path: roles + `a;b`}, true},
		{request{method: "GET", path: "/apis/build.openshift.io/v1/namespaces/a/builds/b/log"}, true},
		{request{method: "POST", path: configMaps + "?dryRun=All"}, true},
		{request{method: "DELETE", path: pod + "?dryRun=All"}, true},
		{request{method: "DELETE", path: pod, body: `{"dryRun":["All"]}`}, true},
		{request{method: "DELETE", path: pod + "?dryRun=All", body: "{}"}, false},
		{request{method: "POST", path: "/apis/project.openshift.io/v1/projectrequests?dryRun=All"}, false},
		{request{method: "POST", path: configMaps}, false},
		{request{method: "GET", path: pod + `%5Cexec`}, false},
		{request{method: "GET", path: roles + `..%5Cx`}, false},
		{request{method: "GET", path: pod + "/exec"}, false},
		{request{method: "GET", path: configMaps, header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}}, false},
	} {
		reached.Store(false)
		if got := r.at(policy.ReadOnly).do(t, c.request); reached.Load() != c.passes || got.refused() == c.passes {
			t.Errorf("%s %s: %v", c.request, c.body, got)
		}
	}
}

func TestAnUnlockOfANamespaceOpensOnlyItsObjects(t *testing.T) {
	r, _ := newQuickRig(t, func(http.ResponseWriter, *http.Request) {})
	u := unlock.Unlock{Terminal: "here", Cluster: "the cluster", Unlock: policy.Unlock{Namespace: "shop", Until: time.Now().Add(time.Hour)}}
	if _, err := unlock.Grant(u); err != nil {
		t.Fatal(err)
	}
	for path, passes := range map[string]bool{
		"/api/v1/namespaces/shop/pods/a": true, "/apis/apps/v1/namespaces/shop/deployments": true,
		"/api/v1/namespaces/shop": false, "/api/v1/namespaces/shop/finalize": false, "/api/v1/namespaces/other/pods/a": false,
		"/api/v1/namespaces/shop/../other/pods/a": false, "/api/v1/nodes/shop": false,
	} {
		if got := r.at(policy.ReadOnly).do(t, request{method: http.MethodDelete, path: path}); got.refused() == passes {
			t.Errorf("%s: %v", path, got)
		}
	}
}

func TestARaisedLevelHoldsForARunningClient(t *testing.T) {
	r, env := newQuickRig(t, func(w http.ResponseWriter, got *http.Request) {
		if got.URL.Query().Has("watch") {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, "{}\n")
			w.(http.Flusher).Flush()
			<-got.Context().Done()
		}
	})
	running := r.underRule(t, env, policy.ReadOnly)
	watch := running.open(t.Context(), t, request{method: http.MethodGet, path: configMaps + "?watch=true"})
	defer watch.Body.Close()

	setRule(t, env, policy.Locked)
	if got := running.do(t, request{method: http.MethodGet, path: configMaps}); !got.refused() {
		t.Errorf("a read gives %v", got)
	}
	if rest, err := io.ReadAll(watch.Body); err != nil || !strings.Contains(string(rest), `"type":"ERROR"`) || !strings.Contains(string(rest), "kcm: prod is locked") {
		t.Errorf("the watch ends with %s, and %v", rest, err)
	}
}

func TestNoClientCanPassForAnotherCommand(t *testing.T) {
	r, _ := newQuickRig(t, func(http.ResponseWriter, *http.Request) {})
	c := r.at(policy.ReadOnly)
	c.token = ready.WithCommand(c.token, process.ID{PID: 1234, Started: 5})
	c.must(t, http.MethodGet, "/version", "")
	c.token = strings.Replace(c.token, "~1234~", "~1235~", 1)
	if got := c.do(t, request{method: http.MethodGet, path: "/version"}); got.code != http.StatusUnauthorized {
		t.Errorf("got %v", got)
	}
}

func TestALocalTokenOfVersionOneStillOpens(t *testing.T) {
	frozen, err := txtar.ParseFile(filepath.Join(testenv.Root(), "testdata", "scripts", "stored-guard-v1.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range frozen.Files {
		files[f.Name] = strings.TrimSpace(string(f.Data))
	}
	var id Identity
	if err := json.Unmarshal([]byte(files["identity.json"]), &id); err != nil {
		t.Fatal(err)
	}
	got, err := openToken(&id, files["token"])
	if err != nil || got.Bearer != "fake-prod" || got.Target.Level != policy.ReadOnly || !strings.Contains(files["pin.yaml"], got.Target.prefix()) ||
		len(got.Origin.Terminals) != 1 || !strings.Contains(files["unlock.json"], got.Origin.Terminals[0]) {
		t.Errorf("got %+v, and %v", got, err)
	}
}
