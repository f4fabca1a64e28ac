package pin

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

func TestBothSidesOfAConflictAreKept(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	p := d.pin("dev")
	d.edit(p.Path, func(c *api.Config) { c.Clusters["dev"].Server = "https://mine.invalid" })
	d.edit(d.real, func(c *api.Config) { c.Clusters["dev"].Server = "https://theirs.invalid" })
	d.refresh(p)
	real := d.load(d.real)
	if serverOf(real, "dev") != "https://theirs.invalid" || serverOf(real, "dev-2") != "https://mine.invalid" {
		t.Errorf("the file is:\n%s", d.text(d.real))
	}
	if p.Context != "dev-2" || !strings.Contains(p.Notice, `kept as "dev-2"`) {
		t.Errorf("the pin is on %q, and says %q", p.Context, p.Notice)
	}
}

func TestAPinCanLoseThreeContextsButNotFour(t *testing.T) {
	newDesk := scratchHome(t)
	for removed, want := range map[int]int{3: 3, 4: 6} {
		d := newDesk(t, "dev", "0", "1", "2", "3", "4")
		p := d.pin("dev")
		d.edit(p.Path, func(c *api.Config) {
			for i := range removed {
				delete(c.Contexts, fmt.Sprint(i))
			}
		})
		d.refresh(p)
		if got := len(d.load(d.real).Contexts); got != want {
			t.Errorf("after %d were removed, the file has %d contexts, want %d", removed, got, want)
		}
	}
}

func TestAnEditOfAnEarlierContentUndoesNothing(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	p := d.pin("dev")
	inEditor := d.load(p.Path)
	d.edit(d.real, func(c *api.Config) { add(c, "synced", "synced") })
	d.refresh(p)
	add(inEditor, "typed", "typed")
	d.must(clientcmd.WriteToFile(*inEditor, p.Path))
	d.refresh(p)
	if len(d.load(d.real).Contexts) != 3 {
		t.Errorf("the file is:\n%s", d.text(d.real))
	}
}

func TestAnIsolatedPinCannotRemoveWhatOthersNeed(t *testing.T) {
	d := scratchHome(t)(t, "dev", "staging")
	d.edit(d.real, func(c *api.Config) { c.Contexts["staging"].AuthInfo = "dev" })
	p := d.pin("dev", isolated)
	d.edit(p.Path, func(c *api.Config) { delete(c.AuthInfos, "dev") })
	d.refresh(p)
	if d.load(d.real).AuthInfos["dev"] == nil {
		t.Error("staging has lost its user")
	}
}

func TestAnUnreadableChangeStaysInThePin(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	p := d.pin("dev", func(p *Pin) { p.Private = true })
	const typed = "users: [{name: new, user: {token: precious"
	d.must(os.WriteFile(p.Path, []byte(typed), 0o600))
	_, closeErr := d.keeper.Close(context.Background(), p)
	if err := d.keeper.Refresh(context.Background(), p); err == nil || closeErr == nil || d.text(p.Path) != typed {
		t.Errorf("got %v and %v, and the pin is:\n%s", err, closeErr, d.text(p.Path))
	}
}

func TestOnlyAnUnprotectedContextComesBackByItself(t *testing.T) {
	newDesk := scratchHome(t)
	for name, want := range map[string]string{"dev": "dev", "prod": NoContext} {
		d := newDesk(t, name)
		p := d.pin(name)
		d.edit(d.real, func(c *api.Config) { delete(c.Contexts, name) })
		d.refresh(p)
		d.edit(d.real, func(c *api.Config) { add(c, name, name) })
		d.refresh(p)
		if got := d.load(p.Path).CurrentContext; got != want {
			t.Errorf("the pin to %s is on %q, want %q", name, got, want)
		}
	}
}

// withDetour returns a desk on which every context but dev has a detour.
func withDetour(t *testing.T) *desk {
	d := scratchHome(t)(t, "dev", "prod")
	d.detours = Detours{Key: "prod", Route: func(context string, _ *api.Cluster, _ *api.AuthInfo) (*api.Cluster, *api.AuthInfo) {
		if context == "dev" {
			return nil, nil
		}
		return &api.Cluster{Server: "https://127.0.0.1:1"}, &api.AuthInfo{Exec: &api.ExecConfig{Command: "gate", Args: []string{PathPlaceholder}}}
	}}
	return d
}

func TestAnEditOfAnEntryThatADetourHidesReachesIt(t *testing.T) {
	d := withDetour(t)
	p := d.pin("prod")
	d.edit(p.Path, func(c *api.Config) {
		c.Clusters["prod"] = &api.Cluster{TLSServerName: "inner"}
		c.AuthInfos["prod"] = &api.AuthInfo{ClientCertificateData: []byte("renewed")}
	})
	d.refresh(p)
	real := d.load(d.real)
	cluster, user := real.Clusters["prod"], real.AuthInfos["prod"]
	if len(real.Clusters)+len(real.AuthInfos) != 4 || p.Context != "prod" || p.Notice != "" ||
		cluster.Server != "https://prod.invalid" || cluster.TLSServerName != "inner" ||
		user.Token != "token-prod" || string(user.ClientCertificateData) != "renewed" {
		t.Errorf("the pin is on %q and says %q, and the file is:\n%s", p.Context, p.Notice, d.text(d.real))
	}
}

