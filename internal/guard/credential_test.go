package guard

import (
	"os"
	"testing"
	"time"

	"kcm/internal/guard/levelcache"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/xdg"
	"kcm/internal/settings"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/merge"
)

const ownSettings = ".config/kcm/config.yaml"

var prod = merge.Context{Server: "https://prod.invalid"}

func newHome(t *testing.T) *testenv.Env {
	env := testenv.New(t)
	env.Apply(t)
	longAgo := time.Now().Add(-time.Hour)
	if err := os.Chtimes(env.Write(t, env.Kubeconfig, kubeconfigtest.Single("prod", prod.Server, "fake")), longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	return env
}

// admitted also checks that the cached answer is never the more generous.
func admitted(t *testing.T, caller policy.Caller) bool {
	t.Helper()
	_, cached := levelcache.Request{Flags: map[string]string{"server": prod.Server, "id": ""}}.Allows(caller)
	_, err := Client{Caller: caller}.Admit(policy.Credential, prod)
	if cached && err != nil {
		t.Errorf("the cache allows what is refused: %v", err)
	}
	return err == nil
}

func TestACachedLevelGivesTheSameAnswer(t *testing.T) {
	env := newHome(t)
	env.Write(t, ownSettings, "protected: {names: [live], access: locked}")
	request := levelcache.Request{Flags: map[string]string{"server": prod.Server, "id": ""}}
	first := admitted(t, policy.Caller{})
	if _, cached := request.Allows(policy.Caller{}); !first || !cached {
		t.Fatal("an unguarded cluster is refused, or its level is not cached")
	}
	if admitted(t, policy.Caller{Restrictions: policy.Restrictions{ReadOnly: policy.Limit{On: true}}}) {
		t.Error("a restricted caller has a credential")
	}
	env.Write(t, ownSettings, "protected: {names: [prod], access: locked}")
	for _, cache := range []string{"stale", "renewed"} {
		if admitted(t, policy.Caller{}) {
			t.Errorf("the new rule does not hold with a %s cache", cache)
		}
	}
}

func TestACachedLevelNamesTheReadRoleOnlyWhileNothingIsUnlocked(t *testing.T) {
	env := newHome(t)
	env.Write(t, ownSettings, "protected: {names: [prod], access: read-only, readRole: 'Read*'}")
	request := levelcache.Request{Flags: map[string]string{"server": prod.Server, "id": ""}}
	check := func(want string, wantCached bool) {
		t.Helper()
		for range 2 {
			if grant, err := (Client{}).Admit(policy.CloudKeys, prod); err != nil || grant.ReadRole != want {
				t.Errorf("got %+v, want the read role %q: %v", grant, want, err)
			}
		}
		if role, cached := request.Allows(policy.Caller{}); cached != wantCached || cached && role != want {
			t.Errorf("the cache gives %q, %v", role, cached)
		}
	}
	check("Read*", true)
	open := policy.Unlock{Until: time.Now().Add(time.Hour)}
	if _, err := unlock.Grant(unlock.Unlock{Unlock: open, Terminal: unlock.Everyone, Cluster: ClusterKey(prod)}); err != nil {
		t.Fatal(err)
	}
	check("", false)
}

func TestSettingsThatMayHoldARuleRefuse(t *testing.T) {
	env := newHome(t)
	for content, want := range map[string]bool{
		"protected: {names: [prod], acess: locked}":  false,
		"protcted: {names: [prod], access: locked}":  false,
		"protected: {names: [prod], acess: lokced}":  false,
		"revisionHistoryLimt: 3 # nothing is locked": true,
	} {
		if env.Write(t, ownSettings, content); admitted(t, policy.Caller{}) != want {
			t.Errorf("%s: want %v", content, want)
		}
	}
}

func TestRulesFollowTheUserAndNotTheEnvironment(t *testing.T) {
	env := newHome(t)
	const rule = "protected: {names: [prod], access: read-only}"
	team := env.Write(t, "team.yaml", rule)
	t.Setenv("KCM_CONFIG", team)
	if err := settings.KeepRules(); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KCM_CONFIG", "")
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	if admitted(t, policy.Caller{}) {
		t.Error("the rule does not hold without its variable")
	}
	if env.Write(t, team, ""); admitted(t, policy.Caller{}) {
		t.Error("an emptied file lifts its rule")
	}
	env.Write(t, team, rule)
	if known, err := settings.ForgetFile(team); !known || err != nil || !admitted(t, policy.Caller{}) {
		t.Errorf("the file is not forgotten: %v", err)
	}
	if _, err := os.Stat(xdg.State()); err == nil {
		t.Error("a token has stored something")
	}
}
