package aws

import (
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/kubeconfigtest"
)

func (m machine) hasStale(want ...string) {
	m.t.Helper()
	if got := strings.Fields(m.Run("kcm", "ls", "-l", "stale", "-o", "name").Stdout); !slices.Equal(got, want) {
		m.t.Fatalf("the stale contexts are %q, want %q", got, want)
	}
}

func TestALostAccountIsStaleUntilItReturns(t *testing.T) {
	m, _ := withFleet(t)
	const sync = "kcm sync eks --sso-session corp --prune"
	names := fleetNames("Admin")
	m.run(sync, 0)
	m.AWS.Assign(staging)
	m.run(sync, 0, "now stale", "kcm rm -l stale")
	m.hasStale(names[1], names[3])
	m.run(sync, 0, "nothing written")

	m.AWS.Assign(staging, "Admin")
	m.run(sync, 0)
	m.hasStale()

	m.AWS.Assign(staging)
	m.run(sync, 0)
	m.run("kcm rm -l stale", 0)
	m.hasContexts(names[0], names[2])
}

func TestAPreferenceLeavesTheOtherRolesStale(t *testing.T) {
	m, _ := withFleet(t)
	m.AWS.Assign(staging, "Admin", "ReadOnly")
	admins, readers := fleetNames("Admin"), fleetNames("ReadOnly")
	m.run("kcm sync eks --sso-session corp", 0)
	m.run("kcm sync eks --sso-session corp --prefer-role ReadOnly*,Admin* --exclude web --prune --save corp", 0, "ReadOnly is preferred")
	m.hasStale(admins[1])
	m.run("kcm rm -l stale", 0)
	m.run("kcm sync", 0, "nothing written")
	m.hasContexts(admins[0], admins[2], admins[3], readers[1], readers[3])
}

func TestASyncNamesAnotherToolsContextOfAGoneCluster(t *testing.T) {
	m, clusters := withFleet(t)
	m.Write(t, m.Kubeconfig, kubeconfigtest.Single("theirs", clusters[0].Endpoint, "fake-token"))
	m.run("kcm sync eks --sso-session corp", 0)
	m.AWS.RemoveCluster(clusters[0])
	m.run("kcm sync eks --sso-session corp --prune", 0, "no longer exists: theirs", "kcm rm theirs")
	m.hasContexts(append(fleetNames("Admin")[1:], "theirs")...)
}
