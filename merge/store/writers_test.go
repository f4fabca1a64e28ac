//go:build linux

package store_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"kcm/internal/kubeconfig"
	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

// wantNoFragment fails if a revision lacks a context or a user that was there all along.
func (f fixture) wantNoFragment(names ...string) {
	f.t.Helper()
	for _, r := range f.history()[1:] {
		_, w, err := f.Revision(r.Number)
		must(f.t, err)
		for _, name := range names {
			if !strings.Contains(string(w.New), "fake-"+name) {
				f.t.Fatalf("revision %d is a fragment:\n%s", r.Number, w.New)
			}
		}
	}
}

func TestAChangeWaitsForAProgramThatStreamsIntoTheFile(t *testing.T) {
	kubeconfigtest.SeeWriters(t)
	for name, flags := range map[string]int{"kept open": 0, "opened for each line": os.O_APPEND} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, single("a"))
			whole := f.add("b")
			out, err := os.Create(f.path)
			must(t, err)
			var writing sync.WaitGroup
			writing.Go(func() {
				for line := range strings.Lines(whole) {
					if flags != 0 {
						_ = out.Close()
						time.Sleep(10 * time.Millisecond)
						out, _ = os.OpenFile(f.path, os.O_WRONLY|flags, 0)
					} else {
						time.Sleep(10 * time.Millisecond)
					}
					if _, err := out.WriteString(line); err != nil {
						t.Error(err)
					}
				}
				_ = out.Close()
			})
			brief, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer stop()
			_ = f.Remember(brief) // as a prompt would; it may give up
			f.add("c")
			writing.Wait()
			if len(f.config().Contexts) != 3 {
				t.Errorf("got\n%s", f.read())
			}
			f.wantNoFragment("a", "b")
			f.undo(store.UndoOptions{})
			f.want(whole)
		})
	}
}

func TestAWriterThatNeverFinishesStopsEveryChange(t *testing.T) {
	kubeconfigtest.SeeWriters(t)
	defer func(old time.Duration) { kubelock.Patience = old }(kubelock.Patience)
	kubelock.Patience = 40 * time.Millisecond
	f := newFixture(t, single("a"))
	f.add("b")
	out, err := os.Create(f.path)
	must(t, err)
	_, err = out.WriteString(single("a"))
	must(t, err)

	_, errAdd := f.Update(t.Context(), store.Options{}, adding("c"))
	_, errUse := f.Use(t.Context(), "a")
	_, _, errUndo := f.Undo(t.Context(), store.UndoOptions{})
	for _, err := range []error{errAdd, errUse, errUndo, f.Remember(t.Context())} {
		if !errors.Is(err, kubeconfig.ErrBeingWritten) || hint.Of(err) == "" {
			t.Errorf("got %v", err)
		}
	}
	f.want(single("a"))
	f.wantTidy()
	must(t, out.Close())
}

func TestAFileThatWasEmptiedOnPurposeCanBeChanged(t *testing.T) {
	testenv.Slow(t, "waits for the file to be still")
	f := newFixture(t, single("a"))
	f.add("b")
	must(t, os.Truncate(f.path, 0))
	if f.add("c"); len(f.config().Contexts) != 1 {
		t.Errorf("got\n%s", f.read())
	}
}

// The writer comes at a different moment of each change, so some meet the rename.
func TestAWriterIsNeverLeftWithAFileThatHasNoName(t *testing.T) {
	testenv.Slow(t, "races a hundred writes")
	f := newFixture(t, single("a"))
	if watch, err := kubeconfig.WatchFile(f.path); err == nil {
		if watch.Close(); !watch.Sure {
			t.Skip("only a lease holds a writer back for the moment of the rename")
		}
	}
	start := time.Now()
	f.add("b")
	span := time.Since(start)
	for round := range 100 {
		f.write(single("a"))
		var writing sync.WaitGroup
		intrude := sync.OnceFunc(func() {
			writing.Go(func() {
				time.Sleep(span * time.Duration(round) / 100)
				if err := os.WriteFile(f.path, []byte(single("aws")), 0o600); err != nil {
					t.Error(err)
				}
			})
		})
		f.update("add", func(p *merge.Plan) error { intrude(); return adding("b")(p) })
		writing.Wait()
		if f.config().Contexts["aws"] == nil {
			t.Fatalf("round %d lost the other program's write:\n%s", round, f.read())
		}
		f.wantTidy()
	}
}
