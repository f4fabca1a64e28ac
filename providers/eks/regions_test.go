package eks_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/merge"
	"kcm/providers/eks"
)

// silentFleet has ten accounts that may not list their regions, and a cluster in us-east-1.
func silentFleet(t *testing.T, region string) *testenv.Env {
	t.Helper()
	env := setUp(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 10, Clusters: 1}, env.Home)
	providertest.Must(t, err)
	env.AWS.Fail(standin.Fault{Action: "ListRegions"})
	env.AWS.Silence(region, 50*time.Millisecond)
	return env
}

// silence syncs, and checks that the silent region was tried so often, and gave one line.
func silence(t *testing.T, env *testenv.Env, p eks.Provider, tries int, phrase string) outcome {
	t.Helper()
	env.AWS.ResetCalls()
	o := discover(t, p)
	lines := o.warnings
	for _, l := range o.failed {
		lines = append(lines, fmt.Sprint(l.Scope, ": ", l.Err))
	}
	if len(lines) != 1 || !strings.Contains(lines[0], phrase) {
		t.Errorf("want one line with %q, got %q", phrase, lines)
	}
	if calls := env.AWS.Calls("Silent"); calls != tries {
		t.Errorf("the region got %d requests, want %d", calls, tries)
	}
	return o
}

func TestASilentRegionIsLeftOutForADay(t *testing.T) {
	env := silentFleet(t, "me-south-1")
	p := eks.Provider{SSOSession: standin.FleetSession}
	silence(t, env, p, 1, "did not search me-south-1, which gave no answer and may not be enabled")
	if o := silence(t, env, p, 0, "me-south-1, which gave no answer within the last day"); o.whole != 170 || len(o.failed) != 0 {
		t.Errorf("%d scopes were listed, and %d failed", o.whole, len(o.failed))
	}

	named := p
	named.Regions = []string{"me-south-1", "us-east-1"}
	silence(t, env, named, 1, "me-south-1: the region does not answer, in 10 accounts")
	known := p
	known.Known = []merge.Context{{Provider: "eks", ID: "arn:aws:eks:me-south-1:" + account + ":cluster/a"}}
	if o := silence(t, env, known, 1, "does not answer"); o.byScope[account+"/me-south-1"].Complete {
		t.Error("a silent region could be pruned")
	}

	const file = ".cache/kcm/silent-regions.json"
	yesterday := time.Now().Add(-25 * time.Hour).Format(time.RFC3339)
	env.Write(t, file, regexp.MustCompile(`"me-south-1":"[^"]*"`).ReplaceAllString(env.Read(t, file), `"me-south-1":"`+yesterday+`"`))
	silence(t, env, p, 1, "may not be enabled")
	env.Write(t, file, `{"version":1,"since":`)
	silence(t, env, p, 1, "may not be enabled")

	env.AWS.Silence("", 0)
	discover(t, named)
	if o := discover(t, p); len(o.warnings) != 0 {
		t.Errorf("after the region answered: %q", o.warnings)
	}
}

func TestBeingOfflineIsNotRemembered(t *testing.T) {
	env := silentFleet(t, "eu-west-1")
	silence(t, env, eks.Provider{Regions: []string{"eu-west-1"}}, 1, account+"/eu-west-1: the region does not answer")
	silence(t, env, eks.Provider{}, 1, "does not answer")
}

