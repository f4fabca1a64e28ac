package aws

import (
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// eventually runs a command until it prints a phrase. The limit only bounds a hang.
func (m machine) eventually(line, phrase string) {
	m.t.Helper()
	for limit := time.Now().Add(2 * time.Minute); time.Now().Before(limit); time.Sleep(200 * time.Millisecond) {
		if strings.Contains(m.run(line, 0).Stdout, phrase) {
			return
		}
	}
	m.run(line, 0, phrase)
}

func TestFromCredentialsToARealCluster(t *testing.T) {
	testenv.Need(t, "kubectl")
	m := newMachine(t)
	cluster := testcluster.Start(t, m.Env, testcluster.Options{Name: "prod", Controllers: true})
	// step gives a subtest a kubeconfig of its own.
	step := func(name string, f func(machine)) {
		t.Run(name, func(t *testing.T) {
			m.Kubeconfig = t.TempDir() + "/config"
			m.Set("KUBECONFIG", m.Kubeconfig)
			f(machine{m.Env, t})
		})
	}

	step("a rollout and its undo", func(m machine) {
		m.run("kcm sync eks", 0, "prod"+suffix)
		m.run("kubectl get ns", 0, "kube-system")
		m.run("kubectl auth whoami", 0, standin.DefaultKey.ARN)
		m.run("kubectl create deployment web --image=web:1", 0)
		const revision = `kubectl get deployment web -o jsonpath=revision={.metadata.annotations.deployment\.kubernetes\.io/revision},{..image}`
		m.eventually(revision, "revision=1,web:1")
		m.run("kubectl set image deployment/web web=web:2", 0)
		m.eventually(revision, "revision=2,web:2")
		m.run("kubectl rollout history deployment/web", 0, "\n1 ", "\n2 ")
		m.run("kubectl rollout undo deployment/web", 0, "rolled back")
		m.eventually(revision, "revision=3,web:1")
	})

	step("version v1, through a role", func(m machine) {
		m.run("kcm sync eks --name prod --role-arn "+admin+" --user-alias me", 0)
		m.run("kubectl config set-credentials me --exec-api-version=client.authentication.k8s.io/v1 --exec-interactive-mode=Never", 0)
		m.run("kubectl auth whoami", 0, "assumed-role/admin/EKSGetTokenAuth")
	})

	step("an Identity Center login", func(m machine) {
		m.Write(m.t, ".aws/config", standin.SSOConfig("corp"))
		m.AWS.Assign(account, "Admin")
		m.run("kcm login", 0)
		m.run("kcm sync eks --sso-session corp", 0)
		m.run("kubectl auth whoami", 0, "AWSReservedSSO_Admin_")
	})

	step("another account is turned away", func(m machine) {
		m.run("kcm sync eks --name prod --role-arn arn:aws:iam::"+other+":role/x --assume-role-arn "+admin, 0)
		m.run("kubectl get ns", 1, "logged in")
		if refusals := strings.Join(cluster.Refusals(), "\n"); !strings.Contains(refusals, "has no access") {
			m.t.Errorf("the refusals are %q", refusals)
		}
	})

	step("the AWS CLI's token", func(m machine) {
		testenv.Need(m.t, "aws")
		cluster.AcceptStandInSTS(m.t)
		m.run("kcm sync eks --auth aws", 0)
		if program := m.plugin("prod" + suffix).Args[0]; program != "aws" {
			m.t.Fatalf("the token comes from %s", program)
		}
		m.run("kubectl auth whoami", 0, standin.DefaultKey.ARN)
	})
}
