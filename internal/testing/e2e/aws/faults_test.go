package aws

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func withCluster(t *testing.T) machine {
	t.Helper()
	m := newMachine(t)
	m.AWS.AddCluster(standin.Cluster{Name: "a"})
	return m
}

func (m machine) startFrom(sample string) string {
	m.t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.Root(), "testdata", "kubeconfigs", sample))
	m.must(err)
	m.Write(m.t, m.Kubeconfig, string(content))
	return string(content)
}

func TestTenProvisionersAtOnceAllLand(t *testing.T) {
	m := newMachine(t)
	m.startFrom("canonical.yaml")
	var names []string
	for name := range m.config().Contexts {
		names = append(names, name)
	}
	var all sync.WaitGroup
	for i := range 10 {
		name := m.AWS.AddCluster(standin.Cluster{Name: fmt.Sprint("c", i)}).Name
		names = append(names, name+suffix)
		all.Go(func() {
			if r := m.Run("kcm", "sync", "eks", "--name", name, "--prune"); r.Code != 0 {
				t.Error(r)
			}
		})
	}
	all.Wait()
	m.hasContexts(names...)
}

func TestFilesThatBreakTheAWSCLI(t *testing.T) {
	for sample, kept := range map[string]string{"lists-null.yaml": "kind: Config", "bystander-yes-quoted.yaml": `"yes"`} {
		m := withCluster(t)
		m.startFrom(sample)
		m.run("kcm sync eks", 0)
		m.actsAs("a"+suffix, standin.DefaultKey.ARN)
		if after := m.Read(t, m.Kubeconfig); !strings.Contains(after, kept) {
			t.Errorf("%s lost %s:\n%s", sample, kept, after)
		}
	}
}

func TestANamespaceAndAProxySurviveASync(t *testing.T) {
	m := withCluster(t)
	m.run("kcm sync eks", 0)
	config := m.config()
	config.Contexts["a"+suffix].Namespace, config.Clusters["a"+suffix].ProxyURL = "mine", "http://proxy.invalid"
	m.must(clientcmd.WriteToFile(*config, m.Kubeconfig))
	m.AWS.AddCluster(standin.Cluster{Name: "a", Endpoint: "https://moved.invalid"})
	m.run("kcm sync eks", 0)
	config = m.config()
	if c := config.Clusters["a"+suffix]; c.Server != "https://moved.invalid" || c.ProxyURL != "http://proxy.invalid" || config.Contexts["a"+suffix].Namespace != "mine" {
		t.Errorf("got:\n%s", m.Read(t, m.Kubeconfig))
	}
}

func TestAViewerContextStaysAViewer(t *testing.T) {
	m := withCluster(t)
	m.run("kcm sync eks --name a --alias view --role-arn arn:aws:iam::"+account+":role/viewer", 0)
	m.run("kcm sync eks --name a --alias edit --role-arn "+admin, 0)
	m.called("AssumeRole", 0)
	m.actsAs("view", "assumed-role/viewer/")
	m.actsAs("edit", "assumed-role/admin/")
}

