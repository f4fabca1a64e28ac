package kubeapi_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/testing/standin"
	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
)

// wantFailure checks an error's kind and words, and that it has a remedy.
func wantFailure(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) || hint.Of(err) == "" {
		t.Errorf("got %v (hint %q); want %q with the words %q and a hint", err, hint.Of(err), kind, words)
	}
}

func TestAgainstARealAPIServer(t *testing.T) {
	env := testenv.New(t)
	env.Apply(t)
	cluster := testcluster.Start(t, env, testcluster.Options{})
	as := func(token string) *kubeapi.Client {
		return &kubeapi.Client{Config: cluster.Config(token), Timeout: patience}
	}
	admin, limited := as(cluster.AdminToken), as(cluster.LimitedToken)

	t.Run("lists namespaces past one page", func(t *testing.T) {
		want := []string{"default", "kube-node-lease", "kube-public", "kube-system"}
		for i := range 510 {
			want = append(want, fmt.Sprintf("team-%03d", i))
			cluster.AddNamespace(t, want[len(want)-1])
		}
		if got, err := admin.Namespaces(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %d names, %v; want %d", len(got), err, len(want))
		}
		_, err := limited.Namespaces(t.Context())
		wantFailure(t, err, kubeapi.ErrForbidden, "not allowed to list namespaces")
	})

	t.Run("checks one namespace", func(t *testing.T) {
		for name, want := range map[string]bool{"default": true, "absent": false, "": false, "../namespaces/default": false} {
			if got, err := admin.HasNamespace(t.Context(), name); got != want || err != nil {
				t.Errorf("%q: got %v, %v; want %v", name, got, err, want)
			}
		}
		_, err := limited.HasNamespace(t.Context(), "absent")
		wantFailure(t, err, kubeapi.ErrForbidden, "get namespace absent")
	})

	t.Run("reads ConfigMaps and Secrets", func(t *testing.T) {
		settings := map[string]string{"KEY_A": "aaa", "KEY_B": "two\nlines"}
		secrets := map[string]string{"KEY_B": "x\x00y", "EMPTY": ""}
		cluster.AddConfigMap(t, "default", "app.v1", settings)
		cluster.AddSecret(t, "default", "app.v1", secrets)
		cluster.AddSecret(t, "default", "bare", nil)
		if got, err := admin.ConfigMap(t.Context(), "default", "app.v1"); err != nil || !maps.Equal(got, settings) {
			t.Errorf("got %q, %v", got, err)
		}
		if got, err := admin.Secret(t.Context(), "default", "app.v1"); err != nil || !maps.Equal(got, secrets) {
			t.Errorf("got %q, %v", got, err)
		}
		if got, err := admin.Secret(t.Context(), "default", "bare"); err != nil || len(got) != 0 {
			t.Errorf("got %q, %v", got, err)
		}
		_, err := admin.ConfigMap(t.Context(), "kube-public", "app.v1")
		wantFailure(t, err, kubeapi.ErrNotFound, "namespace kube-public has no configmap app.v1")
		_, err = limited.Secret(t.Context(), "default", "app.v1")
		wantFailure(t, err, kubeapi.ErrForbidden, "get secret app.v1")
		for _, name := range [][2]string{{"default", "../secrets/app.v1"}, {"default", ""}, {"", "app.v1"}} {
			if _, err := admin.ConfigMap(t.Context(), name[0], name[1]); err == nil || !strings.Contains(err.Error(), "'s name") {
				t.Errorf("%q: got %v, want a complaint about the name", name, err)
			}
		}
	})

	t.Run("probes", func(t *testing.T) {
		for _, c := range []*kubeapi.Client{admin, limited} {
			if version, err := c.Probe(t.Context()); err != nil || !strings.HasPrefix(version, "v1.") {
				t.Errorf("got %q, %v", version, err)
			}
		}
		_, err := as("stale").Probe(t.Context())
		wantFailure(t, err, kubeapi.ErrUnauthorised, "refused the credential")

		version, err := as("").Probe(t.Context())
		wantFailure(t, err, kubeapi.ErrUnauthorised, "no credential")
		if !strings.HasPrefix(version, "v1.") {
			t.Errorf("got version %q from a server that tells anyone", version)
		}

		rebuilt := as(cluster.AdminToken)
		rebuilt.Config.CAData = standin.CA()
		_, err = rebuilt.Probe(t.Context())
		wantFailure(t, err, kubeapi.ErrUntrusted, "unknown authority")

		misnamed := as(cluster.AdminToken)
		misnamed.Config.ServerName = "other.invalid"
		_, err = misnamed.Probe(t.Context())
		wantFailure(t, err, kubeapi.ErrUntrusted, "other.invalid")
	})
}
