package keeper

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kcm/internal/guard/gate"
	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
	"kcm/internal/settings"
	"kcm/internal/terminal/pin"
	"kcm/merge/store"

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

func TestRemovalsCountHoweverMany(t *testing.T) {
	d := scratchHome(t)(t, "dev", "0", "1", "2", "3", "4")
	p := d.pin("dev")
	d.edit(p.Path, func(c *api.Config) {
		clear(c.Contexts)
		clear(c.Clusters)
		maps.DeleteFunc(c.AuthInfos, func(name string, _ *api.AuthInfo) bool { return name != endUserSuffix })
	})
	if d.refresh(p); !isEmpty(d.load(d.real)) || p.Context != "" {
		t.Errorf("the pin is on %q, and the file is:\n%s", p.Context, d.text(d.real))
	}
}

func TestAReplacedPinRemovesAndChangesNothing(t *testing.T) {
	d := scratchHome(t)(t, "dev", "staging")
	p := d.pin("dev")
	d.edit(p.Path, func(c *api.Config) {
		*c = *api.NewConfig()
		add(c, "dev", "dev")
		add(c, "lab", "lab")
		c.AuthInfos["dev"].Token, c.Contexts["half"], c.CurrentContext = "stale", &api.Context{Cluster: "none"}, "lab"
	})
	d.refresh(p)
	real, left := d.load(d.real), Leftovers()
	if !slices.Equal(sortedKeys(real.Contexts), []string{"dev", "lab", "staging"}) || real.AuthInfos["dev"].Token != "token-dev" || p.Context != "lab" {
		t.Errorf("the pin is on %q, and the file is:\n%s", p.Context, d.text(d.real))
	}
	if len(left) != 1 || !strings.Contains(d.text(left[0].Path), "stale") {
		t.Errorf("what was not carried is not kept: %v", left)
	}
}

func TestAPinCutAtAnyByteChangesNoRealEntry(t *testing.T) {
	d := scratchHome(t)(t, "dev", "über")
	d.edit(d.real, func(c *api.Config) { c.Contexts["bare"] = &api.Context{Cluster: "dev"} })
	p, before := d.pin("dev"), d.text(d.real)
	own := d.text(p.Path)
	d.edit(p.Path, func(c *api.Config) { c.Contexts["dev"].Namespace = "shop" })
	for layout, whole := range map[string]string{"kcm's": own, "kubectl's": d.text(p.Path)} {
		for size := range len(whole) {
			// Only the outcome for the real file matters here, and writing a pin back is most of the time.
			if e, err := readEdit(p, []byte(whole[:size])); err == nil && !e.sameEntries {
				_, err := d.keeper.carry(t.Context(), p, e)
				d.must(err)
			}
			if d.text(d.real) != before {
				t.Fatalf("cut after %d bytes of %s layout, the file is:\n%s", size, layout, d.text(d.real))
			}
		}
	}
	cut := own[:strings.Index(own, "token-dev")+len("token")]
	d.must(os.WriteFile(p.Path, []byte(cut), 0o600))
	d.refresh(p)
	if left := Leftovers(); currentServer(d.load(p.Path)) != "https://dev.invalid" || !strings.Contains(p.Notice, "cut short") || d.text(left[len(left)-1].Path) != cut {
		t.Errorf("the pin says %q, and is:\n%s", p.Notice, d.text(p.Path))
	}
}

func TestAKillAtAnyStepOfACarryIsMadeGood(t *testing.T) {
	newDesk := scratchHome(t)
	defer func() { afterStep = func() {} }()
	for last, killed := 1, true; killed; last++ {
		d := newDesk(t, "dev", "old", "gone")
		p := d.pin("dev")
		d.edit(p.Path, func(c *api.Config) {
			delete(c.Contexts, "old")
			add(c, "new", "new")
			c.CurrentContext = "new"
		})
		d.edit(d.real, func(c *api.Config) { delete(c.Contexts, "gone") })
		steps := 0
		afterStep = func() {
			if steps++; steps == last {
				panic("killed")
			}
		}
		func() {
			defer func() { killed = recover() != nil }()
			d.refresh(p)
		}()
		if last == 1 && !killed {
			t.Fatal("a carry has no step")
		}
		afterStep = func() {}
		if d.refresh(p); p.Notice != "" {
			t.Errorf("killed after step %d, the pin says %q", last, p.Notice)
		}
		for _, path := range []string{d.real, p.Path} {
			if got := sortedKeys(d.load(path).Contexts); !slices.Equal(got, []string{"dev", "new"}) || p.Context != "new" {
				t.Errorf("killed after step %d, the pin is on %q, and %s has %q", last, p.Context, path, got)
			}
		}
	}
}

