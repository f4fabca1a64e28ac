package awsauth_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"kcm/internal/aws/awsauth"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
)

const (
	other   = "444455556666"
	roleARN = "arn:aws:iam::" + other + ":role/admin"
	hidden  = "hunter2"
)

func setUp(t *testing.T, config string) *testenv.Env {
	t.Helper()
	env := testenv.New(t)
	env.Apply(t)
	env.Write(t, ".aws/config", config)
	env.Write(t, ".aws/credentials", "[base]\n"+keys(env.AWS.NewKey(standin.DefaultAccount, "base")))
	return env
}

func keys(k standin.Key) string {
	return fmt.Sprintf("aws_access_key_id = %s\naws_secret_access_key = %s\n", k.ID, k.Secret)
}

func unset(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		t.Setenv(name, "")
		must(t, os.Unsetenv(name))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v (%s)", err, hint.Of(err))
	}
}

// who returns the ARN behind a profile's credentials.
func who(ctx context.Context, env *testenv.Env, l *awsauth.Loader, profile string) (string, error) {
	id, err := l.Profile(ctx, profile)
	if err != nil {
		return "", err
	}
	c, err := id.Credentials(ctx)
	k, _ := env.AWS.Key(c.AccessKeyID)
	return k.ARN, err
}

func is(t *testing.T, env *testenv.Env, l *awsauth.Loader, profile, want string) {
	t.Helper()
	arn, err := who(t.Context(), env, l, profile)
	if must(t, err); !strings.Contains(arn, want) {
		t.Errorf("profile %q is %q, want %s", profile, arn, want)
	}
}

func explains(t *testing.T, err error, phrase string) {
	t.Helper()
	message := fmt.Sprintf("%v\n%s", err, hint.Of(err))
	if hint.Of(err) == "" || !strings.Contains(message, phrase) || strings.Contains(message, hidden) {
		t.Errorf("want a remedy, no secret and %q, but got:\n%s", phrase, message)
	}
}

func fails(t *testing.T, env *testenv.Env, l *awsauth.Loader, profile, phrase string) {
	t.Helper()
	_, err := who(t.Context(), env, l, profile)
	explains(t, err, phrase)
}

const roleProfile = "[profile role]\nrole_arn = " + roleARN + "\nsource_profile = base\n"

