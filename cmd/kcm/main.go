// Command kcm discovers Kubernetes clusters, merges them into a kubeconfig, and
// switches between them. Each file here is one command, or what several share.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/memory"
	"kcm/internal/host/quietterm"
	"kcm/internal/host/searchpath"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
	"kcm/tui"
)

// The exit codes.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitPartial   = 3
	exitCancelled = 130
)

func main() {
	quietterm.Restore()
	delayCollection()
	caller := shell.Called()
	// Clients run these, and may have been started from the desktop.
	if len(os.Args) > 1 && slices.Contains([]string{"token", "tunnel", ready.Command}, os.Args[1]) {
		searchpath.Extend()
	}
	var err error
	switch name := kubeconfig.Program(os.Args[0]); {
	case len(os.Args) > 1 && os.Args[1] == ready.Command:
		err = runGate(os.Args[2:])
	case name == "kubectx" || name == "kubens":
		err = runLinked(caller, name, os.Args[1:])
	default:
		if isOnlyAKubectlPlugin() {
			err = runAsPlugin(caller, os.Args[1:])
		} else {
			err = run(caller, os.Args[1:])
		}
	}
	err = withoutRepeats(err)
	xdg.GiveBack(xdg.Config(), xdg.State(), xdg.Cache())
	os.Exit(report(err))
}

// delayCollection moves the first garbage collection from a heap of 4 MB to one of
// 32 MB, which most runs never reach.
func delayCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new(*int), func(percent int) {
		debug.SetGCPercent(percent)
		memory.Watch(func(err error) { os.Exit(report(err)) })
	}, usual)
}

// An exitError ends the program with a code. Without a cause, all has been said.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Unwrap() error { return e.cause }
func (e exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprint("exit status ", e.code)
	}
	return e.cause.Error()
}

// usage marks err as wrong usage.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitUsage, err}
}

// report prints an error and returns its exit code.
func report(err error) int {
	exit := exitError{exitFailed, err}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, tui.ErrCancelled), errors.Is(err, context.Canceled):
		return exitCancelled
	case errors.As(err, &exit) && exit.cause == nil:
		return exit.code
	}
	tell("error", err.Error(), hint.Of(err))
	return exit.code
}
