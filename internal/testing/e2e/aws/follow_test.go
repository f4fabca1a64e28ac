//go:build unix

package aws

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/clients"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

const (
	deployer = "arn:aws:iam::" + other + ":role/deployer"
	whoAmI   = "aws sts get-caller-identity --query Arn --output text"
	// The contexts of [following].
	bySSO, byRole, byProfile, byShell = "sso", "role", "profile", "shell"
)

// following returns a machine with followAWS, exported keys, and a context for each way to sign.
func following(t *testing.T) machine {
	m := newMachine(t)
	m.AWS.AddCluster(standin.Cluster{Name: "far", Account: other, Region: "eu-west-1"})
	m.AWS.AddCluster(standin.Cluster{Name: "near", Region: "us-west-2"})
	m.AWS.Assign(other, "Admin", "Viewer")
	_, err := m.AWS.LogIn(m.Home, "corp", time.Hour)
	m.must(err)
	// The Go SDK by itself would not find this profile, or would take its old keys.
	m.Write(t, ".aws/config", standin.SSOConfig("corp")+profile("mine", m.AWS.NewKey(account, "mine"))+
		"[profile 'Team One']\nsso_session = corp\nsso_account_id = "+other+"\nsso_role_name = Viewer\noutput = yaml\n")
	m.Write(t, ".aws/credentials", "[Team One]\naws_access_key_id = old\naws_secret_access_key = old\n")
	m.run("kcm sync eks --region eu-west-1 --sso-session corp --role Admin --alias "+bySSO, 0)
	m.run("kcm sync eks --region eu-west-1 --role-arn "+deployer+" --alias "+byRole, 0)
	m.Must(t, "kcm", "sync", "eks", "--region", "eu-west-1", "--profile", "Team One", "--alias", byProfile)
	m.run("kcm sync eks --region us-west-2 --alias "+byShell, 0)
	m.Write(t, ".config/kcm/config.yaml", "version: 1\nfollowAWS: true\n")
	return m
}

// inShell runs a script in a bash that has loaded "kcm init", and returns its output.
func (m machine) inShell(script string) string {
	m.t.Helper()
	testenv.Need(m.t, "bash")
	return strings.TrimSpace(m.Must(m.t, "bash", "-c", "set -e\neval \"$(kcm init bash)\"\n"+script).Stdout)
}

func (m machine) prints(script string, phrases ...string) {
	m.t.Helper()
	out := m.inShell(script)
	for _, phrase := range phrases {
		if !strings.Contains(out, phrase) {
			m.t.Errorf("%s\nprinted %q, want %s", script, out, phrase)
		}
	}
}

func TestTheAWSToolsFollowTheContext(t *testing.T) {
	needCLI(t)
	m := following(t)
	sdk := filepath.Join(m.Bin, "sdk-whoami")
	if out, err := exec.Command("go", "build", "-o", sdk, "./testdata/whoami").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for context, want := range map[string][2]string{
		bySSO:     {other + ":assumed-role/AWSReservedSSO_Admin_", "eu-west-1"},
		byRole:    {other + ":assumed-role/deployer/", "eu-west-1"},
		byProfile: {other + ":assumed-role/AWSReservedSSO_Viewer_", "eu-west-1"},
		byShell:   {standin.DefaultKey.ARN, "us-west-2"},
	} {
		// The CLI lists a cluster only in the right account and region.
		cluster := map[string]string{"eu-west-1": "far", "us-west-2": "near"}[want[1]]
		m.prints("kcm use "+context+"\n"+whoAmI+"\naws eks list-clusters", want[0], cluster)
		m.prints("kcm exec "+context+" -- sdk-whoami", want[0], want[1])
	}
	m.prints("eval \"$(kcm env "+bySSO+")\"\nsdk-whoami", "_Admin_")
	m.prints("kcm use "+byProfile+"\naws sts get-caller-identity\n"+whoAmI+" --profile mine", "Account: ", "user/mine")
}

func TestTerraformsAWSProviderFollowsTheContext(t *testing.T) {
	plugins := clients.TerraformPlugins(t, "aws")
	m := following(t)
	m.Write(t, "main.tf", `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
data "aws_caller_identity" "me" {}
data "aws_eks_clusters" "all" {}
output "identity" { value = data.aws_caller_identity.me.arn }
output "clusters" { value = join(",", data.aws_eks_clusters.all.names) }
`)
	m.inShell("tofu init -plugin-dir=" + plugins)
	// A cluster is listed only in the right account and region.
	for context, want := range map[string][]string{
		bySSO:     {other + ":assumed-role/AWSReservedSSO_Admin_", `"far"`},
		byRole:    {other + ":assumed-role/deployer/", `"far"`},
		byProfile: {other + ":assumed-role/AWSReservedSSO_Viewer_", `"far"`},
		byShell:   {standin.DefaultKey.ARN, `"near"`},
	} {
		m.prints("kcm use "+context+"\ntofu plan -no-color", want...)
	}
}

