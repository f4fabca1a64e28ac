package kubeconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestAWriterIsSeenUntilItClosesTheFile(t *testing.T) {
	checks := map[string]func(string) bool{"this system": BeingWritten}
	if _, err := exec.LookPath("lsof"); err == nil && !testing.Short() {
		checks["lsof"] = lsofFindsWriter
	}
	for name, beingWritten := range checks {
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
	}
}

func TestAWatchHoldsBackAndNoticesAWriter(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has leases")
	}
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
