package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"kcm/internal/cluster/tunnel"
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/host/process"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text"
)

func tunnelConnectCommand() *cli.Command {
	return &cli.Command{
		Name: "connect", Usage: "open a tunnel and print a credential for kubectl", ArgsUsage: "[-- PLUGIN...]",
		Description: `A context with a tunnel runs this as its credential plugin. It prints what
			PLUGIN prints, or the credential in the entry's variables.`,
		UsageText: "kcm tunnel connect --via ssh://bastion --to 10.0.0.5:443 --port 15001 -- kcm token eks --cluster-name prod",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "via", Usage: "the `HOP`"},
			&cli.StringFlag{Name: "to", Usage: "the API server's `HOST:PORT`"},
			&cli.IntFlag{Name: "port", Usage: "the loopback `PORT` in the cluster's proxy-url"},
			&cli.StringFlag{Name: "by", Usage: "`rule|provider` what named the hop, if --via on a sync did not"},
		},
		Action: action(runTunnelConnect),
	}
}

func runTunnelConnect(c *invocation) error {
	call := route.Call{Route: route.Route{Via: c.String("via"), To: c.String("to"), Port: c.Int("port")}, Plugin: c.tail}
	request := tunnel.Request{Call: call, Client: os.Getppid(), Ask: terminalAsker(c.Context)}
	credential, err := tunnel.Connect(c.Context, request)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		return exitError{code: max(exit.ExitCode(), exitFailed)} // the plugin has said why
	} else if err != nil {
		return err
	}
	return print(string(credential))
}

// runForTunnel reports whether a tunnel or its ssh started this process, and if so
// does its job.
func runForTunnel(words []string) (bool, error) {
	if len(words) == 1 && words[0] == tunnel.ServeCommand {
		ctx, stop := interruptible(context.Background())
		defer stop()
		return true, tunnel.Serve(ctx, os.Stdin)
	}
	reply, asked, err := openssh.Askpass(words)
	if !asked || err != nil {
		return asked, err
	}
	return true, print(reply + "\n")
}

// terminalAsker puts ssh's questions on the terminal itself, since standard input
// may be a manifest. Without a terminal it is nil.
func terminalAsker(ctx context.Context) openssh.Asker {
	in, out, err := openTerminal()
	if err != nil || !process.CanAsk(in) {
		return nil
	}
	// Both stay open, as the process ends soon.
	return func(q openssh.Question) (string, error) {
		lines := strings.Split(strings.ReplaceAll(q.Text, "\r", ""), "\n")
		for i, line := range lines {
			lines[i] = text.Safe(line)
		}
		fmt.Fprint(out, strings.Join(lines, "\n"))
		if !q.Visible {
			defer fmt.Fprintln(out)
		}
		if q.Notice {
			return "", nil
		}
		if q.Visible {
			return readAnswer(in, out)
		}
		state, err := term.GetState(int(in.Fd()))
		if err != nil {
			return "", err
		}
		// An interrupt ends the process in the middle of the read, with echo off.
		defer context.AfterFunc(ctx, func() { _ = term.Restore(int(in.Fd()), state) })()
		reply, err := term.ReadPassword(int(in.Fd()))
		return string(reply), err
	}
}
