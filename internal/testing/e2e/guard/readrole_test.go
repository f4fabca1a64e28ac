//go:build unix

package guard

import (
	"encoding/json"
	"strings"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

// withIdentityCenter makes "prod" sign as the role Admin of a login. It adds "by-profile",
// which does so through a profile, and "by-role", which assumes a role with that profile.
func (m machine) withIdentityCenter() (tokenFile string) {
	const account = standin.DefaultAccount
	m.AWS.Assign(account, "Admin", testcluster.ReaderRole, "ReadWrite")
	tokenFile, err := m.AWS.LogIn(m.Home, "corp", time.Hour)
	if err != nil {
		m.t.Fatal(err)
	}
	m.Write(m.t, ".aws/config", standin.SSOConfig("corp")+"[profile boss]\nsso_session = corp\nsso_account_id = "+account+"\nsso_role_name = Admin\n")
	m.t.Cleanup(func() { m.Write(m.t, ".aws/config", "") })
	sync := "kcm sync eks --region " + m.cluster.EKS.Region
	m.open().works("kcm rm prod --yes && " + sync + " --sso-session corp --role Admin --alias prod && " + sync + " --profile boss --role-arn arn:aws:iam::" + account + ":role/deployer --alias by-role && " +
		"kubectl config set-credentials by-profile --exec-api-version client.authentication.k8s.io/v1beta1 --exec-command kcm --exec-arg token,eks,--cluster-name,test,--profile,boss && " +
		`kubectl config set-context by-profile --user by-profile --cluster "$(kubectl config view --context prod --minify -o 'jsonpath={.clusters[0].name}')" && kcm use prod --global`)
	return tokenFile
}

func (m machine) testReadRole() {
	testenv.Need(m.t, "aws")
	login := m.withIdentityCenter()
	m.admin("create", "clusterrole", "reader", "--verb", "get,list", "--resource", "configmaps")
	m.admin("create", "clusterrolebinding", "reader", "--clusterrole", "reader", "--group", testcluster.ReaderRole)
	rule := func(level, role string) {
		m.Write(m.t, ".config/kcm/config.yaml", "followAWS: true\nprotected: {names: [prod], access: "+level+", readRole: '"+role+"'}")
	}
	const whoAmI, reader, admin = "kubectl --context prod auth whoami", "SSO_Reader_", "SSO_Admin_"
	term := m.open()
	term.works(whoAmI, admin) // its token is now warm

	rule("read-only", "*der")
	term.works("kcm status", `the one that matches "*der" signs`)
	m.AWS.ResetCalls()
	for _, context := range []string{"prod", "by-profile", "by-role"} {
		term.works("kubectl --context " + context + " get configmap greeting")
		term.fails("kubectl --context "+context+" create configmap by-reader", reader, "cannot create")
	}
	if calls := m.AWS.Calls("ListAccountRoles"); calls != 1 {
		m.t.Errorf("the roles were listed %d times", calls)
	}
	term.works("kcm status", "Identity Reader in", "without a pin the read role signs", "Read role Reader signs")
	term.works("kcm use prod --global --yes", "the read role signs")
	var status struct {
		Access   string
		ReadRole struct{ Name string }
	}
	if err := json.Unmarshal([]byte(term.works("kcm status -o json")), &status); err != nil || status.Access != "read-only" || status.ReadRole.Name != "Reader" {
		m.t.Errorf("the status is %+v: %v", status, err)
	}
	if said, _ := term.run("kcm doctor"); strings.Contains(said, "refused") || strings.Contains(said, "reaches it") {
		m.t.Errorf("the doctor says %s", said)
	}
	if traced := term.works(whoAmI + " && GODEBUG=inittrace=1 " + whoAmI); strings.Contains(traced, "init kcm/internal/aws/awsauth") {
		m.t.Error("a warm token of the read role started the libraries")
	}

	// Both roles have warm tokens from here on.
	term.works("kcm unlock prod --global --yes --for 1h; kubectl --context prod create configmap by-admin")
	term.works("kcm lock; "+whoAmI, reader)
	pinned := m.open()
	pinned.works("kcm use prod && "+whoAmI, admin)
	pinned.works("kcm status", "corp/Admin in", "Reader signs for the AWS tools")
	pinned.works("aws sts get-caller-identity", reader)
	pinned.works("kcm unlock --yes; aws sts get-caller-identity", admin)
	pinned.works("kcm lock")

	for role, cause := range map[string]string{"View*": "matches none of your roles", "Read*": "matches ReadWrite"} {
		rule("read-only", role)
		term.fails("kubectl --context prod create configmap by-reader", cause, "kcm env --stable")
		pinned.fails("kcm token aws", cause, "kcm unlock prod")
		term.works("kcm status", "even reads are refused", cause)
		term.works("kcm doctor || true", "has no read role", cause)
	}
	rule("locked", "Reader")
	term.fails(whoAmI, "is locked")
	rule("ask", "Reader")
	term.works(whoAmI, admin)
	rule("read-only", "Reader")
	m.Write(m.t, login, strings.Replace(m.Read(m.t, login), `"refreshToken"`, `"unused"`, 1))
	pinned.works("kcm unlock --yes --for 2h", "the login ends before the unlock does", "kcm login")
	m.holds("by-reader", false)
	m.holds("by-admin", true)
}

func (m machine) testNoPin() {
	m.Write(m.t, ".config/kcm/config.yaml", "protected: {names: [prod], access: read-only, readRole: Reader}")
	term := m.open()
	term.works("kcm use prod --global --yes", "even reads are refused")
	for range 2 {
		// With no discovery cache, kubectl runs the plugin five times.
		said := term.fails("kubectl --context prod --cache-dir $(mktemp -d) delete configmap greeting", "needs a login to Identity Center")
		lines := strings.Split(said, "\n")
		if strings.Count(said, "kcm env --stable") != 2 || !strings.Contains(lines[len(lines)-3], "kcm env --stable") {
			m.t.Errorf("want the remedy first, and again above kubectl's last two lines:\n%s", said)
		}
	}
	m.holds("greeting", true)
	term.works("kcm status", "the cluster is read-only, but without a pin even reads are refused")
	term.works("kcm doctor || true", "without a pin even reads are refused")
	term.works("kcm ls", "read-only")
}
