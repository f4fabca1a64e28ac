package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/tui"
)

// interactive reports whether there is someone to ask.
func interactive() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// ask puts a question to which anything but yes is no.
func ask(ctx context.Context, question string) (bool, error) {
	fmt.Fprintf(os.Stderr, "kcm: %s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		// Byte by byte, so that what was typed after the answer stays for the shell.
		var line []byte
		for b := []byte{0}; b[0] != '\n'; line = append(line, b[0]) {
			if n, _ := os.Stdin.Read(b); n == 0 {
				fmt.Fprintln(os.Stderr)
				break
			}
		}
		answer <- strings.ToLower(strings.TrimSpace(string(line)))
	}()
	select {
	case a := <-answer:
		return a == "y" || a == "yes", nil
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return false, ctx.Err()
	}
}

// consent asks the person at the terminal about protected contexts, unless --yes is given.
func consent(ctx context.Context, c *invocation) terminal.Consent {
	return func(protected []merge.Context) error {
		if c.Bool("yes") {
			return nil
		}
		var names []string
		for _, each := range protected {
			names = append(names, fmt.Sprintf("%q", each.Name))
		}
		fact := "context " + names[0] + " is protected"
		if len(names) > 1 {
			fact = "contexts " + text.List(names, 8) + " are protected"
		}
		if !interactive() {
			return hint.With(fmt.Errorf("%s, and there is no terminal to ask on", fact), "add --yes if you mean it")
		}
		if ok, err := ask(ctx, painter(os.Stderr)(red, fact)+". Go on?"); err != nil || ok {
			return err
		}
		return tui.ErrCancelled
	}
}
