// Package providers_test drives the built kcm against every provider's stand-in,
// and under real OpenTofu.
package providers_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/testenv"
)

// secret is the credential in every kubeconfig here, which kcm must never print.
const secret = "hunter2-s3cr3t"

func kubeconfig(context, host string) string {
	return strings.NewReplacer("NAME", context, "HOST", host).Replace(`apiVersion: v1
kind: Config
current-context: NAME
clusters:
- {name: NAME, cluster: {server: "https://HOST"}}
users:
- {name: NAME, user: {token: ` + secret + `}}
contexts:
- {name: NAME, context: {cluster: NAME, user: NAME}}
`)
}

var handWritten = "# Written by hand.\n" + kubeconfig("mine", "mine.invalid")

// A user has kcm, and a kubeconfig with the context "mine".
type user struct {
	*testenv.Env
	t *testing.T
}

func newUser(t *testing.T, programs ...string) user {
	t.Parallel()
	for _, program := range append(programs, "sh") {
		testenv.Need(t, program)
	}
	testenv.Kcm(t)
	u := user{testenv.New(t), t}
	u.Write(t, u.Kubeconfig, handWritten)
	return u
}

func (u user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// kcm checks a command's exit code, and returns all that it printed.
func (u user) kcm(code int, args ...string) said {
	u.t.Helper()
	r := u.Run("kcm", args...)
	if r.Code != code || strings.Contains(r.Stdout+r.Stderr, secret) {
		u.t.Fatalf("kcm %q: want exit code %d and no secret, but got %v", args, code, r)
	}
	u.t.Logf("kcm %q: %v", args, r)
	return said{u.t, r.Stdout + r.Stderr}
}

type said struct {
	t    *testing.T
	text string
}

func (s said) says(phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(s.text, phrase) {
			s.t.Errorf("want %q in:\n%s", phrase, s.text)
		}
	}
}

// has checks that the kubeconfig holds "mine", still current, and just these other
// contexts, each with one cluster and one user.
func (u user) has(names ...string) *api.Config {
	u.t.Helper()
	config, err := clientcmd.LoadFromFile(u.Kubeconfig)
	u.must(err)
	got, want := slices.Sorted(maps.Keys(config.Contexts)), slices.Sorted(slices.Values(append([]string{"mine"}, names...)))
	if !slices.Equal(got, want) || len(config.Clusters) != len(want) || len(config.AuthInfos) != len(want) || config.CurrentContext != "mine" {
		u.t.Fatalf("got %q with %d clusters and %d users, %q current; want %q", got, len(config.Clusters), len(config.AuthInfos), config.CurrentContext, want)
	}
	return config
}

func (u user) script(name, body string) {
	u.must(os.WriteFile(filepath.Join(u.Bin, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700))
}

// project returns the content of a file in the repository.
func (u user) project(path string) string {
	return u.Read(u.t, filepath.Join(testenv.Root(), path))
}
