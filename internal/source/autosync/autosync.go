// Package autosync runs the saved sources in the background when a shell starts.
package autosync

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"kcm/internal/host/process"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/settings"
)

var stampFormat = stored.Format[stamp]{Version: 1}

// A stamp says when all sources were last run, or set going.
type stamp struct {
	Time time.Time `json:"time"`
}

func path(name string) string { return filepath.Join(xdg.State(), "auto-sync", name) }

// Note records that all sources were run at this time.
func Note(at time.Time) error {
	return stampFormat.SaveUnflushed(path("last.json"), stamp{at.UTC()})
}

func due(every time.Duration) bool {
	last, err := stampFormat.Read(path("last.json"))
	return err != nil || time.Since(last.Time).Abs() >= every
}

// Start sets a sync going if the last is older than every, and does not wait for
// it. Of shells that start together, one does. It returns, once, why the last
// background sync failed.
func Start(every time.Duration, kubeconfig string) (failure string) {
	log, _ := os.ReadFile(path("log"))
	if !due(every) && !bytes.Contains(log, []byte(errorPrefix)) {
		return ""
	}
	if os.MkdirAll(path(""), 0o700) != nil {
		return ""
	}
	lock := flock.New(path("lock"), flock.SetPermissions(0o600))
	if held, err := lock.TryLock(); err != nil || !held {
		return ""
	}
	defer lock.Unlock()
	failure = takeFailure()
	if due(every) {
		if err := launch(kubeconfig); err != nil {
			return err.Error()
		}
	}
	return failure
}

const errorPrefix = "kcm: error: "

func takeFailure() string {
	log, _ := os.ReadFile(path("log"))
	_, rest, failed := strings.Cut(string(log), errorPrefix)
	if !failed || os.Remove(path("log")) != nil {
		return ""
	}
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

func launch(kubeconfig string) error {
	// The sync itself reports settings that cannot be read.
	if all, err := settings.Load(); err == nil && len(all.Sources) == 0 {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := Note(time.Now()); err != nil {
		return err
	}
	log, err := os.OpenFile(path("log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// With no terminal, nothing can prompt.
	cmd := exec.Command(self, "sync", "--background", "--cause", "automatic sync")
	if kubeconfig != "" {
		cmd.Args = append(cmd.Args, "--kubeconfig", kubeconfig)
	}
	cmd.Stderr = log
	process.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}
