package aws

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/testenv"
)

// startMoto points every AWS service at moto. The endpoints of its clusters look
// real, so nothing here may run kubectl against them.
func (m machine) startMoto() {
	m.t.Helper()
	cmd := m.Command(testenv.Need(m.t, "moto_server"), "-H", "127.0.0.1", "-p", "0")
	log, err := os.Create(filepath.Join(m.t.TempDir(), "moto.log"))
	m.must(err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	m.must(cmd.Start())
	m.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	listening := regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)
	for limit := time.Now().Add(2 * time.Minute); time.Now().Before(limit); time.Sleep(100 * time.Millisecond) {
		if match := listening.FindStringSubmatch(m.Read(m.t, log.Name())); match != nil {
			m.SetEndpoint(match[1])
			return
		}
	}
	m.t.Fatalf("moto did not start:\n%s", m.Read(m.t, log.Name()))
}

func TestSyncAgainstMotoOnAFileThatTheAWSCLIWrote(t *testing.T) {
	testenv.Need(t, "aws")
	m := newMachine(t)
	// Unlike Go, Python sends loopback requests to the proxy too.
	m.Set("NO_PROXY", "127.0.0.1")
	m.startMoto()
	for _, where := range []string{"--name old --region us-east-1", "--name new --region eu-west-1"} {
		m.run("aws eks create-cluster "+where+" --role-arn arn:aws:iam::123456789012:role/eks --resources-vpc-config {}", 0)
	}
	m.run("aws eks update-kubeconfig --region us-east-1 --name old", 0)
	const old, added = "arn:aws:eks:us-east-1:123456789012:cluster/old", "new.eu-west-1.123456789012"
	written, before := m.Read(t, m.Kubeconfig), m.config()

	m.run("kcm sync eks", 0, "--adopt")
	m.hasContexts(old, added)
	synced, after := m.Read(t, m.Kubeconfig), m.config()
	if after.CurrentContext != old || !reflect.DeepEqual(before.AuthInfos[old], after.AuthInfos[old]) {
		t.Errorf("the AWS CLI's context was touched:\n%s", synced)
	}
	rest := synced
	for line := range strings.Lines(written) {
		var kept bool
		if _, rest, kept = strings.Cut(rest, line); !kept {
			t.Fatalf("the line %q is gone from:\n%s", line, synced)
		}
	}
	if m.run("kcm sync eks", 0); m.Read(t, m.Kubeconfig) != synced {
		t.Error("a second sync changed the file")
	}

	m.run("kcm sync eks --region us-east-1 --adopt", 0)
	if args := m.plugin(old).Args; args[1] != "token" {
		t.Errorf("the adopted context runs %q", args)
	}
	m.run("aws eks delete-cluster --name new --region eu-west-1", 0)
	m.run("kcm sync eks --region eu-west-1 --region us-east-1 --prune", 0)
	m.hasContexts(old)
	m.run("aws eks update-kubeconfig --region us-east-1 --name old --alias again", 0)
	m.hasContexts(old, "again")
}
