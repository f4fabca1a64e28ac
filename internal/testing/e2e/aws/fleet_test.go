package aws

import (
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

const staging = "200000000001"

// withFleet adds two accounts, with the clusters "api" and "web" in each.
func withFleet(t *testing.T) (machine, []standin.Cluster) {
	t.Helper()
	m := newMachine(t)
	clusters, err := m.AWS.AddFleet(standin.Fleet{Accounts: 2, Regions: 1, Clusters: 4}, m.Home)
	m.must(err)
	return m, clusters
}

func fleetNames(role string) (names []string) {
	for _, name := range []string{"api.us-east-1.platform-prod.", "api.us-east-1.platform-staging.", "web.us-east-1.platform-prod.", "web.us-east-1.platform-staging."} {
		names = append(names, name+role)
	}
	return names
}

func TestOneLoginGivesTheWholeFleet(t *testing.T) {
	m, clusters := withFleet(t)
	names := fleetNames("Admin")
	m.AWS.EndLogins()
	m.run("kcm sync eks --sso-session corp", 1, `kcm login --sso-session corp`)
	m.run("kcm login --sso-session corp", 0, standin.UserCode, "logged in")
	m.run("kcm sync eks --sso-session corp", 0)
	m.hasContexts(names...)
	m.actsAs(names[1], staging+":assumed-role/AWSReservedSSO_Admin_")

	m.AWS.Assign(staging)
	m.AWS.RemoveCluster(clusters[0])
	m.run("kcm sync eks --sso-session corp --prune", 0, "no longer lists account "+staging)
	m.hasContexts(names[1:]...)

	_, err := m.AWS.LogIn(m.Home, "corp", -time.Minute)
	m.must(err)
	m.actsAs(names[2], account+":assumed-role/AWSReservedSSO_Admin_")

	_, err = m.AWS.LogIn(m.Home, "corp", -time.Minute)
	m.must(err)
	m.AWS.EndLogins()
	if r := testenv.Run(m.plugin(names[2])); r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, `"kcm login --sso-session corp"`) {
		t.Errorf("an expired login gave %v", r)
	}
}

func TestKcmAndTheAWSCLIShareALogin(t *testing.T) {
	testenv.Need(t, "aws")
	m := newMachine(t)
	m.AWS.Assign(account, "Admin")
	m.Write(t, ".aws/config", standin.SSOConfig("corp")+"[profile p]\nsso_session = corp\nsso_account_id = "+account+"\nsso_role_name = Admin\n")
	m.run("aws sso login --sso-session corp --use-device-code --no-browser", 0)
	m.parse(m.run("kcm token eks --cluster-name a --profile p", 0))

	m.AWS.EndLogins()
	m.run("kcm login --profile p", 0)
	m.run("aws sts get-caller-identity --profile p", 0, "AWSReservedSSO_Admin_")
}

func TestAnOrganisationIsSyncedThroughOneRole(t *testing.T) {
	m, _ := withFleet(t)
	names := fleetNames("Org")
	m.run("kcm sync eks --org-role Org --account *-staging", 0)
	m.hasContexts(names[1], names[3])
	m.actsAs(names[1], staging+":assumed-role/Org/")

	m.AWS.AddRole(standin.Role{ARN: "arn:aws:iam::" + staging + ":role/Org", Denied: true})
	m.run("kcm sync eks --org-role Org --prune", 3, staging, "--account")
	m.hasContexts(names...)
}
