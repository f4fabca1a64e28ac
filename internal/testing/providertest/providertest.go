// Package providertest holds what the tests of all providers need.
package providertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/providers"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Script installs a shell script on the environment's $PATH.
func Script(t testing.TB, env *testenv.Env, name, body string) {
	t.Helper()
	Must(t, os.WriteFile(filepath.Join(env.Bin, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700))
}

// Listings runs a provider that must not fail as a whole.
func Listings(t testing.TB, p providers.Provider) []merge.Listing {
	t.Helper()
	listings, err := providers.Collect(t.Context(), p)
	Must(t, err)
	return listings
}

// One runs a provider that must give one listing.
func One(t testing.TB, p providers.Provider) merge.Listing {
	t.Helper()
	listings := Listings(t, p)
	if len(listings) != 1 {
		t.Fatalf("got %d listings, want one: %+v", len(listings), listings)
	}
	return listings[0]
}

// Whole checks that a listing is complete, and has clusters of just these names.
func Whole(t testing.TB, l merge.Listing, names ...string) {
	t.Helper()
	if l.Err != nil || !l.Complete {
		t.Fatalf("%s: complete is %v, the error is %v, skipped are %+v", l.Scope, l.Complete, l.Err, l.Skipped)
	}
	Names(t, l, names...)
}

// Names checks that a listing has clusters of just these names, in any order.
func Names(t testing.TB, l merge.Listing, names ...string) {
	t.Helper()
	var got []string
	for _, c := range l.Clusters {
		got = append(got, c.Name)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(names))) {
		t.Fatalf("%s: got %q, want %q; skipped are %+v", l.Scope, got, names, l.Skipped)
	}
}

// Secret is the credential in [Kubeconfig], which no message may hold.
const Secret = "hunter2-s3cr3t"

// Explains checks that err has a remedy, holds each phrase in its text or its
// remedy, and does not hold [Secret].
func Explains(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", phrases)
	}
	message := err.Error() + "\n" + hint.Of(err)
	if hint.Of(err) == "" || strings.Contains(message, Secret) || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(message, p) }) {
		t.Errorf("want a remedy, no secret and %q, but got:\n%s", phrases, message)
	}
}

// Fails checks that a provider fails as a whole, as in [Explains], and lists nothing.
func Fails(t testing.TB, p providers.Provider, phrases ...string) {
	t.Helper()
	listings, err := providers.Collect(t.Context(), p)
	if len(listings) > 0 {
		t.Errorf("got listings from a run that should fail: %+v", listings)
	}
	Explains(t, err, phrases...)
}

// Kubeconfig returns a kubeconfig with one context.
func Kubeconfig(context, server string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- name: default
  cluster:
    server: %s
users:
- name: default
  user:
    token: %s
contexts:
- name: %s
  context:
    cluster: default
    user: default
current-context: %[3]s
`, server, Secret, context)
}

// State returns a raw Terraform state with one resource for each JSON object of
// attributes.
func State(kind string, attributes ...string) string {
	var resources []string
	for i, a := range attributes {
		resources = append(resources, fmt.Sprintf(`{"mode": "managed", "type": %q, "name": "c%d", "instances": [{"attributes": %s}]}`, kind, i, a))
	}
	return `{"version": 4, "serial": 1, "lineage": "11111111-2222", "resources": [` + strings.Join(resources, ",\n") + "]}"
}
