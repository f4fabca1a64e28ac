package awsauth_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/text"
)

func runs(line string) *api.AuthInfo {
	words := strings.Fields(line)
	return &api.AuthInfo{Exec: &api.ExecConfig{Command: words[0], Args: words[1:]}}
}

func TestLoginOfNeedsNoCall(t *testing.T) {
	env := setUpSession(t)
	check := func(expired bool, left time.Duration) {
		t.Helper()
		env.AWS.ResetCalls()
		for _, line := range []string{"kcm token eks --cluster-name a --sso-session corp", "aws eks get-token --cluster-name a --profile sso"} {
			login, ok := awsauth.LoginOf(t.Context(), runs(line))
			if !ok || login.Expired() != expired || login.Command != "kcm login --sso-session corp" {
				t.Errorf("%s: got %+v", line, login)
			}
			if left != 0 && (time.Until(login.Expires)-left).Abs() > time.Minute {
				t.Errorf("%s: expires at %s", line, login.Expires)
			}
		}
		if calls := env.AWS.Calls(""); calls != 0 {
			t.Errorf("%d calls", calls)
		}
	}
	check(true, 0)
	_, err := env.AWS.LogIn(env.Home, "corp", time.Hour)
	must(t, err)
	check(false, time.Hour)
	_, err = env.AWS.LogIn(env.Home, "corp", -time.Hour)
	must(t, err)
	check(false, -time.Hour)
	env.AWS.EndLogins()
	fails(t, env, &awsauth.Loader{}, "sso", "has expired")
	check(true, -time.Hour)

	elsewhere := runs("aws eks get-token --cluster-name a --profile far")
	file := env.Write(t, "other", "[profile far]\nrole_arn = r\nsource_profile = old\n[profile old]\nsso_start_url = u\nsso_account_id = 1\n")
	elsewhere.Exec.Env = []api.ExecEnvVar{{Name: "AWS_CONFIG_FILE", Value: file}}
	if login, _ := awsauth.LoginOf(t.Context(), elsewhere); login.Name != "u" || login.Command != text.WithPathVariable("AWS_CONFIG_FILE", file, "kcm login --profile old") {
		t.Errorf("with another config file: %+v", login)
	}
	for _, line := range []string{"kcm token eks --cluster-name a --profile base", "kcm token eks --cluster-name a", "kubelogin get-token"} {
		if login, ok := awsauth.LoginOf(t.Context(), runs(line)); ok {
			t.Errorf("%s: got %+v", line, login)
		}
	}
}
