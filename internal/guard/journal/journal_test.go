package journal

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kcm/internal/guard/change"
)

func record(t *testing.T, w *Writer, resource, name string) {
	t.Helper()
	r := Request{Verb: "patch", Ref: change.Ref{Version: "v1", Resource: resource, Name: name}, Verdict: Approved}
	r.Objects = []Object{{Name: name, Before: change.Object{"data": map[string]any{"key": "old-value"}}}}
	if err := w.Begin(&r, "why\tand\nhow"); err != nil {
		t.Fatal(err)
	}
	r.Code, r.Objects[0].After = http.StatusOK, change.Object{"data": map[string]any{"key": "new-value"}}
	if err := w.End(r); err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T) []Command {
	t.Helper()
	all, err := List(time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func files(t *testing.T) []string {
	t.Helper()
	indexes, _ := filepath.Glob(filepath.Join(dir(), "*.log"))
	commands, _ := filepath.Glob(commandPath("*"))
	return append(indexes, commands...)
}

func TestFilesCutAnywhereSpoilNoLaterCommand(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		w, name := NewWriter(Command{Context: "prod"}, nil), fmt.Sprint("map-", i)
		record(t, w, "configmaps", "first")
		for _, path := range []string{files(t)[0], commandPath(w.command.ID)} {
			info, err := os.Stat(path)
			if err != nil || os.Truncate(path, info.Size()-random.Int64N(200)) != nil {
				t.Fatal(path, err)
			}
		}
		record(t, w, "configmaps", name)
		all := list(t)
		last := all[len(all)-1]
		requests, err := Requests(last.ID)
		if len(all) != i+1 || last.Changed != 2 || err != nil || requests[len(requests)-1].Path() != "/api/v1/configmaps/"+name {
			t.Fatalf("got %+v with %+v, and %v", all, requests, err)
		}
	}
}

func TestOnlyAWholeLineOfTheIndexIsRead(t *testing.T) {
	line := string(Command{ID: "a", Summary: "delete pod shop/web"}.fit(100))
	for size := range len(line) + 1 {
		if _, ok := decode(line[:size]); ok != (size == len(line)) {
			t.Errorf("%q is read: %t", line[:size], ok)
		}
	}
}

func TestNoValueOfASecretIsStored(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	record(t, NewWriter(Command{}, []string{"tool", "set", "typed-value"}), "secrets", "login")
	record(t, NewWriter(Command{}, []string{"helm", "--set", "flag-value", "key=pair-value", "--", "inner-value"}), "pods", "other")
	for _, path := range files(t) {
		data, err := os.ReadFile(path)
		if err != nil || !strings.Contains(string(data), `"pods"`) && strings.Contains(string(data), "-value") {
			t.Errorf("%s has %s, and %v", path, data, err)
		}
	}
}

func TestTheOldestRequestsGoFirst(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, age := range []time.Duration{72 * time.Hour, 2 * time.Minute, time.Minute} {
		w := NewWriter(Command{}, nil)
		w.command.Time = time.Now().Add(-age)
		record(t, w, "pods", "a")
		if err := os.Chtimes(commandPath(w.command.ID), time.Time{}, w.command.Time); err != nil {
			t.Fatal(err)
		}
	}
	newest, err := os.Stat(commandPath(list(t)[2].ID))
	if err != nil {
		t.Fatal(err)
	}
	trim(time.Hour, newest.Size())
	left, _ := filepath.Glob(commandPath("*"))
	if all := list(t); len(all) != 2 || len(left) != 1 || left[0] != commandPath(all[1].ID) {
		t.Errorf("got %+v, and %v", all, left)
	}
}