func TestFollowingLeavesNoKeysAndEndsWithThePin(t *testing.T) {
	m := following(t)
	m.Set("AWS_PROFILE", "mine")
	for _, context := range []string{bySSO, byRole, byProfile} {
		if env := m.inShell("kcm use " + context + "\nkcm token aws >/dev/null\nenv"); strings.Contains(env, "standin-") ||
			strings.Contains(env, "AWS_ACCESS_KEY_ID=") {
			t.Errorf("the shell on %s holds keys:\n%s", context, env)
		}
	}
	const show = "\nenv | grep -E '^(KCM_)?AWS' | sort"
	before := m.inShell(show)
	for _, end := range []string{"kcm unset", "kcm use --global " + bySSO} {
		if after := m.inShell("kcm use " + byRole + "\nkcm use " + bySSO + "\nkcm use " + byProfile + "\n" + end + show); after != before {
			t.Errorf("after %s the variables are\n%s\nwant\n%s", end, after, before)
		}
	}
	m.run("kcm token aws", 1, "followAWS: true")
}

func TestKcmItselfGoesByTheUsersOwnVariables(t *testing.T) {
	for name, setUp := range map[string]func(machine){
		"exported keys": func(machine) {},
		"a profile": func(m machine) {
			m.Unset("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
			m.Set("AWS_PROFILE", "mine")
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := following(t)
			setUp(m)
			const sync, token = "kcm sync eks --kubeconfig ", "kcm token eks --cluster-name near"
			m.run(sync+"plain", 0)
			m.inShell("kcm use " + bySSO + "\n" + sync + "pinned\n" + token + " >token")
			if plain, pinned := m.Read(t, "plain"), m.Read(t, "pinned"); plain != pinned {
				t.Errorf("a sync in the pin wrote\n%s\nwant\n%s", pinned, plain)
			}
			if got, want := m.parse(testenv.Result{Stdout: m.Read(t, "token")}), m.parse(m.run(token, 0)); got.ARN != want.ARN {
				t.Errorf("a token in the pin is that of %s, want %s", got.ARN, want.ARN)
			}
		})
	}
}

func TestLostKeysAreNotReplacedByAnotherIdentity(t *testing.T) {
	m := following(t)
	m.Write(t, ".aws/config", m.Read(t, ".aws/config")+profile("default", m.AWS.NewKey(account, "someone-else")))
	pins := filepath.Join(m.Home, ".local", "state", "kcm", "pins")
	m.prints("kcm use "+bySSO+"\nrm -r '"+pins+"'\nkcm token eks --cluster-name near 2>&1 || true", "export them again")
}

func TestTheCLIAsTokenProgramAssumesItsRoleOnce(t *testing.T) {
	needCLI(t)
	m := following(t)
	m.must(os.Remove(m.Kubeconfig))
	m.run("kcm sync eks --region eu-west-1 --auth aws --alias cli --role-arn "+deployer, 0)
	plugin := strings.Join(m.plugin("cli").Args, " ")
	token := m.parse(testenv.Result{Stdout: m.inShell("kcm use cli\nKUBERNETES_EXEC_INFO='{\"apiVersion\":\"client.authentication.k8s.io/v1\"}' " + plugin)})
	if token.AssumedBy != standin.DefaultKey.ID {
		t.Errorf("the role was assumed by %s", token.AssumedBy)
	}
	m.prints("kcm use cli\n"+whoAmI, "assumed-role/deployer")
}

func TestFollowingStopsAtTheGuard(t *testing.T) {
	m := following(t)
	m.prints("kcm use --read-only "+bySSO+"\necho \"[${AWS_PROFILE-}${KCM_AWS-}]\"", "[]")

	m.Write(t, ".config/kcm/config.yaml", "version: 1\nfollowAWS: true\nprotected: {names: ["+byRole+"], access: locked}\n")
	// The other context leads to the same cluster.
	const use = "kcm use --yes " + bySSO + "\n"
	if out := m.inShell(use + "kcm token aws 2>&1 || true"); !strings.Contains(out, `run "kcm unlock profile",`) || strings.Contains(out, "standin-") {
		t.Errorf("a locked cluster gave %s", out)
	}
	var keys struct{ Expiration time.Time }
	m.must(json.Unmarshal([]byte(m.inShell(use+"kcm unlock --yes --for 5m >&2\nkcm token aws")), &keys))
	if left := time.Until(keys.Expiration); left <= 0 || left > 5*time.Minute+time.Second {
		t.Errorf("under an unlock of 5 minutes the keys last %s", left)
	}
}
