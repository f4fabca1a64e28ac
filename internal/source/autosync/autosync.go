// Package autosync runs the saved sources in the background when a shell starts.
package autosync

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kcm/internal/host/background"
	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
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
	log, _ := bounded.File(path("log"))
	if !due(every) && !bytes.Contains(log, []byte(errorPrefix)) {
		return ""
	}
	release, err := background.Slot(path("sync")).TakeTurn(context.Background(), 0)
	if err != nil {
		return ""
	}
	defer release()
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
	log, _ := bounded.File(path("log"))
	_, rest, failed := strings.Cut(string(log), errorPrefix)
	if !failed || disk.Remove(path("log")) != nil {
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
	// With no terminal, nothing can prompt.
	cmd, err := background.Job("sync", "--background", "--cause", "automatic sync")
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
	if kubeconfig != "" {
		cmd.Args = append(cmd.Args, "--kubeconfig", kubeconfig)
	}
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}