func TestAnotherClusterThatTakesTheNamesWhichADetourHidesIsKeptApart(t *testing.T) {
	d := withDetour(t)
	p := d.pin("prod")
	d.edit(p.Path, func(c *api.Config) {
		c.Clusters["prod"] = &api.Cluster{Server: "https://lab.invalid"}
		c.AuthInfos["prod"] = &api.AuthInfo{Token: "token-lab"}
		c.Contexts["lab"] = &api.Context{Cluster: "prod", AuthInfo: "prod"}
	})
	d.refresh(p)
	real := d.load(d.real)
	for _, name := range []string{"prod", "lab"} {
		if serverOf(real, name) != "https://"+name+".invalid" || real.AuthInfos[real.Contexts[name].AuthInfo].Token != "token-"+name {
			t.Errorf("%s is wrong in:\n%s", name, d.text(d.real))
		}
	}
	if p.Context != "prod" || len(real.Contexts) != 3 {
		t.Errorf("the pin is on %q, and the file is:\n%s", p.Context, d.text(d.real))
	}
}

func TestADetourNeverReachesTheRealFile(t *testing.T) {
	d := withDetour(t)
	p := d.pin("prod")
	if text := d.text(p.Path); strings.Contains(text, "token-prod") || !strings.Contains(text, p.Path) {
		t.Fatalf("the pin is:\n%s", text)
	}
	d.edit(p.Path, func(c *api.Config) {
		prod := c.Contexts["prod"]
		c.Clusters["copy"], c.AuthInfos["copy"] = c.Clusters[prod.Cluster], c.AuthInfos[prod.AuthInfo]
		c.Contexts["second"] = prod
	})
	d.refresh(p)
	if text := d.text(d.real); strings.Contains(text, "127.0.0.1") || strings.Contains(text, "gate") || serverOf(d.load(d.real), "second") != "https://prod.invalid" {
		t.Errorf("the file is:\n%s", text)
	}
}

func TestOldPinsShrinkAndKeepTheirContext(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	d.edit(d.real, func(c *api.Config) {
		add(c, "large", "large")
		c.Clusters["large"].CertificateAuthorityData = make([]byte, 1<<20)
	})
	first := d.pin("dev")
	edited := d.pin("dev")
	d.edit(edited.Path, func(c *api.Config) { add(c, "new", "new") })
	var last *Pin
	for range 40 {
		last = d.pin("dev")
	}
	var size int64
	d.must(filepath.Walk(Folder(), func(path string, info fs.FileInfo, err error) error {
		if filepath.Ext(path) == ".yaml" {
			size += info.Size()
		}
		return err
	}))
	if size > 2*budget {
		t.Errorf("the pins take %d bytes", size)
	}
	if c := d.load(first.Path); len(c.Contexts) != 1 || currentServer(c) != "https://dev.invalid" {
		t.Errorf("the first pin is:\n%s", d.text(first.Path))
	}
	if len(d.load(last.Path).Contexts) != 2 || d.load(edited.Path).Contexts["new"] == nil {
		t.Error("a pin in use, or one with a change, was shrunk")
	}
}

func TestAPinGoesOnceNothingCanNeedIt(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	const ended = 1 << 30 // above every system's highest process ID
	closed := func(p *Pin) { p.Owner, p.Path = ended, NewPath(Folder(), ended) }
	open, recent, old, edited := d.pin("dev"), d.pin("dev", closed), d.pin("dev", closed), d.pin("dev", closed)
	d.edit(edited.Path, func(c *api.Config) { add(c, "left", "left") })
	for _, p := range []*Pin{open, old, edited} {
		longAgo := time.Now().Add(-keepIfUnsure - time.Hour)
		d.must(os.Chtimes(RecordPath(p.Path), longAgo, longAgo))
	}
	d.must(d.keeper.Sweep(context.Background(), []string{d.real}))
	if !open.Exists() || !recent.Exists() || old.Exists() || d.load(d.real).Contexts["left"] == nil {
		t.Errorf("open %t, recent %t, old %t; the file is:\n%s", open.Exists(), recent.Exists(), old.Exists(), d.text(d.real))
	}
}

func TestADamagedTextIsMadeAgain(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	d.pin("dev")
	texts, err := filepath.Glob(filepath.Join(cacheFolder(), "*"))
	if err != nil || len(texts) != 1 {
		t.Fatal(texts, err)
	}
	d.must(os.WriteFile(texts[0], []byte(strings.Replace(d.text(texts[0]), "dev.invalid", "bad.invalid", 1)), 0o600))
	if got := currentServer(d.load(d.pin("dev").Path)); got != "https://dev.invalid" {
		t.Errorf("the pin leads to %s", got)
	}
}

func TestTheCopyInTheEnvironmentHoldsNoEarlierValue(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "precious")
	p := &Pin{Path: NewPath(t.TempDir(), 1)}
	changes := p.Enter(Variables{"AWS_SECRET_ACCESS_KEY": nil})
	if strings.Contains(*changes[Variable], "precious") || *p.Leave()["AWS_SECRET_ACCESS_KEY"] != "precious" {
		t.Errorf("%s is %s", Variable, *changes[Variable])
	}
}
