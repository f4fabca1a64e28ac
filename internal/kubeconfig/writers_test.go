package kubeconfig

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"kcm/internal/host/xdg"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
)

func TestAWriterIsSeenUntilItClosesTheFile(t *testing.T) {
	kubeconfigtest.SeeWriters(t)
	for name, beingWritten := range map[string]func(string) bool{
		"the system": BeingWritten,
		"lsof": func(path string) bool {
			found, _ := lsofFindsWriter(path, time.Minute)
			return found
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "lsof" {
				testenv.Need(t, "lsof")
			} else {
				needSureWatch(t)
			}
			path := filepath.Join(t.TempDir(), "config")
			writer, err := os.Create(path)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := writer.WriteString("kind: Config\n"); err != nil {
				t.Fatal(err)
			}
			reader, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			if !beingWritten(path) {
				t.Errorf("%s misses the writer", name)
			}
			if err := writer.Close(); err != nil {
				t.Fatal(err)
			}
			if beingWritten(path) || beingWritten(path+".missing") {
				t.Errorf("%s sees a writer where there is none", name)
			}
		})
	}
}

// needSureWatch skips a test where only lsof can tell who has a file open.
func needSureWatch(t *testing.T) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "probe")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if w, err := WatchFile(path); err == nil {
		if w.Close(); !w.Sure {
			t.Skip("this system does not say who has a file open")
		}
	}
}

func TestAnLsofThatHangsIsNotAskedAgainForAWhile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no lsof")
	}
	env := testenv.New(t)
	env.Apply(t)
	lsof := func(script string) {
		if err := os.Chmod(env.Write(t, filepath.Join(env.Bin, "lsof"), "#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	lsof("sleep 600; sleep 600")
	if found, answered := lsofFindsWriter("config", time.Millisecond); found || answered {
		t.Error("silence counts as an answer")
	}
	lsof(`printf 'p1\naw\n'`)
	if _, answered := lsofFindsWriter("config", time.Minute); answered {
		t.Error("lsof was asked again at once")
	}
	if err := os.Chtimes(filepath.Join(xdg.Cache(), "lsof-is-slow"), time.Time{}, time.Now().Add(-lsofRest)); err != nil {
		t.Fatal(err)
	}
	if found, _ := lsofFindsWriter("config", time.Minute); !found {
		t.Error("lsof was never asked again")
	}
}

func TestAWatchHoldsBackAndNoticesAWriter(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has leases")
	}
	needSureWatch(t)
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte("old\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := WatchFile(path)
	if err != nil || !w.Sure || w.Disturbed() {
		t.Fatalf("got %+v, %v", w, err)
	}
	done := make(chan error)
	go func() { done <- os.WriteFile(path, []byte("new\n"), 0o600) }()
	for !w.Disturbed() {
		time.Sleep(time.Millisecond)
	}
	if data, _ := Read(path); string(data) != "old\n" {
		t.Errorf("under the watch the file became %q", data)
	}
	w.Close()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAFreshFileThatStopsInMidLineIsAFragment(t *testing.T) {
	for _, c := range []struct {
		content string
		age     time.Duration
		want    bool
	}{{"", 0, true}, {"kind: Con", 0, true}, {"kind: Config\n", 0, false}, {"{}", 0, false}, {"", time.Minute, false}} {
		path := filepath.Join(t.TempDir(), "config")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-c.age)); err != nil {
			t.Fatal(err)
		}
		if got := freshFragment(path); got != c.want {
			t.Errorf("%q, %s old: got %v", c.content, c.age, got)
		}
	}
}

func TestAPathIsOnePathWhateverItContains(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config"+string(os.PathListSeparator)+"bak")
	if got := Files(path, path); !slices.Equal(got, []string{path}) {
		t.Errorf("got %q", got)
	}
}
