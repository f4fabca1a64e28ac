// Package remote drives the built kcm and kubectl against the providers that keep
// credentials on a server: Cluster API, Rancher and Vault.
package remote

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

type user struct {
	*testenv.Env
	t *testing.T
}

func newUser(t *testing.T) user {
	t.Parallel()
	testenv.Need(t, "sh")
	testenv.Need(t, "kubectl")
	testenv.Kcm(t)
	return user{testenv.New(t), t}
}

// wants runs a line of shell, and checks its exit code and that it says each phrase.
func (u user) wants(code int, line string, phrases ...string) {
	u.t.Helper()
	r := u.Run("sh", "-c", line)
	if r.Code != code {
		u.t.Fatalf("%s: want exit code %d, got %v", line, code, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			u.t.Fatalf("%s: want %q, got %v", line, phrase, r)
		}
	}
}

// keepsNo checks that a secret is in no kubeconfig, setting, revision or cache.
func (u user) keepsNo(secret string) {
	u.t.Helper()
	for _, folder := range []string{".kube", ".config", ".local", ".cache"} {
		err := filepath.WalkDir(filepath.Join(u.Home, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(u.Read(u.t, path), secret) {
				u.t.Errorf("%s holds the secret", path)
			}
			return err
		})
		if err != nil && !os.IsNotExist(err) {
			u.t.Fatal(err)
		}
	}
}

func (u user) script(name, body string) {
	u.t.Helper()
	if err := os.Chmod(u.Write(u.t, filepath.Join(u.Bin, name), "#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		u.t.Fatal(err)
	}
}
