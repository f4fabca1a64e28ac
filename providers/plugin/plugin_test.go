package plugin_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/providers"
	"kcm/providers/plugin"
)

// running installs a plugin with the given script.
func running(t *testing.T, script string) (*testenv.Env, plugin.Provider) {
	testenv.Need(t, "sh")
	env := testenv.New(t)
	env.Apply(t)
	check.Script(t, env, "kcm-provider-lab", script)
	return env, plugin.Provider{Name: "lab"}
}

// printing returns a function that makes a plugin print the given text.
func printing(t *testing.T) func(output string) plugin.Provider {
	env, p := running(t, `cat "$HOME/output"`)
	return func(output string) plugin.Provider {
		env.Write(t, "output", output)
		return p
	}
}

var a, b = check.Kubeconfig("a", "https://192.0.2.1"), check.Kubeconfig("b", "https://192.0.2.2")

const none = `{"apiVersion": "v1", "kind": "Config"}`

func TestKubeconfigsAreOneCompleteScope(t *testing.T) {
	prints := printing(t)
	for _, output := range []string{a + "---\n" + b, "---\n" + a + "--- # b\n\n---\n" + b + "---\n", none + "\n---\n" + a + "---\n" + b,
		"\xef\xbb\xbf" + strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n")} {
		l := check.One(t, prints(output))
		check.Whole(t, l, "a", "b")
		// Both documents call their cluster "default".
		if c := l.Clusters[1]; l.Provider != "lab" || c.ID != "lab:default/b" || c.Cluster.Server != "https://192.0.2.2" || c.User.Token != check.Secret {
			t.Errorf("got %+v", l)
		}
	}
	check.Whole(t, check.One(t, prints(none)))
}

func TestKubeconfigsJoinedByCatAreAllReadAndPruneNothing(t *testing.T) {
	l := check.One(t, printing(t)(a+b))
	if len(l.Clusters) != 2 || l.Clusters[0].Cluster.Server != "https://192.0.2.1" || l.Complete || !strings.Contains(l.Warning, `"---"`) {
		t.Errorf("got %+v", l)
	}
}

func TestRubbishIsNeverAnEmptyList(t *testing.T) {
	prints := printing(t)
	for _, c := range []struct{ output, want string }{
		{"\n", "printed nothing"},
		{"# none\n---\n", "printed no kubeconfig"},
		{"No clusters found.\n", "the output of kcm-provider-lab"},
		{"<html>" + check.Secret + "</html>", "the output of kcm-provider-lab"},
		{"\x00\x01\x02", "the output of kcm-provider-lab"},
		{"error: not logged in\n", "not a kubeconfig"},
		{"{}", "not a kubeconfig"},
		{"null", "printed no kubeconfig"},
		{`{"kind": "Config", "error": "denied"}`, "not a kubeconfig"},
		{`{"apiVersion": "v1", "kind": "Status"}`, "the output of kcm-provider-lab"},
		{a[:strings.Index(a, "contexts:")], "no context"},
		{a + a, `two contexts named "a"`},
		{a + "---\nerror: denied\n", "not a kubeconfig"},
		{a + "---\n" + a, `two contexts named "a"`},
		{a + "---\nusers: [{token: " + check.Secret, "line"},
	} {
		check.Fails(t, prints(c.output), c.want)
	}
}

func TestArgumentsArriveAsGivenAndMakeAScope(t *testing.T) {
	env, p := running(t, `printf '[%s]' "$@" >"$HOME/args"; cat >"$HOME/input"; echo '`+none+`'`)
	plain := check.One(t, p).Scope
	p.Args = []string{"--token", check.Secret, "two words", "$HOME", ""}
	scope := check.One(t, p).Scope
	if got := env.Read(t, "args") + env.Read(t, "input"); got != "[--token]["+check.Secret+"][two words][$HOME][]" {
		t.Errorf("the plugin got %s", got)
	}
	if scope == plain || strings.Contains(scope, check.Secret) {
		t.Errorf("the scopes are %q and %q", plain, scope)
	}
}

func TestOutputCountsOnlyAfterACleanExit(t *testing.T) {
	for _, c := range []struct{ then, want string }{
		{`echo "login failed for token=` + check.Secret + `" >&2; exit 3`, "(exit status 3): login failed"},
		{"kill -9 $$", "killed"},
		{"sleep 600 &", "left a process behind"},
		{"yes '#" + strings.Repeat("-", 999) + "'", "larger than 64 MiB"},
	} {
		_, p := running(t, "echo '"+a+"'\n"+c.then)
		check.Fails(t, p, "kcm-provider-lab", c.want)
	}
}

func TestAPluginThatHangsIsStopped(t *testing.T) {
	_, p := running(t, "echo '"+a+"'; trap '' TERM; sleep 600")
	p.Timeout = 200 * time.Millisecond
	check.Fails(t, p, "did not finish within 200ms", "--timeout")
}

func TestCancellingStopsThePluginsChildrenToo(t *testing.T) {
	testenv.Need(t, "mkfifo")
	env, p := running(t, `sleep 600 >"$HOME/pipe" & wait`)
	env.Must(t, "mkfifo", "pipe")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() {
		_, err := providers.Collect(ctx, p)
		ended <- err
	}()
	// The pipe opens when the child starts, and ends when it dies.
	pipe, err := os.Open(filepath.Join(env.Home, "pipe"))
	check.Must(t, err)
	defer pipe.Close()
	cancel()
	_, err = io.ReadAll(pipe)
	check.Must(t, err)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestStandardErrorIsPassedOn(t *testing.T) {
	_, p := running(t, "echo looking >&2; echo '"+a+"'")
	var said strings.Builder
	p.Stderr = &said
	if check.Whole(t, check.One(t, p), "a"); said.String() != "looking\n" {
		t.Errorf("got %q", said.String())
	}
}

func TestBadNamesAndPrograms(t *testing.T) {
	env, p := running(t, "")
	check.Fails(t, plugin.Provider{Name: "terrafrom"}, "not on PATH", `nearest built-in one is "terraform"`)
	check.Fails(t, plugin.Provider{Name: "../lab"}, "not the name of a provider")
	check.Fails(t, plugin.Provider{Name: "eks"}, "built in")
	check.Fails(t, plugin.Provider{Name: "lab", Timeout: -1}, "negative")

	path := filepath.Join(env.Bin, "kcm-provider-lab")
	env.Write(t, path, "echo hello\n")
	check.Fails(t, p, "cannot run kcm-provider-lab", "#!")
	env.Write(t, path, "#!/bin/sh\r\necho hello\r\n")
	check.Fails(t, p, "cannot run kcm-provider-lab", "#!")
	check.Must(t, os.Chmod(path, 0o600))
	check.Fails(t, p, "must be an executable file")
}
