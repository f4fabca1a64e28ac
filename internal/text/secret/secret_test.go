package secret

import (
	"regexp"
	"strings"
	"testing"
)

func TestArgs(t *testing.T) {
	for line, want := range map[string]string{
		"--token abc --region eu":             "--token REDACTED --region eu",
		"--oidc-client-secret=a=b":            "--oidc-client-secret=REDACTED",
		"--PASSWORD -abc":                     "--PASSWORD REDACTED",
		"--token=abc next":                    "--token=REDACTED next",
		"--use-token --region eu":             "--use-token --region eu",
		"eks get-token --cluster-name prod":   "eks get-token --cluster-name prod",
		"--proxy-url http://me:pw@proxy:3128": "--proxy-url http://REDACTED@proxy:3128",
		"--env API_KEY=abc":                   "--env API_KEY=REDACTED",
		"--env DB_PASSWORD=$a(b)":             "--env DB_PASSWORD=REDACTED",
		"eyJhbGciOiJIUzI1NiJ9.e30.c2ln":       "REDACTED",
		"--role-arn arn:aws:iam::1:role/a":    "--role-arn arn:aws:iam::1:role/a",
		"--server-id 6dae42f8-4368-4678-94ff": "--server-id 6dae42f8-4368-4678-94ff",
	} {
		got := Args(strings.Fields(line))
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", line, got)
		}
		// Import tells a shared copy from a new credential by this.
		if again := Args(got); strings.Join(again, " ") != want {
			t.Errorf("%s: a second pass gave %q", line, again)
		}
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		`{"token": "abc"}`:            `{"token": "REDACTED"}`,
		"Authorization: Bearer abc.d": "Authorization: Bearer REDACTED",
		"got k8s-aws-v1.aHR0cHM back": "got REDACTED back",
		"client-key-data: LS0tLQ==":   "client-key-data: REDACTED",
		strings.Repeat("a1", 20):      "REDACTED",
		"https://a:b@c@host/path":     "https://REDACTED@host/path",
		"the token has expired":       "the token has expired",
	} {
		if got := Text(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestURL(t *testing.T) {
	for address, want := range map[string]string{
		"https://host:6443/path":       "https://host:6443/path",
		"https://me:pw@host/":          "https://host/",
		"socks5://me:p@w@host:1080":    "socks5://host:1080",
		"http://me:p/w@host":           "host",
		"me:pw@host:3128":              "host:3128",
		"https://host/?access_token=x": "https://host/",
		"https://me:pw@host#x":         "https://host",
		"https://host?to=a@b":          "https://host",
		"http://me:p?w@host":           "host",
		"https://host/users/a@b":       "https://host/users/a@b",
		"https://host:443/u/a@b":       "https://host:443/u/a@b",
	} {
		if got := URL(address); got != want {
			t.Errorf("%s: got %s", address, got)
		}
	}
}

func TestHarmless(t *testing.T) {
	for name, want := range map[string]bool{
		"AWS_PROFILE": true, "aws_region": true, "PATH": true, "AWS_CONFIG_FILE": true,
		"AWS_SECRET_ACCESS_KEY": false, "AWS_SESSION_TOKEN": false, "AZURE_CLIENT_SECRET": false, "XPATH": false, "": false,
	} {
		if Harmless(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}

func TestScriptsLoseTheirSecretsAndNothingElse(t *testing.T) {
	// Each script is given with its secrets between < and >.
	for _, marked := range []string{
		`login --password '<a b$c>' --region eu`,
		`login --password "<a \" b>"; next`,
		`login --password='<it'\''s>' && next`,
		`login --password <p#a&s*s>; next`,
		"login --client-secret \\\n  <abc> next",
		`ssh host "login --token \"<a b>\""`,
		`export API_KEY='<a b>'; VAULT_SECRET_ID=<abc> login`,
		`curl -H 'Authorization: Basic <dTpw>' -H "X-Api-Key: <abc>" -H 'authorization: <abc>' host`,
		`curl -u <me:pw> --user '<me:p w>' host`,
		`curl 'https://host/a?access_token=<abc>&region=eu&sig=<a%2Fb>'`,
		`echo '{"status": {"token": "<a b>"}, "credentials": {"password":"<c>"}}'`,
		`login <ghp_abcdef123> <sha256~abc-def_123>`,
		"echo '<-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY----->' | login",
		`login --token "$TOKEN" --password $(pass show k8s) --user me -u system:serviceaccount:a:b`,
		`TOKEN=$(vault read --token <abc>) && curl -H "Authorization: Bearer $TOKEN" host`,
		`printf '{"token":"%s"}' "$T"; echo '{"token":"'$(login)'"}'`,
		`GOOGLE_APPLICATION_CREDENTIALS=/a/b.json aws eks get-token --cluster-name prod`,
		`login --role arn:aws:iam::1:role/OrganizationAccountAccessRoleForPlatform`,
		`login https://0123456789ABCDEF0123456789ABCDEF.gr7.eu-west-1.eks.amazonaws.com`,
	} {
		script := strings.NewReplacer("<", "", ">", "").Replace(marked)
		want := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(marked, Hidden)
		got := Args([]string{"-c", script})[1]
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if again := Args([]string{"-c", got})[1]; again != got {
			t.Errorf("a second pass gave %s", again)
		}
	}
}

func TestMessage(t *testing.T) {
	known := Values([]string{"DB_PASSWORD=first", "--token", "second", "-c", "login --secret 'third one'", "--region", "north"})
	for text, want := range map[string]string{
		"\x1b[31mbad\x1b[0m\n first, second, third one in north": "bad REDACTED, REDACTED, REDACTED in north",
		"cannot get token: access denied, invalid bearer token":  "cannot get token: access denied, invalid bearer token",
		"signed with aB3dE/fG6hI9jK-lM2nO5pQ/rS8tU1vW4xYz":       "signed with REDACTED",
		"no profile Acme-Prod-111122223333-AdministratorAccess":  "no profile Acme-Prod-111122223333-AdministratorAccess",
		"a\u202eb": `a\u202eb`,
		strings.Repeat("a ", 197) + "second and more": strings.Repeat("a ", 197) + "RED...",
	} {
		if got := Message(text, known...); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