func TestAnEditIsCarriedOnceEvenIfThePinCannotBeRewritten(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	p := d.pin("dev")
	d.keeper.Settings = func() (*settings.Settings, error) { return nil, fs.ErrInvalid }
	for _, name := range []string{"first", "second"} {
		d.edit(p.Path, func(c *api.Config) { add(c, name, name); c.CurrentContext = "first" })
		if err := d.keeper.Update(t.Context(), p, Carry, nil); err == nil || d.load(d.real).Contexts[name] == nil {
			t.Fatalf("got %v, and the file is:\n%s", err, d.text(d.real))
		}
		d.edit(d.real, func(c *api.Config) { delete(c.Contexts, "second") })
	}
	d.protect(policy.Ask)
	if d.refresh(p); d.load(d.real).Contexts["second"] != nil || p.Context != "first" {
		t.Errorf("the pin is on %q, and the file is:\n%s", p.Context, d.text(d.real))
	}
}

func TestAWriteAtTheLastMomentIsNotLost(t *testing.T) {
	newDesk := scratchHome(t)
	defer func() { afterStep = func() {} }()
	// The steps are: the text is saved, the new file is written, the record is saved.
	for at := 1; at <= 3; at++ {
		d := newDesk(t, "dev")
		p := d.pin("dev")
		d.edit(d.real, func(c *api.Config) { add(c, "synced", "synced") })
		steps := 0
		afterStep = func() {
			if steps++; steps == at {
				d.edit(p.Path, func(c *api.Config) { add(c, "late", "late") })
			}
		}
		if d.refresh(p); len(d.load(d.real).Contexts) != 3 {
			t.Errorf("after a write at step %d, the file is:\n%s", at, d.text(d.real))
		}
	}
}

func TestOnlyTheEditedFieldChanges(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	d.edit(d.real, func(c *api.Config) {
		c.Clusters["dev"].CertificateAuthority = "certs/ca.crt"
		c.AuthInfos["dev"].AuthProvider = &api.AuthProviderConfig{Name: "oidc", Config: map[string]string{"id-token": "old", "client-id": "a"}}
	})
	p := d.pin("dev")
	d.edit(p.Path, func(c *api.Config) {
		c.Clusters["dev"].TLSServerName, c.AuthInfos["dev"].AuthProvider.Config["id-token"] = "inner", "new"
	})
	d.edit(d.real, func(c *api.Config) { c.AuthInfos["dev"].AuthProvider.Config["client-id"] = "b" })
	d.refresh(p)
	real := d.load(d.real)
	if c := real.Clusters["dev"]; c.CertificateAuthority != "certs/ca.crt" || c.TLSServerName != "inner" || p.Context != "dev" ||
		!maps.Equal(real.AuthInfos["dev"].AuthProvider.Config, map[string]string{"id-token": "new", "client-id": "b"}) {
		t.Errorf("the pin is on %q, and the file is:\n%s", p.Context, d.text(d.real))
	}
}

func TestTheLaterCredentialWinsInAnyOrderOfPrompts(t *testing.T) {
	newDesk := scratchHome(t)
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 2, 0}} {
		d := newDesk(t, "a")
		pins := []*pin.Pin{d.pin("a"), d.pin("a"), d.pin("a")}
		for i, p := range pins {
			d.edit(p.Path, func(c *api.Config) { c.AuthInfos["a"].Token = fmt.Sprint("token-", i) })
			at := time.Now().Add(time.Duration(i-10) * time.Second)
			d.must(os.Chtimes(p.Path, at, at))
		}
		for _, i := range order {
			d.refresh(pins[i])
		}
		if real := d.load(d.real); len(real.AuthInfos) != 1 || real.AuthInfos["a"].Token != "token-2" || !d.isKeptCredential("token-0") || !d.isKeptCredential("token-1") {
			t.Errorf("in the order %v, the file is:\n%s", order, d.text(d.real))
		}
	}
}

func TestEachFileTakesItsShareOrFailsAlone(t *testing.T) {
	newDesk := scratchHome(t)
	d, team := newDesk(t, "dev"), newDesk(t, "team")
	d.must(os.Chmod(team.real, 0o400))
	p := d.pin("dev", func(p *pin.Pin) { p.Files = append(p.Files, team.real) })
	d.refresh(p)
	d.edit(p.Path, func(c *api.Config) {
		add(c, "new", "new")
		c.AuthInfos["team"].Token = "renewed"
	})
	d.refresh(p)
	if left := Leftovers(); d.load(d.real).Contexts["new"] == nil || len(left) != 1 || !strings.Contains(d.text(left[0].Path), "renewed") {
		t.Errorf("%v is left, the pin says %q, and the file is:\n%s", left, p.Notice, d.text(d.real))
	}
}

