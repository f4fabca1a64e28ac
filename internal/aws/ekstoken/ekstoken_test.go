package ekstoken_test

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"kcm/internal/aws/ekstoken"
	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
)

const (
	account = standin.DefaultAccount
	roleARN = "arn:aws:iam::" + account + ":role/admin"
)

func setUp(t *testing.T) *testenv.Env {
	t.Helper()
	env := testenv.New(t)
	env.Apply(t)
	return env
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func get(t *testing.T, r ekstoken.Request) (warm.Token, *url.URL) {
	t.Helper()
	token, err := ekstoken.Get(t.Context(), r)
	must(t, err)
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token.Value, "k8s-aws-v1."))
	must(t, err)
	call, err := url.Parse(string(raw))
	must(t, err)
	return token, call
}

func signer(t *testing.T, r ekstoken.Request) string {
	t.Helper()
	_, call := get(t, r)
	id, _, _ := strings.Cut(call.Query().Get("X-Amz-Credential"), "/")
	return id
}

func profile(k standin.Key) string {
	return fmt.Sprintf("[p]\naws_access_key_id = %s\naws_secret_access_key = %s\n", k.ID, k.Secret)
}

func TestATokenNamesSTSItselfWhateverEndpointIsConfigured(t *testing.T) {
	env := setUp(t)
	for region, host := range map[string]string{
		"": "sts.us-east-1.amazonaws.com", "eu-west-1": "sts.eu-west-1.amazonaws.com",
		"cn-north-1": "sts.cn-north-1.amazonaws.com.cn", "us-gov-west-1": "sts.us-gov-west-1.amazonaws.com",
	} {
		_, call := get(t, ekstoken.Request{Cluster: "a", Region: region})
		if q := call.Query(); call.Host != host || q.Get("X-Amz-Expires") != "60" || q.Get("X-Amz-SignedHeaders") != "host;x-k8s-aws-id" {
			t.Errorf("region %q gave host %s and headers %s", region, call.Host, q.Get("X-Amz-SignedHeaders"))
		}
	}
	t.Setenv("AWS_USE_FIPS_ENDPOINT", "true")
	if _, call := get(t, ekstoken.Request{Cluster: "a"}); call.Host != "sts-fips.us-east-1.amazonaws.com" {
		t.Errorf("FIPS gave %s", call.Host)
	}
	if n := env.AWS.Calls(""); n != 0 {
		t.Errorf("signing took %d calls", n)
	}
}

func TestClustersShareARoleSession(t *testing.T) {
	env := setUp(t)
	a, _ := get(t, ekstoken.Request{Cluster: "a", RoleARN: roleARN})
	b, _ := get(t, ekstoken.Request{Cluster: "b", Region: "eu-west-1", RoleARN: roleARN})
	again, _ := get(t, ekstoken.Request{Cluster: "a", RoleARN: roleARN})
	if a == b || a != again || env.AWS.Calls("") != 1 {
		t.Errorf("a is b: %v, a is a again: %v, calls: %d", a == b, a == again, env.AWS.Calls(""))
	}
}

