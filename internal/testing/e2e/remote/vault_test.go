package remote

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testvault"
)

func TestKubectlGetsItsTokenFromVault(t *testing.T) {
	u := newUser(t)
	vault := testvault.Start(t, u.Env)
	cluster := testcluster.Start(t, u.Env, testcluster.Options{})
	vault.Put("clusters/eu/prod", "kubeconfig", cluster.Kubeconfig(t, "default", cluster.AdminToken))
	vault.Put("clusters/database", "password", "fake-password")
	u.wants(0, "kcm sync vault secret/clusters --prune --save vault", "added     prod.eu.clusters.secret", "skipped secret/clusters/database")

	// Another terminal needs none of the variables.
	u.Unset("VAULT_ADDR", "VAULT_TOKEN")
	u.wants(1, "kubectl get namespaces", "vault login")
	u.Write(t, ".vault-token", testvault.RootToken+"\n")
	u.wants(0, "kubectl get namespaces", "kube-system")
	u.wants(0, "kcm exec prod.eu.clusters.secret -- kubectl get namespaces", "kube-system")

	// The stored token has no end, whatever the plugin tells kubectl.
	u.wants(1, "kcm export prod.eu.clusters.secret --token", "may last for ever")

	// A new credential takes effect with no sync, and changes nothing in one.
	vault.Put("clusters/eu/prod", "kubeconfig", cluster.Kubeconfig(t, "default", cluster.LimitedToken))
	u.wants(1, "kubectl get namespaces", "forbidden")
	u.wants(0, "kcm sync", "nothing written")
	u.keepsNo(cluster.AdminToken)
	u.keepsNo(cluster.LimitedToken)
	u.keepsNo(testvault.RootToken)

	// The credential of a cluster that has moved does not go to its old address.
	vault.Put("clusters/eu/prod", "kubeconfig", kubeconfigtest.Single("default", "https://moved.invalid", cluster.AdminToken))
	u.wants(1, "kubectl get namespaces", "is now for https://moved.invalid")

	// A secret that has lost its field still exists. One whose last version is deleted does not.
	vault.Put("clusters/eu/prod", "renamed", "")
	u.wants(0, "kcm sync", "--field", "nothing written")
	vault.Call(http.MethodDelete, "secret/data/clusters/eu/prod", "")
	u.wants(0, "kcm sync", "1 removed")
}

func TestKubectlGetsItsCertificateFromVersionOneOfTheEngine(t *testing.T) {
	u := newUser(t)
	vault := testvault.Start(t, u.Env)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello ", r.TLS.PeerCertificates[0].Subject.CommonName)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	certificate, key, err := cert.GenerateSelfSignedCertKey("operator", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	encode := base64.StdEncoding.EncodeToString
	config := fmt.Sprintf(`clusters: [{name: a, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: a, user: {client-certificate-data: %s, client-key-data: %s}}]
contexts: [{name: a, context: {cluster: a, user: a}}]
`, server.URL, encode(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), encode(certificate), encode(key))
	vault.Call(http.MethodPost, "sys/mounts/teams/kv", `{"type": "kv"}`)
	vault.Call(http.MethodPost, "teams/kv/lab", fmt.Sprintf(`{"config": %q}`, encode([]byte(config))))

	u.wants(0, "kcm sync vault teams/kv", "added     lab.kv.teams")
	u.wants(0, "kubectl get --raw /version", "hello operator")
	u.keepsNo(encode(key))
	u.wants(0, "kcm sync vault /teams/kv/lab/", "unchanged lab.kv.teams")

	vault.Call(http.MethodDelete, "sys/mounts/teams/kv", "")
	u.wants(1, "kcm sync vault teams/kv --prune", "check the mount's name")
	u.wants(1, "kcm sync vault sys", "not in a key-value secrets engine")
	u.wants(2, "kcm sync vault secret/../sys", "not a path")
}

func TestVaultLoginsAndUnusableSecrets(t *testing.T) {
	u := newUser(t)
	vault := testvault.Start(t, u.Env)
	good := kubeconfigtest.Single("default", "https://lab.invalid", "fake-token")
	vault.Put("good/a%20b%23%3F", "kubeconfig", good)
	u.wants(0, "kcm sync vault secret/good", "added     a b#?.good.secret")

	u.wants(1, "kcm sync vault secret/godo", "no secret at secret/godo", "vault kv list secret/")
	u.wants(1, "kcm sync vault secret/data/good", `leave out "data/"`)

	// OpenBao's variables win, and a token goes only to the server that it is for.
	sync := " kcm sync vault secret/good"
	u.wants(0, fmt.Sprint("BAO_ADDR=$VAULT_ADDR BAO_TOKEN=$VAULT_TOKEN VAULT_ADDR=https://other.invalid VAULT_TOKEN=x", sync))
	u.wants(1, "VAULT_ADDR=https://other.invalid"+sync+" --address "+vault.URL, "no token for "+vault.URL)

	// A token helper is asked through Vault's own command.
	u.script("keychain", "printf "+testvault.RootToken)
	u.Write(t, ".vault", fmt.Sprintf("token_helper = %q\n", u.Bin+"/keychain"))
	u.Write(t, ".vault-token", "fake-stale")
	u.wants(0, "VAULT_TOKEN="+sync, "unchanged")

	// A policy that allows one secret, and no list, is enough to name that one.
	vault.Put("one", "kubeconfig", good)
	vault.SetPolicy(`path "secret/data/one" { capabilities = ["read"] }`)
	u.wants(0, "VAULT_TOKEN="+vault.Token()+" kcm sync vault secret/one", "1 added")

	for user, phrase := range map[string]string{
		"username: me\n    password: fake-stored": "cannot take from a plugin",
		"tokenFile: /run/token":                   "names a file",
		"exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: login, env: [{name: KEY, value: fake-stored}]}": "seems to hold a secret",
	} {
		stored := "clusters: [{name: a, cluster: {server: 'https://a.invalid'}}]\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n" +
			"users:\n- name: a\n  user:\n    " + user + "\n"
		vault.Put("bad", "kubeconfig", stored)
		u.wants(1, "kcm sync vault secret/bad", phrase)
	}
	u.keepsNo("fake-stored")

	// Joined kubeconfigs are read by the same rule as a file.
	vault.Put("joined", "kubeconfig", good+"---\n"+strings.ReplaceAll(good, "default", "second"))
	u.wants(0, "kcm sync vault secret/joined", "default.joined.secret", "second.joined.secret")
}
