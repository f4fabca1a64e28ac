package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

// onceForKubectl leaves a plugin's error unsaid if the same kubectl has shown it already.
// kubectl runs a plugin that fails six times, and the repeats would bury the remedy. Other
// clients may show only the output of their last attempt, so they always get it.
func onceForKubectl(err error) error {
	if err == nil || os.Getenv("KUBERNETES_EXEC_INFO") == "" {
		return err
	}
	client := os.Getppid()
	info, _ := process.Describe(client)
	// The gate's plugin, or a tunnel's, may stand between.
	for kubeconfig.Program(info.Name) == "kcm" {
		client = info.Parent
		info, _ = process.Describe(client)
	}
	if name := kubeconfig.Program(info.Name); name != "kubectl" && name != "oc" {
		return err
	}
	dir := filepath.Join(xdg.Cache(), "said")
	xdg.DropOlder(dir, time.Minute)
	mark := filepath.Join(dir, stamp.Digest(fmt.Sprint(process.IDOf(client)), err.Error()))
	if _, missing := os.Stat(mark); missing != nil {
		_ = xdg.SaveCache(mark, nil) // without it, the error is only said again
		return err
	}
	return exitError{code: exitFailed}
}
