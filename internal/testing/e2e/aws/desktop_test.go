//go:build unix

package aws

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

func TestAnEntryFindsItsProgramsUnderADesktopsPath(t *testing.T) {
	m := withProcess(t, "", "")
	// The first program runs the second by its bare name, as a password manager's helper does.
	m.must(os.Chmod(m.Write(t, "brew/bin/get-keys", "#!/bin/sh\nexec open-safe\n"), 0o700))
	m.must(os.Chmod(m.Write(t, "local/bin/open-safe", "#!/bin/sh\ncat ~/keys\n"), 0o700))
	m.Write(t, ".aws/config", "[profile p]\ncredential_process = get-keys\n")
	desktop := m.Getenv("PATH")
	m.PrependPath(filepath.Join(m.Home, "brew", "bin"))
	m.PrependPath(filepath.Join(m.Home, "local", "bin"))
	m.run("kcm sync eks --profile p --alias prod", 0)

	m.Set("PATH", desktop)
	m.Run("kcm", "sync", "eks", "--profile", "p") // as under cron
	m.parse(testenv.Run(m.plugin("prod")))

	m.must(os.RemoveAll(filepath.Join(m.Home, "brew")))
	m.must(os.RemoveAll(m.Getenv("XDG_CACHE_HOME")))
	if r := testenv.Run(m.plugin("prod")); r.Code != 1 || !strings.Contains(r.Stderr, "on PATH") {
		t.Errorf("without the program: %v", r)
	}
}
