package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"kcm/internal/kubeconfig/kubelock"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

func TestNewFollowsKubeconfigAsKubectlDoes(t *testing.T) {
	f := newFixture(t, single("a"))
	t.Chdir(filepath.Dir(f.path))
	for list, want := range map[string]string{
		"": filepath.Join(os.Getenv("HOME"), ".kube", "config"),
		strings.Join([]string{"config", "", "./config", f.path}, string(os.PathListSeparator)): f.path,
	} {
		t.Setenv("KUBECONFIG", list)
		if got := store.New().Paths(); !slices.Equal(got, []string{want}) {
			t.Errorf("KUBECONFIG=%s gave %q", list, got)
		}
	}
}

func TestNoChangeAndDryRunsLeaveNoTrace(t *testing.T) {
	f := newFixture(t, single("a"))
	before := f.stat()
	f.add("a")
	result, err := f.Update(t.Context(), store.Options{DryRun: true}, adding("b"))
	if err != nil || len(result.Writes) != 1 || !os.SameFile(before, f.stat()) {
		t.Errorf("got %+v, %v", result, err)
	}
	f.want(single("a"))
	f.wantRevisions()
	f.wantTidy()
}

func TestAFailedOrCancelledChangeWritesNothing(t *testing.T) {
	f := newFixture(t, single("a"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := errors.New("failure")
	_, errFailed := f.Update(ctx, store.Options{}, func(p *merge.Plan) error { return errors.Join(adding("b")(p), failure) })
	_, errCancelled := f.Update(ctx, store.Options{}, func(p *merge.Plan) error { cancel(); return adding("b")(p) })
	if !errors.Is(errFailed, failure) || !errors.Is(errCancelled, context.Canceled) {
		t.Errorf("got %v and %v", errFailed, errCancelled)
	}
	f.want(single("a"))
	f.wantRevisions()
	f.wantTidy()
}

func TestAWriteThatIgnoresTheLockIsNotLost(t *testing.T) {
	f := newFixture(t, single("a"))
	intrude := sync.OnceFunc(func() { f.write(single("aws")) })
	f.update("add", func(p *merge.Plan) error { intrude(); return adding("b")(p) })
	if c := f.config(); c.Contexts["aws"] == nil || c.Contexts["b"] == nil {
		t.Errorf("got\n%s", f.read())
	}

	var last string
	_, err := f.Update(t.Context(), store.Options{}, func(p *merge.Plan) error {
		last = f.read() + "# again\n"
		f.write(last)
		return adding("c")(p)
	})
	if hint.Of(err) == "" {
		t.Errorf("a file that keeps moving gave %v", err)
	}
	f.want(last)
	f.wantTidy()
}

func TestKubectlIsLockedOutDuringAChange(t *testing.T) {
	f := newFixture(t, single("a"))
	f.update("", func(*merge.Plan) error {
		options := clientcmd.NewDefaultPathOptions()
		options.LoadingRules.ExplicitPath = f.path
		if err := clientcmd.ModifyConfig(options, *f.config(), false); !errors.Is(err, os.ErrExist) {
			t.Errorf("kubectl's write gave %v", err)
		}
		return nil
	})
	f.wantTidy()
}

func TestAnotherToolsLockStopsAChangeAndStays(t *testing.T) {
	defer func(old time.Duration) { kubelock.Patience = old }(kubelock.Patience)
	kubelock.Patience = 20 * time.Millisecond
	f := newFixture(t, single("a"))
	must(t, os.WriteFile(f.path+".lock", nil, 0o600))
	if _, err := f.Update(t.Context(), store.Options{}, adding("b")); !strings.Contains(hint.Of(err), "config.lock") {
		t.Errorf("got %v", err)
	}
	must(t, os.Remove(f.path+".lock"))
	f.want(single("a"))
	f.wantTidy()
}

func TestParallelChangesAllLand(t *testing.T) {
	first, second := newFixture(t, single("a")), newFixture(t, single("b"))
	var running sync.WaitGroup
	for i := range 16 {
		// Two orders of the same files must not deadlock.
		s := []*store.Store{store.New(first.path, second.path), store.New(second.path, first.path)}[i%2]
		running.Go(func() {
			if _, err := s.Update(t.Context(), store.Options{}, adding(fmt.Sprint("c", i))); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	for _, f := range []fixture{first, second} {
		if f.wantTidy(); len(f.config().Contexts) != 9 || len(f.history()) != 9 {
			t.Errorf("%d contexts and %d revisions, want 9 of each", len(f.config().Contexts), len(f.history()))
		}
	}
}

func TestFilesThatCannotBeKubeconfigsAreRefused(t *testing.T) {
	large := newFixture(t, "x")
	must(t, os.Truncate(large.path, 64<<20+1))
	for path, cause := range map[string]string{large.path: "larger than 64 MiB", filepath.Dir(large.path): "is a folder"} {
		_, errList := store.New(path).Contexts()
		_, errAdd := store.New(path).Update(t.Context(), store.Options{}, adding("b"))
		for _, err := range []error{errList, errAdd} {
			if hint.Of(err) == "" || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %s", err, cause)
			}
		}
	}
}

func TestAWriteOutlastsAReader(t *testing.T) {
	f := newFixture(t, single("dev"))
	reader, err := os.Open(f.path)
	must(t, err)
	defer reader.Close()
	f.update("rename", func(p *merge.Plan) error {
		time.AfterFunc(300*time.Millisecond, func() { _ = reader.Close() })
		return renaming("dev", "dev2")(p)
	})
	if left, _ := os.ReadDir(filepath.Dir(f.path)); f.config().Contexts["dev2"] == nil || len(left) != 1 {
		t.Errorf("the folder holds %v, and the file\n%s", left, f.read())
	}
}
