// Package testcluster runs a real Kubernetes control plane for a test: etcd,
// kube-apiserver and, on request, kube-controller-manager. They listen on
// loopback only, dial nothing else, and stop with the test. There are no nodes,
// so pods stay pending.
//
// Like an EKS cluster, it accepts the tokens of AWS identities in its account.
// A start takes seconds, so share one cluster among subtests.
package testcluster

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// LimitedUser owns [Cluster.LimitedToken]. Name it in a RoleBinding to grant it
// something.
const LimitedUser = "limited"

// CertifiedUser owns [Cluster.ClientCert].
const CertifiedUser = "certified"

// Options describe a cluster. The zero value is usable.
type Options struct {
	// Name is the EKS name that tokens must be signed for. It defaults to "test".
	Name string
	// Account and Region default to the stand-in's.
	Account, Region string
	// Controllers starts those that Deployments and deleting a namespace need.
	Controllers bool
}

// A Cluster is a running control plane.
type Cluster struct {
	// URL is the API server's, and CA, as PEM, signed its certificate.
	URL string
	CA  []byte
	// AdminToken may do anything. LimitedToken logs in, and RBAC then forbids it
	// all but discovery.
	AdminToken, LimitedToken string
	// ClientCert and ClientKey, as PEM, may do anything too.
	ClientCert, ClientKey string
	// AdminKubeconfig is a file for kubectl's --kubeconfig.
	AdminKubeconfig string
	// EKS is the cluster as the stand-in lists it, so that a sync finds it.
	EKS standin.Cluster

	env     *testenv.Env
	dir     string
	webhook *webhook
	client  *http.Client
}

// Start returns a cluster that is ready for requests, and adds it to env's
// stand-in. A missing program skips the test, or fails it in CI.
func Start(t testing.TB, env *testenv.Env, o Options) *Cluster {
	t.Helper()
	etcd, apiserver := testenv.Need(t, "etcd"), testenv.Need(t, "kube-apiserver")
	manager := ""
	if o.Controllers {
		manager = testenv.Need(t, "kube-controller-manager")
	}
	o.Name = cmp.Or(o.Name, "test")
	o.Account = cmp.Or(o.Account, standin.DefaultAccount)
	o.Region = cmp.Or(o.Region, standin.DefaultRegion)

	keys, err := newPKI()
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{
		CA: keys.ca, AdminToken: rand.Text(), LimitedToken: rand.Text(), env: env, dir: t.TempDir(),
		ClientCert: keys.clientCert, ClientKey: keys.clientKey,
		webhook: &webhook{verifier: verifier{name: o.Name, account: o.Account, region: o.Region, key: env.AWS.Key}},
	}
	hook := httptest.NewServer(c.webhook)
	t.Cleanup(hook.Close)

	c.startAPIServer(t, apiserver, c.startEtcd(t, etcd), hook.URL, keys)
	c.AdminKubeconfig = c.write(t, "admin.yaml", c.Kubeconfig(t, "admin", c.AdminToken))
	if o.Controllers {
		// The first rollout waits for it, so there is no need to wait here.
		c.start(t, manager, "--kubeconfig="+c.AdminKubeconfig, "--secure-port=0", "--leader-elect=false",
			"--controllers=deployment-controller,replicaset-controller,namespace-controller,garbage-collector-controller")
	}
	c.EKS = env.AWS.AddCluster(standin.Cluster{Account: o.Account, Region: o.Region, Name: o.Name, Endpoint: c.URL, CA: c.CA})
	return c
}

func (c *Cluster) startEtcd(t testing.TB, program string) (url string) {
	t.Helper()
	c.serve(t, program, 2, func(ports []string) []string {
		url = "http://127.0.0.1:" + ports[0]
		peer := "http://127.0.0.1:" + ports[1]
		return []string{
			"--name=test", "--data-dir=" + filepath.Join(c.dir, "etcd-"+ports[0]),
			"--listen-client-urls=" + url, "--advertise-client-urls=" + url,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=test=" + peer,
			"--heartbeat-interval=20", "--election-timeout=200", "--unsafe-no-fsync",
		}
	}, func() bool {
		return answers(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, url+"/health")
	})
	return url
}

