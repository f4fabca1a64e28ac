package file_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	check "kcm/internal/testing/providertest"
	"kcm/internal/testing/testenv"
	"kcm/providers/file"
)

// start writes a kubeconfig, with a context named "ctx", at each path in the home
// folder, which becomes the working directory.
func start(t *testing.T, paths ...string) *testenv.Env {
	env := testenv.New(t)
	env.Apply(t)
	t.Chdir(env.Home)
	for _, path := range paths {
		env.Write(t, path, check.Kubeconfig("ctx", "https://192.0.2.1"))
	}
	return env
}

func globs(patterns ...string) file.Provider { return file.Provider{Globs: patterns} }

func TestPatterns(t *testing.T) {
	env := start(t, "lab/a.yaml", "lab/b.conf", "lab/.hidden.yaml", "lab/a.yaml~", "lab/a.yaml.bak", "lab/eu/c.yaml", "lab/eu/deep/d.yaml", "odd[1]/e.yaml")
	env.Write(t, "lab/README.md", "# Clusters")
	check.Must(t, os.Symlink(filepath.Join(env.Home, "lab"), "lab/eu/loop"))
	for pattern, want := range map[string]string{
		"lab":           "ctx.a.lab ctx.b.lab",
		"lab/a.yaml":    "ctx.a.lab",
		"lab/*.yaml":    "ctx.a.lab",
		"~/lab/[ab].*f": "ctx.b.lab",
		"lab/*/*.yaml":  "ctx.c.eu",
		"lab/**":        "ctx.a.lab ctx.b.lab ctx.c.eu ctx.d.deep.eu",
		"lab/**/d.yaml": "ctx.d.deep.eu",
		"lab/.*.yaml":   "ctx..hidden.lab",
		"odd[1]/*.yaml": "ctx.e.odd[1]",
	} {
		t.Run(pattern, func(t *testing.T) { check.Whole(t, check.One(t, globs(pattern)), strings.Fields(want)...) })
	}
	check.Fails(t, globs(), "no file to sync")
	check.Fails(t, globs("lab/[a"), "not a valid pattern")
}

func TestInstallersIdenticalFilesGetNamesOfTheirOwn(t *testing.T) {
	start(t, "hosts/pi/etc/rancher/k3s/k3s.yaml", "hosts/nuc/etc/rancher/k3s/k3s.yaml")
	l := check.One(t, globs("hosts/**/k3s.yaml"))
	if check.Whole(t, l, "ctx.k3s.nuc", "ctx.k3s.pi"); l.Clusters[0].ID == l.Clusters[1].ID {
		t.Errorf("both have the ID %s", l.Clusters[0].ID)
	}
}

func TestOneFolderIsOneScopeHoweverItIsSpelt(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	env := start(t, "lab/a.yaml")
	check.Must(t, os.Symlink("lab", "link"))
	l := check.One(t, globs("link", "lab/", "./lab/*", "~/lab", filepath.Join(env.Home, "lab")))
	if single := check.One(t, globs("lab/a.yaml")); single.Clusters[0].ID != l.Clusters[0].ID {
		t.Errorf("one context is both %s and %s", single.Clusters[0].ID, l.Clusters[0].ID)
	}
}

func TestRelativePathsBecomeAbsolute(t *testing.T) {
	env := start(t)
	env.Write(t, "lab/a.yaml", strings.Replace(check.Kubeconfig("ctx", "https://192.0.2.1"), "token: "+check.Secret, "tokenFile: secrets/a", 1))
	if got := check.One(t, globs("lab")).Clusters[0].User.TokenFile; got != filepath.Join(env.Home, "lab", "secrets", "a") {
		t.Errorf("got %s", got)
	}
}

func TestADeletedFileIsGoneButAMissingFolderIsAnError(t *testing.T) {
	start(t, "lab/a.yaml")
	check.Must(t, os.Remove("lab/a.yaml"))
	for _, pattern := range []string{"lab", "lab/a.yaml"} {
		l := check.One(t, globs(pattern))
		if check.Whole(t, l); l.Warning != "no file matches" {
			t.Errorf("%s: the warning is %q", pattern, l.Warning)
		}
	}
	check.Must(t, os.Remove("lab"))
	for _, pattern := range []string{"lab/", "lab/*.yaml", "lab/a.yaml"} {
		l := check.One(t, globs(pattern))
		if check.Explains(t, l.Err, "cannot read folder"); l.Complete {
			t.Errorf("%s is complete", pattern)
		}
	}
}

