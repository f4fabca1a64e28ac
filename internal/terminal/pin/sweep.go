package pin

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/index"
	"kcm/internal/kubeconfig"
)

// keepFor is how long an overlay outlives its shell. A job may still be using it,
// and without it kubectl would fall back to the file's context in silence.
const keepFor = 14 * 24 * time.Hour

// Sweep settles the overlays of other terminals, and of earlier switches, that
// other tools have written to. With changed, it settles all that read any of
// files, since those have just been changed. It deletes pins that are long over.
func (k *Keeper) Sweep(ctx context.Context, files []string, changed bool) error {
	entries, _ := os.ReadDir(dir())
	var failures []error
	alive := map[int]bool{}
	for _, entry := range entries {
		path := filepath.Join(dir(), entry.Name())
		if !IsOverlay(path) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue
		}
		if isUntouched(info) && (dropIfOver(path, alive) || !changed) {
			continue
		}
		p := Load(path)
		if len(p.Files) == 0 {
			p.Files = files
		}
		if shareAny(p.Files, files) {
			failures = append(failures, k.Settle(ctx, p))
		}
	}
	return errors.Join(failures...)
}

func shareAny(a, b []string) bool {
	return slices.Equal(a, b) || slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return kubeconfig.Target(x) == kubeconfig.Target(y) })
	})
}

func dropIfOver(overlay string, alive map[int]bool) bool {
	prefix, _, _ := strings.Cut(filepath.Base(overlay), "-")
	owner, _ := strconv.Atoi(prefix)
	if _, known := alive[owner]; !known {
		alive[owner] = process.Alive(owner)
	}
	if alive[owner] {
		return false
	}
	if info, err := os.Stat(recordPath(overlay)); err != nil || time.Since(info.ModTime()) < keepFor {
		return false
	}
	index.Forget(overlay)
	return errors.Join(os.Remove(overlay), os.Remove(recordPath(overlay))) == nil
}
