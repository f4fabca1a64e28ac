package kubeconfig

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
)

const (
	lsofPatience = 1500 * time.Millisecond
	// lsofRest is how long an lsof that outlasted that patience is not asked again.
	lsofRest = 10 * time.Minute
)

// lsofFindsWriter sees only this user's processes. answered is false if lsof is missing or slow.
func lsofFindsWriter(path string, patience time.Duration) (found, answered bool) {
	marker := filepath.Join(xdg.Cache(), "lsof-is-slow")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()).Abs() < lsofRest {
		return false, false
	}
	// "-F a" prints each opener's access mode.
	out, err := process.Lsof(patience, "-F", "a", "--", path)
	if errors.Is(err, context.DeadlineExceeded) {
		_ = xdg.SaveCache(marker, nil) // without it the next call waits again
	}
	return strings.Contains(out, "\naw\n") || strings.Contains(out, "\nau\n"), err == nil
}
