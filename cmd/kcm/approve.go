package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard/approval"
	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
	"kcm/internal/terminal/pin"
	"kcm/internal/text/hint"
)

func approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", Usage: "answer for programs that cannot ask on a terminal of their own",
		Description: `At the level "approve", and under --approve, each change to a cluster waits for a yes.
			kubectl and helm ask where they run. k9s, editors, agents and background jobs ask here,
			for as long as this stays open. Ctrl-C ends it.

			"y" allows one request, and "a" all that this one program sends to that cluster in the
			next 30 minutes. "?" shows all of a long preview. Anything else is no, and so is
			silence for two minutes.`,
		UsageText: "kcm approve",
		Action:    action(runApprove),
	}
}

const (
	deskInterval = 50 * time.Millisecond
	// settlePause keeps an answer to a question that has just gone from landing on the next.
	settlePause = time.Second
)

func runApprove(c *invocation) error {
	caller, _ := pin.Surroundings()
	if err := policy.Decide(policy.Situation{Caller: caller}, policy.Action{Kind: policy.Answer, Text: `"kcm approve"`}).Err(); err != nil {
		return err
	}
	if !interactive() || !process.CanAsk(os.Stdin) {
		return hint.With(errors.New("there is no terminal to ask on"), askAPerson, `run "kcm approve"`)
	}
	closeDesk, err := approval.OpenDesk(c.Context)
	if err != nil {
		return err
	}
	defer closeDesk()
	ctx, stop := context.WithCancel(c.Context)
	defer stop()
	typed := make(chan string)
	go func() {
		defer stop()
		for {
			line, err := readAnswer(os.Stdin, io.Discard)
			if err != nil {
				return
			}
			typed <- line
		}
	}()
	say("waiting for questions; Ctrl-C ends this")
	for ctx.Err() == nil {
		if waiting := approval.Waiting(); len(waiting) == 0 {
			ignoreTyping(ctx, typed, deskInterval)
		} else if err := answerOne(ctx, waiting[0], len(waiting)-1, typed); err != nil {
			return err
		}
	}
	fmt.Fprintln(os.Stderr)
	return c.Err()
}

func ignoreTyping(ctx context.Context, typed <-chan string, length time.Duration) {
	for over := time.After(length); ; {
		select {
		case <-typed:
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}

// answerOne shows a question until it is answered, here or elsewhere, or withdrawn. more are waiting behind it.
func answerOne(ctx context.Context, q approval.Posted, more int, typed <-chan string) error {
	_ = process.DropTypedKeys(int(os.Stdin.Fd())) // whole lines have been read and dropped already
	ignoreTyping(ctx, typed, deskInterval)
	if fmt.Fprint(os.Stderr, "\a\n"); more > 0 {
		say("%d more waiting after this one", more)
	}
	style := approval.Style{Colour: painter(os.Stderr)(bold, " ") != " ", Origin: true}
	fmt.Fprint(os.Stderr, q.Text(style))
	for q.IsOpen() {
		select {
		case line := <-typed:
			if style.Whole = approval.Parse(line) == approval.More; style.Whole {
				fmt.Fprint(os.Stderr, q.Text(style))
				continue
			}
			first, err := q.Answer(approval.Parse(line))
			if err == nil && !first {
				say("that answer came too late")
			} else if first && approval.Parse(line) == approval.All {
				say("this %s may now change %s unasked, until it ends or for 30 minutes", q.Program, q.Context)
			}
			return err
		case <-ctx.Done():
			return nil
		case <-time.After(deskInterval):
		}
	}
	fmt.Fprintln(os.Stderr)
	say("that question has gone: it was answered elsewhere, its time ran out, or its program has left")
	ignoreTyping(ctx, typed, settlePause)
	return nil
}
