package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/process"
	"kcm/internal/host/stamp"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
)

// kubectlAttempts is how often "kubectl get" runs a plugin that fails, if it has no cached discovery.
const kubectlAttempts = 5

// withoutRepeats leaves a plugin's error unsaid between kubectl's first attempt and its last,
// where the repeats would bury the remedy. Other clients always get it.
func withoutRepeats(err error) error {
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
	earlier, _ := bounded.File(mark) // it has a byte for each attempt
	if xdg.SaveCache(mark, append(earlier, '.')) != nil || len(earlier) == 0 || len(earlier) == kubectlAttempts-1 {
		return err
	}
	return exitError{code: exitFailed}
}
