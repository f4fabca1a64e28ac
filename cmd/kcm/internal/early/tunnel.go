package early

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"kcm/internal/cluster/tunnel/live"
	"kcm/internal/host/credplugin"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
)

// init answers "kcm tunnel connect" when the tunnel is already open.
func init() {
	call, ok := route.Parse(os.Args[1:])
	if !ok {
		return
	}
	record, open := live.Touch(call.Route)
	if !open {
		return
	}
	credential, err := fetch(call.Plugin)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		os.Exit(max(exit.ExitCode(), 1)) // the plugin has said why
	} else if errors.Is(err, credplugin.ErrStopped) {
		// main would run the plugin a second time.
		fmt.Fprintln(os.Stderr, "kcm: error:", err)
		if remedy := hint.Of(err); remedy != "" {
			fmt.Fprintln(os.Stderr, "kcm: hint:", remedy)
		}
		os.Exit(1)
	} else if err != nil {
		return // nothing has run, so main can meet the fault again and explain it
	}
	if _, err := os.Stdout.Write(credential.For(record)); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// fetch is [live.Fetch], but starts no second kcm for a token that is cached.
func fetch(plugin []string) (live.Reply, error) {
	var reply bytes.Buffer
	if len(plugin) > 0 && plugin[0] == os.Args[0] && !live.HasStatic() && replyFromCache(&reply, plugin) {
		return reply.Bytes(), nil
	}
	return live.Fetch(context.Background(), plugin)
}
