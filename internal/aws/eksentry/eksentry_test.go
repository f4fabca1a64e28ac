package eksentry

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"
)

const admin = "arn:aws:iam::111122223333:role/team/Admin"

var prod = Cluster{ARN: "arn:aws:eks:eu-west-1:111122223333:cluster/prod", Endpoint: "https://prod.invalid", CA: "Y2E="}

func TestNameIdentityAndCommand(t *testing.T) {
	const kcm = "kcm token eks --cluster-name prod --region eu-west-1"
	for _, c := range []struct {
		access                  Access
		who, identity, commands string
	}{
		{Access{}, "111122223333", "", kcm},
		{Access{Profile: "default"}, "111122223333", "", kcm + " --profile default"},
		{Access{Profile: "dev", Command: "/bin/kcm"}, "dev", "profile=dev", "/bin/" + kcm + " --profile dev"},
		{Access{RoleARN: admin}, "111122223333.Admin", "role=" + admin, kcm + " --role-arn " + admin},
		{Access{SSOSession: "corp", SSORole: "View", AccountName: "Pay (EU)\x1b"}, "Pay-EU.View", "sso=corp/View",
			kcm + " --sso-session corp --account 111122223333 --sso-role View"},
		{Access{Auth: AuthCLI, Profile: "dev", ConfigFile: "/c"}, "dev", "profile=dev",
			"AWS_CONFIG_FILE=/c aws --region eu-west-1 eks get-token --cluster-name prod --output json --profile dev"},
		{Access{Auth: AuthAuthenticator, Profile: "dev"}, "dev", "profile=dev",
			"AWS_REGION=eu-west-1 AWS_STS_REGIONAL_ENDPOINTS=regional AWS_PROFILE=dev AWS_ACCESS_KEY_ID= aws-iam-authenticator token -i prod"},
	} {
		entry, err := Build(prod, c.access)
		if err != nil {
			t.Fatal(err)
		}
		var line string
		for _, v := range entry.User.Exec.Env {
			line += v.Name + "=" + v.Value + " "
		}
		line += entry.User.Exec.Command + " " + strings.Join(entry.User.Exec.Args, " ")
		if entry.Name != "prod.eu-west-1."+c.who || entry.Identity != c.identity || line != c.commands {
			t.Errorf("%+v:\nname %s\nidentity %s\n%s", c.access, entry.Name, entry.Identity, line)
		}
		if entry.ID != prod.ARN || string(entry.Cluster.CertificateAuthorityData) != "ca" || !entry.Recognise(&entry.User) {
			t.Errorf("%+v: wrong ID or CA, or it does not recognise itself: %+v", c.access, entry)
		}
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for _, c := range []struct {
		cluster Cluster
		access  Access
		want    string
	}{
		{Cluster{ARN: "prod"}, Access{}, "not the ARN of an EKS cluster"},
		{Cluster{ARN: prod.ARN}, Access{}, "no endpoint"},
		{Cluster{ARN: prod.ARN, Endpoint: prod.Endpoint, CA: "!"}, Access{}, "not base64"},
		{prod, Access{Auth: "gcloud"}, "unknown --auth"},
		{prod, Access{Auth: AuthCLI, SSOSession: "corp"}, "needs --auth kcm"},
		{prod, Access{RoleARN: "Admin"}, "not the ARN of a role"},
		{prod, Access{ProxyURL: "ftp://me:hunter2@proxy"}, `"ftp://proxy" is not`},
	} {
		if _, err := Build(c.cluster, c.access); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestRecognise(t *testing.T) {
	const cli = "aws --region eu-west-1 eks get-token --cluster-name prod --output json"
	dev := Access{Profile: "dev"}
	for _, c := range []struct {
		line   string
		access Access
		want   bool
	}{
		{cli, Access{}, true},
		{"AWS_PROFILE=default " + cli, Access{}, true},
		{"AWS_PROFILE=dev " + cli, dev, true},
		{"AWS_PROFILE=dev " + cli, Access{}, false},
		{"AWS_PROFILE=other /usr/bin/" + cli + " --profile=dev", dev, true},
		{cli + " --role " + admin, Access{RoleARN: admin}, true},
		{cli + " --role " + admin, Access{}, false},
		{cli + " --role", Access{}, false},
		{"aws eks get-token --cluster-name other", Access{}, false},
		{"aws eks get-token", Access{}, false},
		{`C:\bin\aws-iam-authenticator.exe token --cache -i prod -r ` + admin, Access{RoleARN: admin}, true},
		{"aws-iam-authenticator token -i prod -e x -r " + admin, Access{RoleARN: admin}, false},
		{"AWS_ACCESS_KEY_ID=AKIA " + cli, Access{}, false},
		{"AWS_CONFIG_FILE=/other " + cli, Access{}, false},
		{"env AWS_PROFILE=dev " + cli, dev, true},
		{"aws-vault exec dev -- " + cli, dev, true},
		{"aws-vault exec dev -- " + cli, Access{}, false},
		{"sudo " + cli, Access{}, false},
		{"AWS_PROFILE=dev " + cli, Access{SSOSession: "corp", SSORole: "View", SameAs: []string{"dev"}}, true},
		{"AWS_PROFILE=dev " + cli, Access{SSOSession: "corp", SSORole: "View"}, false},
	} {
		exec, words := &api.ExecConfig{}, strings.Fields(c.line)
		for ; strings.Contains(words[0], "="); words = words[1:] {
			name, value, _ := strings.Cut(words[0], "=")
			exec.Env = append(exec.Env, api.ExecEnvVar{Name: name, Value: value})
		}
		exec.Command, exec.Args = words[0], words[1:]
		entry, err := Build(prod, c.access)
		if err != nil {
			t.Fatal(err)
		}
		if got := entry.Recognise(&api.AuthInfo{Exec: exec}); got != c.want {
			t.Errorf("%s as %q: got %v", c.line, entry.Identity, got)
		}
	}
}

func TestTheEnvironmentIsRecorded(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_PROFILE", "dev")
	t.Setenv("AWS_CONFIG_FILE", "relative")
	if a := (Access{}).WithEnvironment(); a.Profile != "dev" || !filepath.IsAbs(a.ConfigFile) {
		t.Errorf("got %+v", a)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	if a := (Access{}).WithEnvironment(); a.Profile != "" {
		t.Errorf("exported keys are in use, but profile %q was recorded", a.Profile)
	}
}