func TestNoOtherTerminalCarriesALivePin(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	own, other := d.pin("dev"), d.pin("dev", func(p *pin.Pin) { p.Terminal.ID = "there" })
	d.edit(other.Path, func(c *api.Config) { add(c, "theirs", "theirs") })
	edited := d.text(other.Path)
	d.keeper.Sweep(t.Context(), own.Files, own, Every)
	d.must(d.keeper.Purge(t.Context(), own.Files))
	if d.text(other.Path) != edited || d.load(d.real).Contexts["theirs"] != nil {
		t.Errorf("the file is:\n%s", d.text(d.real))
	}
}

func TestAnEditOfAnOldSmallPinWaitsForTheHourAndNoOtherDoes(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	whole, old := d.pin("dev"), d.pin("dev", isolated)
	var recent *pin.Pin
	for range maxWhole {
		recent = d.pin("dev", isolated)
	}
	own := d.pin("dev")
	carried := func() []string {
		d.keeper.Sweep(t.Context(), own.Files, own, Latest)
		return sortedKeys(d.load(d.real).Contexts)
	}
	carried()
	for name, p := range map[string]*pin.Pin{"whole": whole, "old": old, "recent": recent} {
		d.edit(p.Path, func(c *api.Config) { add(c, name, name) })
	}
	if got := carried(); !slices.Equal(got, []string{"dev", "recent", "whole"}) {
		t.Errorf("at once, the file has %q", got)
	}
	earlier := time.Now().Add(-time.Hour)
	d.must(os.Chtimes(filepath.Join(pin.Dir(), "swept"), earlier, earlier))
	if got := carried(); !slices.Contains(got, "old") {
		t.Errorf("after an hour, the file has %q", got)
	}
}

func TestARestrictedCommandsPinIsNeverCarried(t *testing.T) {
	d := scratchHome(t)(t, "dev", "staging")
	p := d.pin("dev", isolated, func(p *pin.Pin) {
		p.Owner.Kind, p.Restrictions = pin.Command, policy.Restrictions{ReadOnly: policy.Limit{On: true}, Confined: true}
	})
	before := d.text(d.real)
	d.edit(p.Path, func(c *api.Config) { c.AuthInfos["dev"] = &api.AuthInfo{Token: "precious"} })
	_, err := d.keeper.Close(t.Context(), p)
	if left := Leftovers(); err != nil || d.text(d.real) != before || len(left) != 1 || !strings.Contains(d.text(left[0].Path), "precious") {
		t.Errorf("got %v, %v is left, and the file is:\n%s", err, left, d.text(d.real))
	}
}

func TestKubectlsSwitchIsReadWithoutAParse(t *testing.T) {
	d := scratchHome(t)(t, "dev", "prod")
	d.protect(policy.ReadOnly)
	p := d.pin("dev", func(p *pin.Pin) { p.Namespace = "yes" })
	d.edit(p.Path, func(c *api.Config) { c.CurrentContext, c.Contexts["prod"].Namespace = "prod", "123" })
	if readSwitch(p, []byte(d.text(p.Path))) == nil {
		t.Errorf("it takes a parse:\n%s", d.text(p.Path))
	}
	if d.refresh(p); p.Context != "prod" || p.Namespace != "123" {
		t.Errorf("the pin is on %s/%s", p.Context, p.Namespace)
	}
}

