package kubeconfig_test

import (
	"strings"
	"testing"

	"kcm/internal/kubeconfig"
	"kcm/internal/testing/kubeconfigtest"
)

func TestRedactHidesSecretsWhereverTheyStand(t *testing.T) {
	for name, file := range map[string]string{
		"token":                  user("token: fake-1"),
		"block scalar":           user("token: |\n      fake-1\n      fake-2"),
		"folded over lines":      user("token: one\n      fake-2"),
		"alias":                  user("token: &t fake-1\n    password: *t"),
		"merge key":              "x: &x {token: fake-1}\n" + user("<<: *x"),
		"merged and overridden":  user("<<: {token: fake-1}\n    token: fake-2"),
		"repeated key":           user("token: fake-1\n    token: fake-2"),
		"no space after colon":   "users: [{name: u, user: {token:fake-1}}]\n",
		"unknown field":          user("x-login: fake-1"),
		"auth-provider":          user("auth-provider: {name: oidc, config: {id-token: fake-1}}"),
		"exec variable":          user("exec: {env: [{name: ANYTHING, value: fake-1}]}"),
		"exec argument":          user("exec: {args: [--token, fake-1, --oidc-client-secret=fake-2]}"),
		"shell line":             user("exec: {args: [-c, 'API_TOKEN=fake-1 helper --password fake-2']}"),
		"command line":           user("exec: {command: helper --token fake-1}"),
		"foreign extension":      user("extensions: [{name: other, extension: {note: fake-1}}]"),
		"proxy":                  "clusters:\n- cluster: {proxy-url: 'http://me:fake-1@proxy.invalid'}\n",
		"proxy with a slash":     "clusters:\n- cluster: {proxy-url: 'http://me:a/fake-1@proxy.invalid'}\n",
		"proxy without a scheme": "clusters:\n- cluster: {proxy-url: 'me:fake-1@proxy.invalid'}\n",
		"query":                  "clusters:\n- cluster: {server: 'https://a.invalid/?t=fake-1'}\n",
		"query in broken YAML":   "clusters: [\n    server: https://a.invalid/?t=fake-1\n",
		"install hint":           user("exec: {installHint: 'get it from https://me:fake-1@a.invalid'}"),
		"comment":                user("token: x # was token: fake-1"),
		"commented-out token":    user("# token: fake-1"),
		"commented-out password": user(`# password: "$a fake-1"`),
		"commented-out variable": user("exec:\n      env:\n      # - name: AWS_SECRET_ACCESS_KEY\n      #   value: a/fake-1"),
		"commented-out argument": user("exec:\n      args:\n      # - --token\n      # - fake-1"),
		"second document":        "kind: Config\n---\n" + user("token: fake-1"),
		"joined by cat":          user("token: fake-1") + user("token: fake-2"),
		"broken YAML":            user("token: \"fake-1\n    fake-2"),
		"broken JSON":            `{"users":[{"name":"u","user":{"token":"fake-1"`,
		"not a kubeconfig":       "fake-1\n",
	} {
		if before, after := kubeconfig.Redact([]byte(file), []byte(file)); strings.Contains(before+after, kubeconfigtest.Secret) || before != after {
			t.Errorf("%s: got\n%s\nand\n%s", name, before, after)
		}
	}
}

func TestRedactLeavesTheRestReadable(t *testing.T) {
	for _, s := range kubeconfigtest.Samples(t) {
		shown, _ := kubeconfig.Redact(s.Data, nil)
		if strings.Contains(shown, "fake-alpha") || strings.Contains(shown, "fake-beta") || len(s.Contexts) > 0 && !strings.Contains(shown, "https://127.0.0.1:15291") {
			t.Errorf("%s: got\n%s", s.Name, shown)
		}
	}
	file := "# Ask the platform team: they know\n" + user("token: fake-1 # from the portal\n    # server: https://old.invalid\n    exec: {env: [{name: AWS_PROFILE, value: dev}]}")
	if shown, _ := kubeconfig.Redact([]byte(file), nil); shown != strings.Replace(file, "fake-1", "REDACTED", 1) {
		t.Errorf("got\n%s", shown)
	}
}
