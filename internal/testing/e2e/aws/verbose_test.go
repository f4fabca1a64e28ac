package aws

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// machine.run also fails if a secret is printed.
func TestVerboseShowsTheSourceAndEachCall(t *testing.T) {
	m := withCluster(t)
	m.AWS.Assign(account, "Admin")
	m.Write(t, ".aws/credentials", "[sso]\naws_access_key_id = old\naws_secret_access_key = standin-secret-old\n")
	m.Write(t, ".aws/config", standin.SSOConfig("corp")+"[profile sso]\nsso_session = corp\nsso_account_id = "+account+"\nsso_role_name = Admin\n"+
		"[profile p]\nsource_profile = sso\nrole_arn = "+admin+"\n")
	m.run("kcm login --use-device-code --verbose", 0, "RegisterClient", "CreateToken")

	m.AWS.ResetCalls()
	m.AWS.Fail(standin.Fault{Action: "ListRegions"})
	r := m.run("kcm sync eks --profile p --verbose", 0,
		`profile "p": chose role_arn `+admin, `profile "sso": chose the Identity Center role`, "passed over the keys in ~/.aws/credentials",
		"SSO GetRoleCredentials "+account+" Admin in us-east-1", "403 Forbidden", "EKS DescribeCluster a in us-east-1 at "+m.AWS.Host+": 200 OK")
	if lines := strings.Count(r.Stderr, " ms)\n"); lines != m.AWS.Calls("") {
		t.Errorf("%d calls gave %d lines", m.AWS.Calls(""), lines)
	}

	// kubectl takes the flags from the kubeconfig, so a variable stands in.
	m.Set("KCM_VERBOSE", "1")
	for _, phrase := range []string{"signing for cluster a in us-east-1 with role " + admin, "a saved token"} {
		r := testenv.Run(m.plugin("a.us-east-1.p"))
		if time.Until(m.parse(r).expires) <= 0 || !strings.Contains(r.Stderr, phrase) || strings.Contains(r.Stderr, "k8s-aws-v1") {
			t.Errorf("want %q and no token in the trace, got %v", phrase, r)
		}
	}
	if r := m.run("kcm ls", 0); r.Stderr != "" {
		t.Errorf("a command that makes no call said %q", r.Stderr)
	}
}

func TestVerboseDoctorShowsThePluginAndTheCall(t *testing.T) {
	m := newMachine(t)
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	m.AWS.AddCluster(standin.Cluster{Name: "a", Endpoint: server.URL, CA: ca})
	m.run("kcm sync eks --region us-east-1", 0)
	said := m.Run("kcm", "doctor", "--online", "--verbose").Stderr
	if !strings.Contains(said, "run kcm: exit status 0") || !strings.Contains(said, "GET "+server.Listener.Addr().String()) {
		t.Errorf("the trace is %s", said)
	}
}
