package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"

	"kcm/internal/guard/policy"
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
	answer, err := askForText(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

func askForText(ctx context.Context, question string) (string, error) {
	fmt.Fprint(os.Stderr, message(question)+" ")
	answer := make(chan string, 1)
	go func() {
		typed, _ := readAnswer(os.Stdin, os.Stderr) // the end of the input ends the answer too
		answer <- typed
	}()
	select {
	case typed := <-answer:
		return typed, nil
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", ctx.Err()
	}
}

// readAnswer reads a line from a terminal, whose screen is out. It reads byte by byte,
// so that what was typed after the answer stays for the shell.
func readAnswer(in io.Reader, out io.Writer) (string, error) {
	var line []byte
	for b := []byte{0}; b[0] != '\n'; line = append(line, b[0]) {
		if _, err := io.ReadFull(in, b); err != nil {
			fmt.Fprintln(out)
			return strings.TrimSpace(string(line)), err
		}
		// fish runs its prompt's hooks in a mode that neither echoes nor turns Enter into a line end.
		if b[0] == '\r' && runtime.GOOS != "windows" {
			fmt.Fprintln(out, text.Safe(string(line)))
			break
		}
	}
	return strings.TrimSpace(string(line)), nil
}

// consent asks the person at the terminal about protected contexts, unless --yes is given.
func consent(ctx context.Context, c *invocation) terminal.Consent {
	return func(protected []merge.Context) error {
		if c.Bool("yes") {
			return nil
		}
		fact := "context " + quotedList(namesOf(protected)) + " is protected"
		if len(protected) > 1 {
			fact = "contexts " + quotedList(namesOf(protected)) + " are protected"
		}
		if !interactive() {
			return hint.With(fmt.Errorf("%s, and there is no terminal to ask on", fact), askAPerson, "agree to this")
		}
		return mustAgree(ctx, painter(os.Stderr)(red, fact)+". Go on?")
	}
}

// askAPerson is the only hint that a program is given. It would follow one that names a flag.
const askAPerson = "ask a person to %s in a terminal"

// confirm asks the question if a decision holds. deed is what a person would do about it.
func confirm(c *invocation, d policy.Decision, question, deed string) error {
	switch {
	case d.Verdict != policy.Hold:
		return d.Err()
	case !interactive():
		return hint.With(errors.New(d.Reason+", and there is no terminal to ask on"), askAPerson, deed)
	}
	return mustAgree(c.Context, painter(os.Stderr)(red, text.Safe(question))+"?")
}

func mustAgree(ctx context.Context, question string) error {
	if agreed, err := ask(ctx, question); err != nil || agreed {
		return err
	}
	return tui.ErrCancelled
}

func quotedList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return text.List(quoted, 8)
}
