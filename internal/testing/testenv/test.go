package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// New sets up an environment that ends with the test, and fails the test if
// any request was meant for another host. Once [Kcm] has been called, before
// or after New, "kcm" on its $PATH is the program under test.
func New(t testing.TB) *Env {
	t.Helper()
	// On macOS the temporary folder is behind a link, which would show in paths.
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	e, err := Start(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := e.offer(binary()); err != nil {
		t.Fatal(err)
	}
	return e
}

// Apply gives the test process itself the environment as it is now, until the
// test ends. It rules out t.Parallel.
//
// net/http reads the proxy variables once in a process, so only the first test
// to send a request sees its own strays; later ones get a refused connection.
func (e *Env) Apply(t testing.TB) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); steers(name) {
			t.Setenv(name, "") // This restores it later.
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, pair := range e.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// steers reports whether a variable could lead to a real cloud or real files.
func steers(name string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "KCM_TEST_") {
		return false
	}
	for _, prefix := range []string{"AWS_", "KUBE", "GOOGLE_", "GCE_", "CLOUDSDK_", "AZURE_", "KCM_", "XDG_", "TF_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return strings.HasSuffix(name, "_PROXY")
}

// Write writes a private file, and returns its path. A relative name is under
// the home folder.
func (e *Env) Write(t testing.TB, name, content string) string {
	t.Helper()
	path := e.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns a file's content. A relative name is under the home folder.
func (e *Env) Read(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(e.path(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func (e *Env) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Home, name)
}

// Must is [Env.Run] that ends the test unless the command exits 0.
func (e *Env) Must(t testing.TB, name string, args ...string) Result {
	t.Helper()
	r := e.Run(name, args...)
	if r.Code != 0 {
		t.Fatalf("%s %s: %v", name, strings.Join(args, " "), r)
	}
	return r
}