func TestOtherCredentialsNeverGetAStaleToken(t *testing.T) {
	inputs := map[string]func(*testing.T, *testenv.Env, standin.Key) ekstoken.Request{
		"exported keys": func(t *testing.T, _ *testenv.Env, k standin.Key) ekstoken.Request {
			t.Setenv("AWS_ACCESS_KEY_ID", k.ID)
			t.Setenv("AWS_SECRET_ACCESS_KEY", k.Secret)
			return ekstoken.Request{}
		},
		"a profile": func(t *testing.T, env *testenv.Env, k standin.Key) ekstoken.Request {
			env.Write(t, ".aws/credentials", profile(k))
			return ekstoken.Request{Profile: "p"}
		},
		"a program": func(t *testing.T, env *testenv.Env, k standin.Key) ekstoken.Request {
			testenv.Need(t, "cat")
			file := env.Write(t, "keys.json", fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":%q,"Expiration":"2100-01-01T00:00:00Z"}`, k.ID, k.Secret))
			env.Write(t, ".aws/config", "[profile p]\ncredential_process = cat '"+file+"'\n")
			return ekstoken.Request{Profile: "p"}
		},
		"a web identity": func(t *testing.T, env *testenv.Env, k standin.Key) ekstoken.Request {
			env.Write(t, ".aws/config", "[profile p]\nrole_arn = "+roleARN+"\nweb_identity_token_file = "+env.Write(t, "web", k.ID)+"\n")
			return ekstoken.Request{Profile: "p"}
		},
		"a login": func(t *testing.T, env *testenv.Env, _ standin.Key) ekstoken.Request {
			env.Write(t, ".aws/config", standin.SSOConfig("corp"))
			env.AWS.Assign(account, "Admin")
			_, err := env.AWS.LogIn(env.Home, "corp", time.Hour)
			must(t, err)
			return ekstoken.Request{SSOSession: "corp", Account: account, SSORole: "Admin"}
		},
	}
	for name, become := range inputs {
		for _, role := range []string{"", roleARN} {
			t.Run(fmt.Sprintf("%s, role %t", name, role != ""), func(t *testing.T) {
				env := setUp(t)
				r := become(t, env, env.AWS.NewKey(account, "first"))
				r.Cluster, r.RoleARN = "a", role
				first := signer(t, r)
				if env.AWS.ResetCalls(); signer(t, r) != first || env.AWS.Calls("") != 0 {
					t.Errorf("a warm call made %d calls, or has another signer", env.AWS.Calls(""))
				}
				if become(t, env, env.AWS.NewKey(account, "second")); signer(t, r) == first {
					t.Error("the first identity still signs")
				}
			})
		}
	}
}

func TestALogoutEndsTheToken(t *testing.T) {
	env := setUp(t)
	_, err := env.AWS.AddFleet(standin.Fleet{}, env.Home)
	must(t, err)
	r := ekstoken.Request{Cluster: "a", SSOSession: standin.FleetSession, Account: account, SSORole: standin.FleetRole}
	get(t, r)
	must(t, os.RemoveAll(filepath.Join(env.Home, ".aws", "sso")))
	if _, err := ekstoken.Get(t.Context(), r); !strings.Contains(hint.Of(err), "kcm login --sso-session corp") {
		t.Errorf("got %v", err)
	}
}

func TestATokenEndsBeforeItsCredentials(t *testing.T) {
	env := setUp(t)
	env.AWS.AddRole(standin.Role{ARN: roleARN, Lifetime: 3 * time.Minute})
	r := ekstoken.Request{Cluster: "a", RoleARN: roleARN}
	token, _ := get(t, r)
	if k, _ := env.AWS.Key(signer(t, r)); !token.Expires.Before(k.Expires) || token.Expires.Before(k.Expires.Add(-2*time.Minute)) {
		t.Errorf("the token ends at %s and its key at %s", token.Expires, k.Expires)
	}

	// Credentials this close to their end are not used again.
	env.AWS.AddRole(standin.Role{ARN: roleARN + "2", Lifetime: time.Minute})
	r.RoleARN += "2"
	if first := signer(t, r); signer(t, r) == first {
		t.Error("expiring credentials were used again")
	}

	end := time.Now().Add(4 * time.Minute)
	t.Setenv("AWS_SESSION_TOKEN", "session")
	t.Setenv("AWS_CREDENTIAL_EXPIRATION", end.Format(time.RFC3339))
	if token, _ := get(t, ekstoken.Request{Cluster: "a"}); !token.Expires.Before(end) {
		t.Errorf("the token ends at %s and the exported keys at %s", token.Expires, end)
	}
}

func TestTheCacheIsPrivateAndDispensable(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	env := setUp(t)
	r := ekstoken.Request{Cluster: "a", RoleARN: roleARN}
	dir := filepath.Join(env.Home, ".cache", "kcm", "aws")
	for name, spoil := range map[string]func(string) error{
		"damaged":  func(file string) error { return os.WriteFile(file, []byte(`{"version":1,"val`), 0o600) },
		"readable": func(file string) error { return os.Chmod(file, 0o644) },
		"deleted":  os.Remove,
	} {
		before := signer(t, r)
		files, err := filepath.Glob(filepath.Join(dir, "*"))
		must(t, err)
		for _, file := range append(files, dir) {
			info, err := os.Stat(file)
			if must(t, err); info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", file, info.Mode())
			}
			if strings.HasSuffix(file, ".json") {
				must(t, spoil(file))
			}
		}
		if signer(t, r) == before {
			t.Errorf("a %s cache was used", name)
		}
	}
	t.Setenv("XDG_CACHE_HOME", env.Write(t, "not-a-folder", ""))
	if signer(t, r) == "" {
		t.Error("without a cache there is no token")
	}
}