func TestExcludedRegionsAreNotSearched(t *testing.T) {
	env := silentFleet(t, "me-south-1")
	o := discover(t, eks.Provider{ExcludeRegions: []string{"me-south-1", "ap-*"}}).has(t, 0, "api.us-east-1."+account)
	if o.whole != 11 || len(o.warnings) != 0 || env.AWS.Calls("Silent") != 0 {
		t.Errorf("%d scopes, warnings: %q", o.whole, o.warnings)
	}
	providertest.Explains(t, discover(t, eks.Provider{ExcludeRegions: []string{"*"}}).has(t, 1).failed[0].Err, "no region")
	for phrase, p := range map[string]eks.Provider{
		"not a region":  {ExcludeRegions: []string{"bahrain"}},
		"not a glob":    {ExcludeRegions: []string{"["}},
		"leaves it out": {ExcludeRegions: []string{"eu-*"}, Regions: []string{"eu-west-1"}},
	} {
		if err := p.Validate(); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
}

func TestAPreferredRoleGivesOneContextForEachCluster(t *testing.T) {
	env := smallFleet(t)
	env.AWS.AddCluster(standin.Cluster{Account: dev, Name: "vault"})
	env.AWS.Assign(account, "Billing", "Support")
	env.AWS.Assign(staging, "Admin", "ReadOnly")
	env.AWS.Assign(dev, "Admin", "Billing", "ReadOnly")
	env.AWS.Fail(standin.Fault{Service: "eks", Caller: "_Billing_"})
	env.AWS.Fail(standin.Fault{Cluster: "vault", Caller: "_ReadOnly_"})
	p := eks.Provider{SSOSession: standin.FleetSession, PreferRoles: []string{"{Read,View}*, Admin*"}}
	o := discover(t, p).has(t, 0, "api.us-east-1.platform-prod.Support", "api.us-east-1.platform-staging.ReadOnly",
		"api.us-east-1.platform-dev.ReadOnly", "vault.us-east-1.platform-dev.Admin")
	if o.whole != 3 || len(o.denied) != 0 || len(o.byScope[dev+"/us-east-1"].Skipped) != 0 {
		t.Errorf("got %+v", o.byScope)
	}
	if calls := env.AWS.Calls("GetRoleCredentials"); calls != 5 {
		t.Errorf("%d roles were fetched, where 5 are needed", calls)
	}

	// A fault of the preferred role is no reason to hand out the next.
	env.AWS.Fail(standin.Fault{Service: "eks", Caller: "_ReadOnly_", Status: http.StatusInternalServerError})
	discover(t, p).has(t, 2, "api.us-east-1.platform-prod.Support")
}

func TestASecondSyncReusesRoleCredentials(t *testing.T) {
	env := smallFleet(t)
	for range 2 {
		if o := discover(t, eks.Provider{SSOSession: standin.FleetSession}); len(o.clusters) != 3 {
			t.Fatalf("got %+v", o.byScope)
		}
	}
	if calls := env.AWS.Calls("GetRoleCredentials"); calls != 3 {
		t.Errorf("%d calls for 3 roles", calls)
	}
}

func TestARateLimitLosesNoContextAndUsesNoAttempt(t *testing.T) {
	testenv.Long(t, "waits out throttling")
	env := setUp(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 20, Regions: 1, Clusters: 20, MoreRoles: []string{"A", "B"}}, env.Home)
	providertest.Must(t, err)
	env.AWS.LimitPortal(30)
	env.AWS.Fail(standin.Fault{Action: "ListClusters", Status: http.StatusTooManyRequests, Code: "TooManyRequestsException", Times: 2})
	if o := discover(t, eks.Provider{SSOSession: standin.FleetSession}); len(o.clusters) != 60 || len(o.failed) != 0 {
		t.Errorf("%d clusters, failures: %+v", len(o.clusters), o.failed)
	}
}

func TestAGuessedRegionIsNotWaitedFor(t *testing.T) {
	testenv.Slow(t, "waits for a silent region")
	env := silentFleet(t, "me-south-1")
	env.AWS.Silence("me-south-1", time.Hour)
	o := silence(t, env, eks.Provider{SSOSession: standin.FleetSession}, 1, "the other regions answered long before")
	if o.whole != 170 || len(o.failed) != 0 {
		t.Errorf("%d scopes were listed, and %d failed", o.whole, len(o.failed))
	}
}

func TestARegionThatHoldsAClusterGetsItsFullTime(t *testing.T) {
	testenv.Slow(t, "waits for a silent region")
	env := silentFleet(t, "me-south-1")
	env.AWS.Silence("me-south-1", 5*time.Second)
	known := []merge.Context{{Provider: "eks", ID: "arn:aws:eks:me-south-1:" + account + ":cluster/a"}}
	o := discover(t, eks.Provider{SSOSession: standin.FleetSession, Known: known})
	if len(o.failed) != 1 || strings.Contains(o.failed[0].Err.Error(), "long before") {
		t.Errorf("the failures are %+v", o.failed)
	}
}
