package secret

import (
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
		"https://host:6443/path":    "https://host:6443/path",
		"https://me:pw@host/":       "https://host/",
		"socks5://me:p@w@host:1080": "socks5://host:1080",
		"http://me:p/w@host":        "host",
		"me:pw@host:3128":           "host:3128",
		"https://host/users/a@b":    "https://host/users/a@b",
		"https://host:443/u/a@b":    "https://host:443/u/a@b",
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