func TestAFileThatCannotBeReadStopsPruningButNotTheRest(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	env := start(t, "lab/a.yaml")
	const bad = "lab/bad.yaml"
	whole := check.Kubeconfig("ctx", "https://192.0.2.2")
	for want, spoil := range map[string]func(){
		"no context":         func() { env.Write(t, bad, "") },
		"line":               func() { env.Write(t, bad, whole+"users: [{token: "+check.Secret) },
		"larger than 64 MiB": func() { check.Must(t, os.Truncate(env.Write(t, bad, whole), 64<<20+1)) },
		"cannot read it":     func() { check.Must(t, os.Symlink("absent", bad)) },
		"not a regular file": func() { check.Must(t, os.Symlink(os.DevNull, bad)) },
	} {
		spoil()
		l := check.One(t, globs("lab"))
		if check.Names(t, l, "ctx.a.lab"); l.Complete || len(l.Skipped) != 1 {
			t.Fatalf("%s: got %+v", want, l)
		}
		check.Explains(t, l.Skipped[0].Err, want)
		check.Explains(t, check.One(t, globs(bad)).Err, "bad.yaml", want)
		check.Must(t, os.Remove(bad))
	}
}

func TestABrokenContextIsPresentButNotWritten(t *testing.T) {
	env := start(t, "lab/a.yaml")
	id := check.One(t, globs("lab")).Clusters[0].ID
	env.Write(t, "lab/a.yaml", strings.Replace(env.Read(t, "lab/a.yaml"), "user: default", "user: absent", 1))
	l := check.One(t, globs("lab"))
	if check.Whole(t, l); len(l.Skipped) != 1 || l.Skipped[0].ID != id {
		t.Fatalf("skipped %+v", l.Skipped)
	}
	check.Explains(t, l.Skipped[0].Err, `user "absent"`)
}

func TestTheKubeconfigBeingWrittenIsNeverASource(t *testing.T) {
	testenv.SkipUnderWine(t, "symbolic links")
	start(t, "lab/a.yaml", "lab/config")
	check.Must(t, os.Symlink("lab/config", "target"))
	p := file.Provider{Globs: []string{"lab"}, Targets: []string{"target"}}
	l := check.One(t, p)
	if check.Whole(t, l, "ctx.a.lab"); len(l.Present) != 1 {
		t.Errorf("present are %q", l.Present)
	}
	p.Globs = []string{"lab/config"}
	check.Explains(t, check.One(t, p).Err, "that kcm is writing")
}

func TestAPatternThatTheShellExpandedGetsAWarning(t *testing.T) {
	start(t, "lab/a.yaml", "lab/b.yaml")
	listings := check.Listings(t, globs("lab/a.yaml", "lab/b.yaml"))
	if len(listings) != 2 || !strings.Contains(listings[1].Warning, "quote the pattern") {
		t.Errorf("got %+v", listings)
	}
}

func TestEveryPartOfAJoinedFileIsListed(t *testing.T) {
	env := start(t)
	a, b := check.Kubeconfig("a", "https://192.0.2.1"), check.Kubeconfig("b", "https://192.0.2.2")
	env.Write(t, "lab/all.yaml", a+"---\n"+b)
	check.Whole(t, check.One(t, globs("lab")), "a.all.lab", "b.all.lab")

	env.Write(t, "lab/all.yaml", a+b)
	l := check.One(t, globs("lab"))
	if len(l.Clusters) != 2 || l.Clusters[0].Cluster.Server != "https://192.0.2.1" || l.Complete || !strings.Contains(l.Warning, "nothing is pruned") {
		t.Errorf("got %+v", l)
	}

	env.Write(t, "lab/all.yaml", a+a)
	if l := check.One(t, globs("lab")); l.Complete || !strings.Contains(fmt.Sprint(l.Err), `two contexts named "a"`) {
		t.Errorf("got %+v", l)
	}
}