func TestAProfileSignsWhateverIsExportedLater(t *testing.T) {
	m := withCluster(t)
	m.Write(t, ".aws/config", profile("work", m.AWS.NewKey(account, "worker")))
	m.Unset("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	m.Set("AWS_PROFILE", "work")
	m.run("kcm sync eks", 0)
	m.Unset("AWS_PROFILE")
	k := m.AWS.NewKey(other, "stranger")
	m.Set("AWS_ACCESS_KEY_ID", k.ID)
	m.Set("AWS_SECRET_ACCESS_KEY", k.Secret)
	m.actsAs("a.us-east-1.work", "user/worker")
}

func TestAConfigFileIsRememberedByTheEntry(t *testing.T) {
	m := withCluster(t)
	m.Write(t, "team/aws.ini", profile("team", m.AWS.NewKey(account, "member")))
	m.Set("AWS_CONFIG_FILE", "team/aws.ini")
	m.run("kcm sync eks --profile team", 0)
	m.Unset("AWS_CONFIG_FILE")
	m.Home = t.TempDir() // This moves the working directory.
	m.actsAs("a.us-east-1.team", "user/member")
}

func TestARoleInAnotherAccountDiscovers(t *testing.T) {
	m := withCluster(t)
	m.AWS.AddCluster(standin.Cluster{Name: "b", Account: other})
	m.run("kcm sync eks --role-arn arn:aws:iam::"+other+":role/guest", 0)
	m.hasContexts("b.us-east-1." + other + ".guest")
	m.actsAs("b.us-east-1."+other+".guest", other+":assumed-role/guest/")
}

func TestShortLivedCredentialsShortenTheToken(t *testing.T) {
	m := newMachine(t)
	m.AWS.AddRole(standin.Role{ARN: admin, Lifetime: 3 * time.Minute})
	if c := m.parse(m.run("kcm token eks --cluster-name a --role-arn "+admin, 0)); c.expires.After(c.Expires) {
		t.Errorf("the token claims %s, and its key ends at %s", c.expires, c.Expires)
	}
}

func TestWithoutCredentialsTheRemedyIsNamed(t *testing.T) {
	m := newMachine(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	m.Set("AWS_EC2_METADATA_SERVICE_ENDPOINT", silent.URL)
	m.Unset("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED")
	m.run("kcm token eks --cluster-name a", 1, "no AWS credentials", "kcm: hint:", "AWS_ACCESS_KEY_ID")
	m.run("kcm sync eks", 1, "no AWS credentials", "kcm: hint:", "AWS_ACCESS_KEY_ID")
}

func TestAFailedDiscoveryPrunesNothing(t *testing.T) {
	m := withCluster(t)
	far := m.AWS.AddCluster(standin.Cluster{Name: "b", Region: "eu-west-1"})
	m.AWS.AddCluster(standin.Cluster{Name: "soon", Status: "CREATING"})
	m.run("kcm sync eks", 0, "soon", "CREATING")
	before := m.Read(t, m.Kubeconfig)
	m.AWS.RemoveCluster(far)

	for _, c := range []struct {
		fault  standin.Fault
		flags  string
		code   int
		phrase string
	}{
		{standin.Fault{Service: "eks", Region: "eu-west-1", Status: http.StatusInternalServerError}, "", 3, "eu-west-1"},
		{standin.Fault{Service: "eks", Region: "eu-west-1"}, "", 0, "eu-west-1"},
		{standin.Fault{Service: "eks", Region: "eu-west-1"}, "--region eu-west-1 --region us-east-1", 3, "eks:ListClusters"},
		{standin.Fault{Service: "eks"}, "", 1, "eks:ListClusters"},
		{standin.Fault{Code: "ExpiredToken", Message: "The token has expired"}, "", 1, "get new ones"},
	} {
		m.AWS.Fail(c.fault)
		if c.code == 0 {
			// A routine denial leaves one cluster, which would become the current one.
			m.run("kcm use a"+suffix, 0)
			before = m.Read(t, m.Kubeconfig)
		}
		if m.run("kcm sync eks --prune "+c.flags, c.code, c.phrase); m.Read(t, m.Kubeconfig) != before {
			t.Fatalf("%+v changed the file", c.fault)
		}
		m.AWS.ClearFaults()
	}
	m.run("kcm sync eks --name nowhere", 1, `no cluster named "nowhere"`)
	m.run("kcm sync eks --prune", 0)
	m.hasContexts("a" + suffix)
}

func TestTheGeneralEndpointReachesTheCredentialChain(t *testing.T) {
	m := withCluster(t)
	m.Write(t, ".aws/config", profile("base", standin.DefaultKey)+"[profile role]\nsource_profile = base\nrole_arn = "+admin+"\n")
	// Whatever missed it would be refused by the proxy, and fail the test.
	m.Unset("AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL_EKS", "AWS_ENDPOINT_URL_ACCOUNT")
	m.run("kcm sync eks --profile role", 0)
	m.actsAs("a.us-east-1.role", "assumed-role/admin/")
}
