package main

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"

	"kcm/internal/guard/gate"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/credplugin"
	"kcm/internal/terminal/pin/keeper"
)

// runGate is what a pin's guarded contexts run: "credential PIN" is their plugin, and
// that starts "serve PORT". Pins outlast an upgrade, so these forms must keep working.
func runGate(words []string) error {
	errForm := usage(errors.New(ready.Command + " is for kcm's own use"))
	if len(words) != 2 {
		return errForm
	}
	if words[0] == "credential" {
		return printLocalToken(words[1])
	}
	port, err := strconv.Atoi(words[1])
	if words[0] != "serve" || err != nil {
		return errForm
	}
	debug.SetGCPercent(100) // main's setting is for runs of milliseconds
	runtime.GOMAXPROCS(1)   // handing a request from thread to thread costs more than serving it
	ctx, stop := interruptible(context.Background())
	defer stop()
	return gate.Serve(ctx, port, os.Stdout)
}

func printLocalToken(pin string) error {
	version, err := credplugin.Version()
	if err != nil {
		return err
	}
	token, err := keeper.LocalToken(context.Background(), pin)
	if err != nil {
		return err
	}
	return token.Write(os.Stdout, version)
}