func (c *Cluster) startAPIServer(t testing.TB, program, etcdURL, webhookURL string, keys pki) {
	t.Helper()
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,%s,%[3]s\n", c.AdminToken, c.LimitedToken, LimitedUser)
	accountKey := c.write(t, "accounts.key", keys.accountKey)
	args := []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--external-hostname=127.0.0.1",
		// Services get addresses from this range. Nothing dials or publishes them.
		"--service-cluster-ip-range=127.1.0.0/24", "--endpoint-reconciler-type=none",
		"--cert-dir=" + c.dir,
		"--tls-cert-file=" + c.write(t, "server.crt", keys.serverCert),
		"--tls-private-key-file=" + c.write(t, "server.key", keys.serverKey),
		"--client-ca-file=" + c.write(t, "ca.crt", string(keys.ca)),
		"--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file=" + accountKey, "--service-account-signing-key-file=" + accountKey,
		"--disable-admission-plugins=ServiceAccount",
		"--authorization-mode=RBAC",
		"--token-auth-file=" + c.write(t, "tokens.csv", tokens),
		"--authentication-token-webhook-config-file=" + c.write(t, "webhook.yaml", kubeconfig(t, "webhook", webhookURL, nil, "")),
		"--authentication-token-webhook-version=v1", "--authentication-token-webhook-cache-ttl=0s",
		"--enable-priority-and-fairness=false", "--profiling=false",
	}
	var err error
	if c.client, err = rest.HTTPClientFor(c.Config(c.AdminToken)); err != nil {
		t.Fatal(err)
	}
	c.serve(t, program, 1, func(ports []string) []string {
		c.URL = "https://127.0.0.1:" + ports[0]
		return append([]string{"--secure-port=" + ports[0]}, args...)
	}, func() bool {
		// The built-in namespaces are made in the background, and this one last.
		return answers(c.client, c.URL+"/readyz") && answers(c.client, c.URL+"/api/v1/namespaces/kube-node-lease")
	})
}

// Config returns client settings that present token. With "" they are anonymous.
func (c *Cluster) Config(token string) *rest.Config {
	return &rest.Config{Host: c.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: c.CA}}
}

// Kubeconfig returns the text of a kubeconfig whose one context is current,
// has this name and presents token.
func (c *Cluster) Kubeconfig(t testing.TB, name, token string) string {
	t.Helper()
	return kubeconfig(t, name, c.URL, c.CA, token)
}

func kubeconfig(t testing.TB, name, server string, ca []byte, token string) string {
	t.Helper()
	content, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Refusals returns, oldest first, why each EKS token was turned down. The API
// server tells its client no more than "Unauthorized".
func (c *Cluster) Refusals() []string { return c.webhook.reasons() }

// AcceptStandInSTS lets a token name the stand-in as its STS until t ends. The
// AWS CLI signs for whatever endpoint is configured, which in a test is always
// the stand-in, and EKS would refuse that. Every other check still applies.
func (c *Cluster) AcceptStandInSTS(t testing.TB) {
	c.webhook.setExtraSTS(c.env.AWS.URL)
	t.Cleanup(func() { c.webhook.setExtraSTS("") })
}

// AddNamespace creates a namespace.
func (c *Cluster) AddNamespace(t testing.TB, name string) {
	t.Helper()
	c.create(t, "/api/v1/namespaces", object{Metadata: metadata{name}})
}

// AddConfigMap creates a ConfigMap.
func (c *Cluster) AddConfigMap(t testing.TB, namespace, name string, data map[string]string) {
	t.Helper()
	c.create(t, "/api/v1/namespaces/"+namespace+"/configmaps", object{Metadata: metadata{name}, Data: data})
}

// AddSecret creates a Secret. The values are plain text, not base64.
func (c *Cluster) AddSecret(t testing.TB, namespace, name string, data map[string]string) {
	t.Helper()
	c.create(t, "/api/v1/namespaces/"+namespace+"/secrets", object{Metadata: metadata{name}, StringData: data})
}

type object struct {
	Metadata   metadata          `json:"metadata"`
	Data       map[string]string `json:"data,omitempty"`
	StringData map[string]string `json:"stringData,omitempty"`
}

type metadata struct {
	Name string `json:"name"`
}

func (c *Cluster) create(t testing.TB, path string, o object) {
	t.Helper()
	if err := c.post(path, o); err != nil {
		t.Fatalf("creating %s/%s: %v", path, o.Metadata.Name, err)
	}
}

func (c *Cluster) post(path string, o object) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	resp, err := c.client.Post(c.URL+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusCreated {
		err = errors.New(strings.TrimSpace(string(answer)))
	}
	return err
}

func (c *Cluster) write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(c.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
