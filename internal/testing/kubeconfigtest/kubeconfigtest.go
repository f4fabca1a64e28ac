// Package kubeconfigtest supplies kubeconfigs to tests: the sample files, more of
// their kinds, and generated ones. Every secret in them starts with [Secret].
package kubeconfigtest

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/testenv"
)

// Secret starts every token and password, so that a test can look for leaks.
const Secret = "fake-"

// T is what both the testing package and rapid give to a test.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Main runs a package's tests and examples in a scratch environment. Property
// tests get a fixed seed; -rapid.seed=0 draws a fresh one.
func Main(m *testing.M) {
	err := testenv.Within(func(env *testenv.Env) error { return run(env, m) })
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(env *testenv.Env, m *testing.M) error {
	err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true"))
	for _, pair := range env.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	// Where kcm asks lsof about each file, as on macOS, thousands of changes would take minutes.
	if nothing, missing := exec.LookPath("true"); missing == nil && runtime.GOOS != "windows" {
		err = errors.Join(err, os.Symlink(nothing, filepath.Join(env.Bin, "lsof")))
	}
	if err == nil {
		m.Run()
	}
	return err
}

// SeeWriters is for a test under [Main] in which another program has a file open. It
// brings back the real lsof.
func SeeWriters(t *testing.T) {
	_, rest, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	t.Setenv("PATH", rest)
}

// Load reads data with clientcmd, and ends the test if that fails.
func Load(t T, data []byte) *api.Config {
	t.Helper()
	config, err := clientcmd.Load(data)
	if err != nil {
		t.Fatalf("clientcmd refuses the file: %v\n%s", err, data)
	}
	return config
}

// Write returns a config as kubectl writes it, which is one text for one meaning.
func Write(t T, config *api.Config) string {
	t.Helper()
	data, err := clientcmd.Write(*config)
	if err != nil {
		t.Fatalf("clientcmd cannot write the config: %v", err)
	}
	return string(data)
}

// Single returns a kubeconfig whose current context, cluster and user share a name.
func Single(name, server, token string) string {
	return fmt.Sprintf(`apiVersion: v1
clusters:
- cluster:
    server: %[2]s
  name: %[1]s
contexts:
- context:
    cluster: %[1]s
    user: %[1]s
  name: %[1]s
current-context: %[1]s
kind: Config
users:
- name: %[1]s
  user:
    token: %[3]s
`, name, server, token)
}

// Certificate returns a new self-signed certificate and its key, as PEM.
func Certificate(t T, subject string, from, to time.Time) (cert, key []byte) {
	t.Helper()
	public, private, errKey := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: subject}, NotBefore: from, NotAfter: to}
	cert, errCert := x509.CreateCertificate(nil, template, template, public, private)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err = errors.Join(errKey, errCert, err); err != nil {
		t.Fatalf("cannot make a certificate: %v", err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
