package aws

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
)

func TestAnExportedTokenWorksWithNothingElse(t *testing.T) {
	kubectl := testenv.Need(t, "kubectl")
	m := newMachine(t)
	testcluster.Start(t, m.Env, testcluster.Options{Name: "prod"})
	m.run("kcm sync eks --name prod --alias prod", 0)
	// ci runs kubectl with no PATH, no keys and no home.
	ci := "env -i " + kubectl + " --kubeconfig ci.yaml --cache-dir cache auth whoami"
	m.run("kcm export prod --token -f ci.yaml", 0, "works until")
	m.run(ci, 0, standin.DefaultKey.ARN)
	if text := m.Read(t, "ci.yaml"); strings.Contains(text, "exec") || strings.Contains(text, "extensions") {
		t.Errorf("the export is:\n%s", text)
	}

	m.Write(t, ".config/kcm/config.yaml", "protected: {names: [prod]}")
	m.run("kcm export prod --token", 1, "protected", "ask a person")
	m.run("kcm export prod --token --yes", 0, "k8s-aws-v1.")
	m.run("kcm exec prod --yes --read-only -- kcm export prod --token --yes", 1, "read-only")

	m.Write(t, ".config/kcm/config.yaml", "protected: {names: [prod], access: read-only}")
	m.run("kcm export prod --token --yes", 1, "kcm unlock prod")
	m.run("kcm exec prod --unlock --yes -- kcm export prod --token -f ci.yaml", 0)
	m.run(ci, 0, standin.DefaultKey.ARN) // so it has the cluster's address, not the gate's
	m.run("kcm eject --dry-run", 0, "nothing will guard prod")

	m.Write(t, ".config/kcm/config.yaml", "protected: {nmes: [prod]}")
	m.run("kcm export prod --token --yes", 1, "nmes")
}

func TestExportTakesOnlyCredentialsThatEndInTime(t *testing.T) {
	m := newMachine(t)
	withPlugin := func(status string) {
		m.Write(t, "reply.json", `{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {`+status+`}}`)
	}
	endingIn := func(d time.Duration) string {
		return fmt.Sprintf(`"token": "short", "expirationTimestamp": %q`, time.Now().Add(d).UTC().Format(time.RFC3339))
	}
	m.Write(t, m.Kubeconfig, `
clusters: [{name: a, cluster: {server: "https://a.invalid"}}, {name: b, cluster: {server: "https://b.invalid"}}]
contexts:
- {name: a, context: {cluster: a, user: plugin}}
- {name: b, context: {cluster: b, user: plugin}}
- {name: fixed, context: {cluster: b, user: fixed}}
users:
- {name: plugin, user: {as: ann, exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: cat, args: [reply.json]}}}
- {name: fixed, user: {token: long}}`)
	withPlugin(endingIn(time.Hour))
	config := kubeconfigtest.Load(t, []byte(m.run("kcm export a b --token", 0).Stdout))
	for name, c := range config.Contexts {
		if u := config.AuthInfos[c.AuthInfo]; u == nil || u.Token != "short" || u.Exec != nil || u.Impersonate != "ann" {
			t.Errorf("the user of %s is %+v", name, u)
		}
	}
	m.run("kcm export a --token --no-secrets", 2)
	refused := func(context, phrase string) {
		t.Helper()
		if r := m.run("kcm export "+context+" --token", 1, phrase); r.Stdout != "" {
			t.Errorf("a refusal printed %s", r.Stdout)
		}
	}
	refused("a fixed", "no credential plugin")

	m.Write(t, ".config/kcm/config.yaml", "protected: {names: [a], access: locked}")
	refused("a", "kcm unlock a")
	m.run("kcm unlock a --global --yes --for 10m", 0)
	refused("a", "after the unlock ends")
	withPlugin(endingIn(5 * time.Minute))
	m.run("kcm export a --token", 0, "token: short")

	withPlugin(endingIn(-time.Minute))
	refused("b", "has expired")
	withPlugin(`"token": "short"`)
	refused("b", "may last for ever")
	m.run("kcm tunnel apply b --via ssh://bastion.invalid", 0)
	refused("b", "tunnel")
}