func TestAnEditOfAnEarlierContentUndoesNothing(t *testing.T) {
	d := scratchHome(t)(t, "dev", "old")
	p := d.pin("dev")
	inEditor := d.load(p.Path)
	d.edit(d.real, func(c *api.Config) {
		add(c, "synced", "synced")
		delete(c.Contexts, "old")
	})
	d.refresh(p)
	add(inEditor, "typed", "typed")
	inEditor.AuthInfos["dev"].Token = "renewed"
	d.must(clientcmd.WriteToFile(*inEditor, p.Path))
	d.refresh(p)
	if real := d.load(d.real); !slices.Equal(sortedKeys(real.Contexts), []string{"dev", "synced", "typed"}) || real.AuthInfos["dev"].Token != "renewed" {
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

func TestAnUnreadableChangeIsKept(t *testing.T) {
	d := scratchHome(t)(t, "dev")
	p := d.pin("dev", func(p *pin.Pin) { p.Owner.Kind = pin.Command })
	const typed = "users: [{name: new, user: {token: precious"
	d.must(os.WriteFile(p.Path, []byte(typed), 0o600))
	notes, err := d.keeper.Close(context.Background(), p)
	if left := Leftovers(); err != nil || len(left) != 1 || d.text(left[0].Path) != typed || !strings.Contains(notes[0], left[0].Path) {
		t.Errorf("got %v and %q, and %v is left", err, notes, left)
	}
}

func TestOnlyAnUnprotectedContextComesBackByItself(t *testing.T) {
	newDesk := scratchHome(t)
	for name, want := range map[string]string{"dev": "dev", "prod": pin.NoContext} {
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

func TestAPinFollowsARenameThatNobodyToldItOf(t *testing.T) {
	newDesk := scratchHome(t)
	for added, want := range map[string]string{"test": "test", "twin": pin.NoContext} {
		d := newDesk(t, "dev")
		d.edit(d.real, func(c *api.Config) { c.Contexts["twin"] = c.Contexts["dev"] })
		p := d.pin("dev", isolated)
		d.must(store.New(d.real).Remember(t.Context()))
		d.edit(d.real, func(c *api.Config) {
			c.Contexts[added] = c.Contexts["dev"]
			delete(c.Contexts, "dev")
		})
		if d.refresh(p); d.load(p.Path).CurrentContext != want {
			t.Errorf("want %s, and the pin is:\n%s", want, d.text(p.Path))
		}
	}
}

// guarded returns a desk on which prod is behind the gate.
func guarded(t *testing.T) *desk {
	d := scratchHome(t)(t, "dev", "prod")
	d.protect(policy.ReadOnly)
	return d
}

func TestAGuardedEntryIsEditedUnderItsOwnName(t *testing.T) {
	d := guarded(t)
	p := d.pin("prod")
	d.edit(p.Path, func(c *api.Config) {
		c.Clusters["prod"].TLSServerName, c.AuthInfos["prod"].ClientCertificateData = "inner", []byte("renewed")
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

func TestANewAddressDropsAGuardedClustersServerName(t *testing.T) {
	d := guarded(t)
	d.edit(d.real, func(c *api.Config) { c.Clusters["prod"].TLSServerName = "inner" })
	p := d.pin("dev")
	d.edit(p.Path, func(c *api.Config) { c.Clusters["prod"].Server = "https://new.invalid" })
	d.refresh(p)
	if c := d.load(d.real).Clusters["prod"]; c.Server != "https://new.invalid" || c.TLSServerName != "" {
		t.Errorf("the file is:\n%s", d.text(d.real))
	}
}

func TestAnotherClusterThatTakesNamesWhichThePinLacksIsKeptApart(t *testing.T) {
	d := guarded(t)
	p := d.pin("dev", isolated)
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
	if p.Context != "dev" || len(real.Contexts) != 3 {
		t.Errorf("the pin is on %q, and the file is:\n%s", p.Context, d.text(d.real))
	}
}

func TestTheGateNeverReachesTheRealFile(t *testing.T) {
	d := guarded(t)
	p := d.pin("prod")
	if !gate.IsAddress(currentServer(d.load(p.Path))) {
		t.Fatalf("the pin is:\n%s", d.text(p.Path))
	}
	d.edit(p.Path, func(c *api.Config) {
		prod := c.Contexts["prod"]
		c.Clusters["copy"], c.AuthInfos["copy"] = c.Clusters[prod.Cluster], c.AuthInfos[prod.AuthInfo]
		c.Contexts["second"] = &api.Context{Cluster: "copy", AuthInfo: "copy"}
	})
	d.refresh(p)
	if text := d.text(d.real); strings.Contains(text, "127.0.0.1") || strings.Contains(text, "gate") || serverOf(d.load(d.real), "second") != "https://prod.invalid" ||
		d.load(d.real).Contexts["second"].AuthInfo != "prod" {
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
	var last *pin.Pin
	for range 40 {
		last = d.pin("dev")
	}
	var size int64
	d.must(filepath.Walk(pin.Dir(), func(path string, info fs.FileInfo, err error) error {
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
	closed := func(p *pin.Pin) { p.Owner.Process, p.Terminal.ID = process.ID{PID: ended}, "closed" }
	open, recent, old, edited := d.pin("dev"), d.pin("dev", closed), d.pin("dev", closed), d.pin("dev", closed)
	d.edit(edited.Path, func(c *api.Config) { add(c, "left", "left") })
	for _, p := range []*pin.Pin{open, old, edited} {
		longAgo := time.Now().Add(-keepIfUnsure - time.Hour).Truncate(time.Second)
		d.must(os.Chtimes(p.Path, longAgo, longAgo))
		if p != edited {
			d.must(d.keeper.Update(t.Context(), p, Record, func(p *pin.Pin) { p.Written.Time = longAgo }))
		}
	}
	d.keeper.Sweep(context.Background(), []string{d.real}, nil, Every)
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
	p := &pin.Pin{Path: pin.NewPath(t.TempDir(), pin.Owner{})}
	changes := p.Enter(pin.Variables{"AWS_SECRET_ACCESS_KEY": nil})
	if strings.Contains(*changes[pin.Variable], "precious") || *p.Leave()["AWS_SECRET_ACCESS_KEY"] != "precious" {
		t.Errorf("%s is %s", pin.Variable, *changes[pin.Variable])
	}
}
