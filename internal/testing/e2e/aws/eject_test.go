package aws

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// withoutKcm runs f while the program that the entries named does not exist.
func (m machine) withoutKcm(copied string, f func()) {
	m.t.Helper()
	m.must(os.Rename(copied, copied+".gone"))
	f()
	m.must(os.Rename(copied+".gone", copied))
}

// copyKcm installs a copy of kcm that the test may remove.
func (m machine) copyKcm() string {
	m.t.Helper()
	copied := filepath.Join(m.Bin, "kcm")
	m.Must(m.t, "cp", testenv.Kcm(m.t), copied)
	return copied
}

func TestAfterEjectKubectlIsTheSameUserWithoutKcm(t *testing.T) {
	awsCLI := testenv.Need(t, "aws")
	testenv.Need(t, "kubectl")
	m := newMachine(t)
	copied := m.copyKcm()
	_, err := m.AWS.AddFleet(standin.Fleet{Accounts: 1, Regions: 1}, m.Home)
	m.must(err)
	testcluster.Start(t, m.Env, testcluster.Options{Name: "prod"}).AcceptStandInSTS(t)
	awsConfig := "# mine\n" + m.Read(t, ".aws/config") + profile("keys", m.AWS.NewKey(account, "ann")) + "# no line end"
	m.Write(t, ".aws/config", awsConfig)
	ways := map[string]string{
		"ambient": "", "profile": "--profile keys", "role": "--profile keys --role-arn " + admin, "sso": "--sso-session corp",
	}
	const whoami = "kubectl auth whoami -o jsonpath={.status.userInfo.username} --context "
	users := map[string]string{}
	for name, flags := range ways {
		m.run("kcm sync eks --name prod --region us-east-1 --alias "+name+" "+flags, 0)
		users[name] = m.run(whoami+name, 0, "arn:aws").Stdout
	}
	before := m.Read(t, m.Kubeconfig)

	m.run("kcm eject", 1, "4 contexts", "1 AWS profile", "--yes")
	m.run("kcm eject --dry-run", 0, "+[profile platform-prod-Admin]", "+      command: "+awsCLI)
	if m.Read(t, m.Kubeconfig) != before || m.Read(t, ".aws/config") != awsConfig {
		t.Fatal("a file changed before there was consent")
	}
	m.run("kcm eject --yes", 0, "4 updated")
	added := "\n\n[profile platform-prod-Admin]\nsso_session = corp\nsso_account_id = " + account + "\nsso_role_name = Admin\n"
	if got := m.Read(t, ".aws/config"); got != awsConfig+added {
		t.Errorf("the AWS config is now:\n%s", got)
	}
	m.withoutKcm(copied, func() {
		for name, want := range users {
			if got := m.run(whoami+name, 0).Stdout; got != want {
				t.Errorf("%s was %s, and is now %s", name, want, got)
			}
		}
	})

	m.run("kcm eject --yes", 0, "no entry runs kcm")
	m.run("kcm sync eks --name prod --region us-east-1 --sso-session corp", 0, "your credential stays", "nothing written")
	m.run("kcm undo", 0)
	if m.Read(t, m.Kubeconfig) != before {
		t.Error("one undo did not take it back")
	}

	// The guard's remedy for an ejected entry brings kcm back.
	m.run("kcm eject --yes", 0)
	m.run("kcm protect ambient --access read-only", 0, `"kcm sync eks --force --auth kcm"`)
	m.run("kcm sync eks --force --auth kcm", 0, "1 updated")
	m.run(whoami+"ambient", 1, "is read-only")
}

func TestEjectSharesProfilesAndNamesWhatItCannotConvert(t *testing.T) {
	testenv.Need(t, "aws")
	m, _ := withFleet(t)
	// The first has the role already. The second has only the name that kcm would choose.
	awsConfig := m.Read(t, ".aws/config") +
		"[profile mine]\nsso_session = corp\nsso_account_id = " + account + "\nsso_role_name = Admin\n" +
		"[profile platform-staging-Admin]\nregion = us-east-1\n"
	m.Set("AWS_CONFIG_FILE", m.Write(t, "work/config", awsConfig))
	m.run("kcm sync eks --sso-session corp", 0)
	m.Unset("AWS_CONFIG_FILE")
	names := fleetNames("Admin")
	m.run("kcm tunnel apply "+names[0]+" --via ssh://bastion.invalid", 0)
	const plugin = "apiVersion: client.authentication.k8s.io/v1beta1"
	m.Write(t, "more.yaml", `
clusters: [{name: c, cluster: {server: "https://c.invalid"}}]
contexts: [{name: script, context: {cluster: c, user: script}}, {name: wrapped, context: {cluster: c, user: wrapped}}]
users:
- {name: script, user: {exec: {`+plugin+`, command: sh, args: [-c, "kcm token eks --cluster-name c | cat"]}}}
- {name: wrapped, user: {exec: {`+plugin+`, command: env, args: [A=b, kcm, token, eks, --cluster-id=1, --profile, mine]}}}
- {name: vault, user: {exec: {`+plugin+`, command: /opt/kcm, args: [token, vault, secret/lab]}}}
- {name: other, user: {exec: {`+plugin+`, command: aws, args: [eks, get-token, --cluster-name, kcm]}}}`)
	m.run("kcm import more.yaml", 0)

	m.run("kcm eject --yes", 3, "4 updated, 3 refused",
		names[0]+": it still needs kcm: kcm opens its tunnel", "script: it still needs kcm", `user vault: it still needs kcm: only "kcm token vault"`)
	if added := strings.TrimPrefix(m.Read(t, "work/config"), awsConfig); strings.Count(added, "[") != 1 ||
		!strings.Contains(added, "[profile platform-staging-Admin-2]") {
		t.Errorf("the AWS config gained:\n%s", added)
	}
	m.actsAs(names[2], account+":assumed-role/AWSReservedSSO_Admin_")
	m.actsAs(names[3], staging+":assumed-role/AWSReservedSSO_Admin_")
	const want = "env A=b aws eks get-token --cluster-id 1 --output json --profile mine"
	if got := strings.Join(m.plugin("wrapped").Args, " "); got != want {
		t.Errorf("the wrapped plugin is %s", got)
	}
}

func TestEjectNeedsTheAWSCLI(t *testing.T) {
	m := withCluster(t)
	m.copyKcm()
	m.run("kcm sync eks", 0)
	m.Set("PATH", m.Bin)
	m.run("kcm eject --yes", 1, "AWS CLI is not on PATH")
}