func TestEachKindOfProfileBeatsExportedKeys(t *testing.T) {
	env := setUp(t, roleProfile+standin.SSOConfig("corp")+`
[profile chained]
role_arn = arn:aws:iam::444455556666:role/second
source_profile = role
external_id = e1
role_session_name = me
[profile "two words"]
role_arn = arn:aws:iam::444455556666:role/quoted
source_profile = base
[profile exported]
role_arn = arn:aws:iam::444455556666:role/exported
credential_source = Environment
[profile web]
role_arn = arn:aws:iam::444455556666:role/web
web_identity_token_file = web-token
[profile sso]
sso_session = corp
sso_account_id = 444455556666
sso_role_name = New
[profile legacy]
sso_start_url = `+standin.StartURL+`
sso_region = us-east-1
sso_account_id = 444455556666
sso_role_name = Old
[profile settings-only]
region = eu-west-1
[bare]
role_arn = ignored
`)
	t.Chdir(env.Home)
	env.Write(t, "web-token", "w1\n")
	env.AWS.AddRole(standin.Role{ARN: "arn:aws:iam::" + other + ":role/second", ExternalID: "e1"})
	env.AWS.AddRole(standin.Role{ARN: "arn:aws:iam::" + other + ":role/web", WebToken: "w1"})
	env.AWS.Assign(other, "New", "Old")
	for _, key := range []string{"corp", standin.StartURL} {
		_, err := env.AWS.LogIn(env.Home, key, time.Hour)
		must(t, err)
	}
	// The general variable alone must reach the clients inside the chain.
	unset(t, "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL_SSO", "AWS_ENDPOINT_URL_SSO_OIDC")

	want := map[string]string{
		"": "user/default", "base": "user/base", "role": "role/admin/kcm", "chained": "role/second/me", "two words": "role/quoted",
		"exported": "role/exported", "web": "role/web", "sso": "_New_", "legacy": "_Old_",
	}
	var loader awsauth.Loader
	for profile, arn := range want {
		is(t, env, &loader, profile, arn)
	}
	if n := env.AWS.Calls("AssumeRole"); n != 4 {
		t.Errorf("four roles took %d calls", n)
	}
	catalogue, err := awsauth.ReadCatalogue()
	must(t, err)
	if got := catalogue.Profiles(); !slices.Equal(got, []string{"base", "chained", "exported", "legacy", "role", "sso", "two words", "web"}) {
		t.Errorf("the profiles are %q", got)
	}

	t.Setenv("AWS_PROFILE", "base")
	is(t, env, &loader, "", "user/default")
	unset(t, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	is(t, env, &loader, "", "user/base")
}

// serveMachine gives the machine a role, through a mock on loopback.
func serveMachine(t *testing.T, env *testenv.Env) string {
	t.Helper()
	k := env.AWS.NewKey(other, "machine")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		if strings.HasSuffix(r.URL.Path, "/machine") {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Expiration":"2100-01-01T00:00:00Z"}`, k.ID, k.Secret)
		} else {
			fmt.Fprint(w, "machine")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyTheAmbientLoginFallsThroughToTheMachine(t *testing.T) {
	for _, kind := range []string{"instance", "container"} {
		t.Run(kind, func(t *testing.T) {
			env := setUp(t, "[default]\nregion = eu-west-1\n[profile empty]\nregion = eu-west-1\n[profile sourceless]\nrole_arn = "+roleARN+"\n")
			unset(t, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
			if url := serveMachine(t, env); kind == "instance" {
				t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", url)
				t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
			} else {
				t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url+"/machine")
			}
			var loader awsauth.Loader
			is(t, env, &loader, "", "user/machine")
			fails(t, env, &loader, "empty", `profile "empty" has no credentials`)
			fails(t, env, &loader, "sourceless", "credential_source")
		})
	}
}

func TestASilentMetadataServiceIsGivenUpOn(t *testing.T) {
	testenv.Slow(t, "waits for a time limit")
	env := setUp(t, "")
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	unset(t, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", silent.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	fails(t, env, &awsauth.Loader{}, "", "no AWS credentials were found\nname a profile with --profile or AWS_PROFILE: base")
}

func TestBadConfigurationIsExplained(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the programs are for sh")
	}
	for phrase, config := range map[string]string{
		`there is no AWS profile "p"`: "[p]\nregion = eu-west-1\n",
		"needs aws_access_key_id and": "[profile p]\naws_access_key_id = " + hidden + "\n",
		"nowhere":                     "[profile p]\nrole_arn = " + roleARN + "\nsource_profile = nowhere\n",
		"is not valid":                "[profile p]\nrole_arn = " + roleARN + "\nsource_profile = q\n[profile q]\nrole_arn = " + roleARN + "\nsource_profile = p\n",
		"credential_source must be":   "[profile p]\nrole_arn = " + roleARN + "\ncredential_source = Moon\n",
		"sso_role_name":               "[profile p]\nsso_session = corp\nsso_account_id = 1\n" + standin.SSOConfig("corp"),
		`line 4 lacks its "]"`:        "[profile p]\naws_access_key_id = a\naws_secret_access_key = b\n[profile q\naws_access_key_id = c\n",
		"line 2 is neither":           "[profile p]\n" + hidden + "\n",
		"line 3 repeats a key":        "[profile p]\nkey = 1\nKEY = " + hidden + "\n",
		"program that was not found":  "[profile p]\ncredential_process = TOKEN=" + hidden + " no-such-program\n",
		"quote is not closed":         "[profile p]\ncredential_process = echo '" + hidden + "\n",
		"web identity token":          "[profile p]\nrole_arn = " + roleARN + "\nweb_identity_token_file = no-such-file\n",
		"did not print credentials":   "[profile p]\ncredential_process = echo " + hidden + "\n",
		"exit status 3":               "[profile p]\ncredential_process = sh -c 'exit 3'\n",
		"aws login --profile p":       "[profile p]\nlogin_session = arn:aws:iam::" + other + ":user/me\n",
	} {
		t.Run(phrase, func(t *testing.T) { fails(t, setUp(t, config), &awsauth.Loader{}, "p", phrase) })
	}
}

func TestAnErrorThatQuotesTheRequestIsCutShort(t *testing.T) {
	env := setUp(t, roleProfile)
	env.AWS.Fail(standin.Fault{Code: "SignatureDoesNotMatch", Message: "The signature does not match.\n\nThe canonical string was\n" + hidden})
	fails(t, env, &awsauth.Loader{}, "role", "clock")
}

func TestMFA(t *testing.T) {
	env := setUp(t, roleProfile+"mfa_serial = device\n")
	env.AWS.AddRole(standin.Role{ARN: roleARN, MFASerial: "device", MFACode: "123456"})
	answering := func(code string) *awsauth.Loader {
		return &awsauth.Loader{MFA: func(string) (string, error) { return code, nil }}
	}
	fails(t, env, &awsauth.Loader{}, "role", "no terminal")
	fails(t, env, answering(hidden), "role", "six digits")
	fails(t, env, answering("654321"), "role", "next code")

	ctx, cancel := context.WithCancel(t.Context())
	_, err := who(ctx, env, &awsauth.Loader{MFA: func(string) (string, error) {
		cancel()
		<-t.Context().Done()
		return "", nil
	}}, "role")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted prompt gave %v", err)
	}

	is(t, env, answering("123 456\n"), "role", "role/admin")
	// The session outlives the loader, so nobody has to be asked.
	is(t, env, &awsauth.Loader{}, "role", "role/admin")
}

func TestWhatTheAWSCLICannotReadIsReadAsTheSDKDoes(t *testing.T) {
	for name, config := range map[string]string{
		"quoted keys":           "[profile p]\naws_access_key_id = \"ID\"\naws_secret_access_key = 'SECRET' # mine\n",
		"a repeated section":    "[profile p]\naws_access_key_id = old\n[profile p]\nKEYS",
		"a heading with spaces": "[ profile p ]\nKEYS",
		"keys beside a process": "stray words\n[profile p]\nKEYScredential_process = false\n",
	} {
		t.Run(name, func(t *testing.T) {
			env := setUp(t, "")
			k := env.AWS.NewKey(standin.DefaultAccount, "forgiven")
			env.Write(t, ".aws/config", strings.NewReplacer("KEYS", keys(k), "ID", k.ID, "SECRET", k.Secret).Replace(config))
			is(t, env, &awsauth.Loader{}, "p", "user/forgiven")
		})
	}
}
