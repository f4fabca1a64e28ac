package awsauth_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"kcm/internal/aws/awsauth"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func setUpSession(t *testing.T) *testenv.Env {
	t.Helper()
	env := setUp(t, standin.SSOConfig("corp")+"[profile sso]\nsso_session = corp\nsso_account_id = "+other+"\nsso_role_name = Admin\n")
	env.AWS.Assign(other, "Admin")
	return env
}

func logIn(t *testing.T) error {
	t.Helper()
	session, err := new(awsauth.Loader).SessionOf(t.Context(), "")
	must(t, err)
	return session.Login(t.Context(), func(page, code string) {
		if code != standin.UserCode || !strings.HasSuffix(page, code) {
			t.Errorf("was shown %s and %s", page, code)
		}
	})
}

func TestLogin(t *testing.T) {
	env := setUpSession(t)
	fails(t, env, &awsauth.Loader{}, "sso", `run "kcm login --sso-session corp"`)
	for code, phrase := range map[string]string{"AccessDeniedException": "declined", "ExpiredTokenException": "not confirmed in time"} {
		env.AWS.AnswerPolls(code)
		explains(t, logIn(t), phrase)
	}
	env.AWS.AnswerPolls("AuthorizationPendingException")
	must(t, logIn(t))
	is(t, env, &awsauth.Loader{}, "sso", "_Admin_")

	// The name is the SHA-1 of "corp", as the AWS CLI has it.
	file := filepath.Join(env.Home, ".aws/sso/cache/ee0bfd2552fbd840c02cc48b6e823320543c450f.json")
	if !strings.Contains(env.Read(t, file), `"refreshToken"`) {
		t.Error("the login cannot be refreshed")
	}
}

func TestLoginNeedsToKnowTheSession(t *testing.T) {
	for phrase, config := range map[string]string{
		"kcm login --start-url": "",
		"--sso-session: a, b":   standin.SSOConfig("a") + standin.SSOConfig("b"),
		"sso_region":            "[sso-session a]\nsso_start_url = https://a.invalid/start#/\n",
	} {
		t.Run(phrase, func(t *testing.T) {
			setUp(t, config)
			_, err := new(awsauth.Loader).SessionOf(t.Context(), "")
			explains(t, err, phrase)
		})
	}
}

func TestManyCallersRefreshOnce(t *testing.T) {
	env := setUpSession(t)
	_, err := env.AWS.LogIn(env.Home, "corp", -time.Minute)
	must(t, err)
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			if _, err := who(t.Context(), env, &awsauth.Loader{Remember: true}, "sso"); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if refreshes, fetches := env.AWS.Calls("CreateToken"), env.AWS.Calls("GetRoleCredentials"); refreshes != 1 || fetches != 1 {
		t.Errorf("%d refreshes and %d fetches, want one of each", refreshes, fetches)
	}
}

func TestALoginThatCannotBeRefreshed(t *testing.T) {
	env := setUpSession(t)
	env.AWS.Fail(standin.Fault{Action: "CreateToken", Status: http.StatusServiceUnavailable})
	_, err := env.AWS.LogIn(env.Home, "corp", 3*time.Minute)
	must(t, err)
	is(t, env, &awsauth.Loader{}, "sso", "_Admin_")

	file, err := env.AWS.LogIn(env.Home, "corp", -time.Minute)
	must(t, err)
	fails(t, env, &awsauth.Loader{}, "sso", "try again later")
	env.AWS.ClearFaults()
	env.AWS.EndLogins()
	fails(t, env, &awsauth.Loader{}, "sso", "has expired\nrun \"kcm login --sso-session corp\"")

	must(t, os.WriteFile(file, []byte(`{"accessToken": `+hidden), 0o600))
	fails(t, env, &awsauth.Loader{}, "sso", "is damaged")
}
