package eks_test

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/providertest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/providers/eks"
)

// These are the second and third account of a fleet.
const staging, dev = "200000000001", "200000000002"

// smallFleet has the cluster "api" in each of three accounts.
func smallFleet(t *testing.T) *testenv.Env {
	t.Helper()
	env := setUp(t)
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 3, Regions: 1, Clusters: 3}, env.Home)
	providertest.Must(t, err)
	env.AWS.SetPageSize(1)
	return env
}

func TestASessionGivesEveryAccountAndRole(t *testing.T) {
	env := smallFleet(t)
	env.AWS.Assign(dev, "Admin", "Billing", "Viewer")
	env.AWS.Fail(standin.Fault{Service: "eks", Caller: "_Billing_"})
	p := eks.Provider{SSOSession: standin.FleetSession}
	o := discover(t, p).has(t, 0, "api.us-east-1.platform-prod.Admin", "api.us-east-1.platform-staging.Admin",
		"api.us-east-1.platform-dev.Admin", "api.us-east-1.platform-dev.Viewer")
	if len(o.denied) != 1 {
		t.Errorf("a role without rights is routine, but got %+v", o.denied)
	}
	if got := args(o.clusters[0]); !strings.HasSuffix(got, "--sso-session corp --account "+account+" --sso-role Admin") {
		t.Errorf("got %s", got)
	}

	p.Accounts, p.Roles = []string{"*-dev", staging}, []string{"A*"}
	discover(t, p).has(t, 0, "api.us-east-1.platform-staging.Admin", "api.us-east-1.platform-dev.Admin")
	p.Roles = []string{"Root"}
	providertest.Fails(t, &p, "matches --role", "Admin, Billing, Viewer")
	p.Accounts = []string{"nothing"}
	providertest.Fails(t, &p, "matches --account", "platform-dev")
}

func TestAProfileForTheSameRoleIsRecognised(t *testing.T) {
	env := smallFleet(t)
	env.Write(t, ".aws/config", standin.SSOConfig("corp")+"[profile dev]\nsso_session = corp\nsso_account_id = "+dev+"\nsso_role_name = Admin\n")
	written := &api.AuthInfo{Exec: &api.ExecConfig{Command: "aws", Args: []string{"eks", "get-token", "--cluster-name", "api", "--profile", "dev"}}}
	for _, c := range discover(t, eks.Provider{SSOSession: "corp"}).clusters {
		if got := c.Recognise(written); got != (c.Facts["account"] == dev) {
			t.Errorf("%s: recognised is %v", c.Name, got)
		}
	}
}

func TestLostAccessIsAWarningAndNeverAList(t *testing.T) {
	env := smallFleet(t)
	p := eks.Provider{SSOSession: standin.FleetSession}
	p.Known = discover(t, p).known()
	env.AWS.Assign(dev)
	env.AWS.Assign(staging, "Viewer")
	o := discover(t, p)
	if _, listed := o.byScope[dev+"/us-east-1"]; listed || len(o.warnings) != 2 ||
		!strings.Contains(o.byScope[dev].Warning, "no longer lists account "+dev+" (platform-dev)") ||
		!strings.Contains(o.byScope[staging].Warning, "no longer lists role Admin") {
		t.Errorf("got %+v", o.byScope)
	}
	p.Accounts = []string{"*-prod"}
	if o := discover(t, p); len(o.warnings) != 0 {
		t.Errorf("accounts that were not asked for: %q", o.warnings)
	}
}

func TestOneFailingAccountStopsNoOther(t *testing.T) {
	env := smallFleet(t)
	env.AWS.Fail(standin.Fault{Action: "ListAccountRoles", Account: dev, Status: http.StatusInternalServerError})
	env.AWS.Fail(standin.Fault{Action: "GetRoleCredentials", Account: staging})
	o := discover(t, eks.Provider{SSOSession: standin.FleetSession}).has(t, 2, "api.us-east-1.platform-prod.Admin")
	providertest.Explains(t, o.byScope[staging].Err, "role Admin", "still assigns")
	providertest.Explains(t, o.byScope[dev].Err, "roles")

	env.AWS.EndLogins()
	providertest.Fails(t, &eks.Provider{SSOSession: standin.FleetSession}, "kcm login --sso-session corp")
}

func TestAnOrganisationIsWalked(t *testing.T) {
	env := smallFleet(t)
	p := eks.Provider{OrgRole: "Org"}
	env.AWS.AddRole(standin.Role{ARN: "arn:aws:iam::" + account + ":role/Org", Denied: true})
	o := discover(t, p).has(t, 0, "api.us-east-1.platform-prod", "api.us-east-1.platform-staging.Org", "api.us-east-1.platform-dev.Org")
	if got := args(o.clusters[1]); !strings.HasSuffix(got, "--role-arn arn:aws:iam::"+staging+":role/Org") {
		t.Errorf("got %s", got)
	}

	p.Known = o.known()
	env.AWS.AddAccount(standin.Account{ID: dev, Name: "platform-dev", State: "SUSPENDED"})
	env.AWS.AddRole(standin.Role{ARN: "arn:aws:iam::" + staging + ":role/Org", Denied: true})
	o = discover(t, p).has(t, 1, "api.us-east-1.platform-prod")
	providertest.Explains(t, o.byScope[staging].Err, "--account")
	if o.whole != 1 || !strings.Contains(o.byScope[dev].Warning, "no longer lists") {
		t.Errorf("got %+v", o.byScope)
	}

	env.AWS.SetOrganization(other)
	providertest.Fails(t, &p, "organizations:ListAccounts")
}

func TestAFleetIsFoundWholeWhenAFifthOfCallsAreThrottled(t *testing.T) {
	testenv.Long(t, "waits out throttling")
	for name, p := range map[string]eks.Provider{"session": {SSOSession: standin.FleetSession}, "organisation": {OrgRole: standin.FleetOrgRole}} {
		t.Run(name, func(t *testing.T) {
			env := setUp(t)
			_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 25, Regions: 4, Clusters: 60}, env.Home)
			providertest.Must(t, err)
			env.AWS.SetThrottle(0.2, 1)
			if o := discover(t, p); o.whole != 100 || len(o.clusters) != 60 || len(o.failed) != 0 {
				t.Errorf("%d scopes, %d clusters, failures: %+v", o.whole, len(o.clusters), o.failed)
			}
		})
	}
}
