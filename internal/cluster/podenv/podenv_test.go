package podenv_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/cluster/podenv"
	"kcm/internal/text/hint"
)

var _ podenv.Cluster = (*kubeapi.Client)(nil)

// objects holds data by "NAMESPACE KIND/NAME".
type objects map[string]map[string]string

// A cluster serves objects and records what was read.
type cluster struct {
	objects
	reads []string
}

func (c *cluster) ConfigMap(_ context.Context, namespace, name string) (map[string]string, error) {
	return c.read(namespace + " configmap/" + name)
}

func (c *cluster) Secret(_ context.Context, namespace, name string) (map[string]string, error) {
	return c.read(namespace + " secret/" + name)
}

func (c *cluster) read(id string) (map[string]string, error) {
	c.reads = append(c.reads, id)
	if data, ok := c.objects[id]; ok {
		return data, nil
	}
	return nil, hint.With(kubeapi.ErrNotFound, "look again")
}

func parse(t *testing.T, from string, vars ...string) podenv.Spec {
	t.Helper()
	spec, err := podenv.Parse(strings.Fields(from), vars)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestLaterValuesWin(t *testing.T) {
	all := objects{
		"default configmap/app": {"KEY_A": "aaa", "KEY_B": "bbb"},
		"default secret/app":    {"KEY_B": "xxx", "KEY_C": "ccc"},
		"default secret/odd":    {"KEY_A": "", "app.mode": "a=b\nc", "1ST": "$(KEY_B)"},
	}
	for name, tt := range map[string]struct {
		from             string
		vars, base, want []string
	}{
		"secret last":     {from: "configmap/app secret/app", want: []string{"KEY_A=aaa", "KEY_B=xxx", "KEY_C=ccc"}},
		"configmap last":  {from: "Secrets/app cm/app", want: []string{"KEY_A=aaa", "KEY_B=bbb", "KEY_C=ccc"}},
		"named again":     {from: "cm/app secret/app cm/app", want: []string{"KEY_A=aaa", "KEY_B=bbb", "KEY_C=ccc"}},
		"--env beats all": {from: "cm/app", vars: []string{"KEY_A=1", "KEY_A=2=3", "KEY_B="}, want: []string{"KEY_A=2=3", "KEY_B="}},
		"over the local":  {from: "cm/app", base: []string{"KEY_A=local", "MINE=1"}, want: []string{"KEY_A=aaa", "KEY_B=bbb", "MINE=1"}},
		"taken literally": {from: "cm/app secret/odd", want: []string{"1ST=$(KEY_B)", "KEY_A=", "KEY_B=bbb", "app.mode=a=b\nc"}},
		"no sources":      {base: []string{"=C:=a", "=D:=b"}, want: []string{"=C:=a", "=D:=b"}},
	} {
		t.Run(name, func(t *testing.T) {
			c, base := &cluster{objects: all}, slices.Clone(tt.base)
			got, skips, err := parse(t, tt.from, tt.vars...).Environ(t.Context(), c, "", base)
			if slices.Sort(got); err != nil || len(skips) > 0 || !slices.Equal(got, tt.want) {
				t.Errorf("got %q, %v, %v; want %q", got, skips, err, tt.want)
			}
			if !slices.Equal(base, tt.base) {
				t.Errorf("the caller's environment became %q", base)
			}
			if once := slices.Compact(slices.Sorted(slices.Values(c.reads))); len(once) != len(c.reads) {
				t.Errorf("a source was read twice: %q", c.reads)
			}
		})
	}
}

func TestUnsafeKeysAreSkippedAndReportedWithoutTheirValues(t *testing.T) {
	const value = "hunter2"
	data := map[string]string{"BINARY": value + "\x00", "HUGE": strings.Repeat(value, 20<<10), "A=B": value, "": value, "\x1b[2J": value}
	for _, key := range strings.Fields(`PATH Path HOME KUBECONFIG KUBE_CONFIG_PATH KUBE_HOST BASH_ENV LD_PRELOAD
		DYLD_INSERT_LIBRARIES NODE_OPTIONS https_proxy XDG_CONFIG_HOME KCM_ANYTHING AWS_PROFILE`) {
		data[key] = value
	}
	harmless := map[string]string{"DB_PATH": "1", "HOMEPAGE": "1", "LDAP_URL": "1", "NODE_ENV": "1", "GIT_COMMIT": "1", "AWS_REGION": "1"}
	c := &cluster{objects: objects{"dev secret/bad": data, "dev configmap/good": harmless}}

	got, skips, err := parse(t, "secret/bad configmap/good").Environ(t.Context(), c, "dev", []string{"PATH=/bin"})
	if err != nil || len(got) != 1+len(harmless) || got[0] != "PATH=/bin" || strings.Contains(fmt.Sprint(got), value) {
		t.Errorf("got %.80q, %v", got, err)
	}
	if len(skips) != len(data) {
		t.Errorf("got %d skips for %d keys: %v", len(skips), len(data), skips)
	}
	for _, skip := range skips {
		if line := skip.String(); !strings.Contains(line, "secret/bad") || strings.Contains(line, value) || strings.Contains(line, "\x1b") {
			t.Errorf("got the warning %q", line)
		}
	}
}

func TestUserMaySetWhatAClusterMayNot(t *testing.T) {
	c := &cluster{objects: objects{"default configmap/app": {"PATH": "/theirs"}}}
	got, skips, err := parse(t, "cm/app", "PATH=/mine").Environ(t.Context(), c, "", []string{"PATH=/bin"})
	if err != nil || len(skips) > 0 || !slices.Equal(got, []string{"PATH=/mine"}) {
		t.Errorf("got %q, %v, %v", got, skips, err)
	}
}

func TestMissingSourceGivesNoEnvironment(t *testing.T) {
	c := &cluster{objects: objects{"default configmap/app": {"A": "1"}}}
	got, _, err := parse(t, "cm/app secret/app").Environ(t.Context(), c, "", nil)
	if got != nil || !errors.Is(err, kubeapi.ErrNotFound) || !strings.Contains(err.Error(), "secret/app") || hint.Of(err) == "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadArgumentsNameTheRemedy(t *testing.T) {
	for arg, want := range map[string]string{
		"app": "not KIND/NAME", "": "not KIND/NAME", "pod/app": `a "pod"`,
		"secret/": "does not name", "secret/dev/app": "does not name", "cm/App": "does not name",
	} {
		if _, err := podenv.Parse([]string{arg}, nil); err == nil || !strings.Contains(err.Error(), want) || hint.Of(err) == "" {
			t.Errorf("%q: got %v, want %q and a hint", arg, err, want)
		}
	}
	for _, arg := range []string{"hunter2", "=hunter2", ""} {
		if _, err := podenv.Parse(nil, []string{arg}); err == nil || strings.Contains(err.Error(), "hunter2") || hint.Of(err) == "" {
			t.Errorf("%q: got %v", arg, err)
		}
	}
}
