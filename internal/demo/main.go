// Command demo runs the real kcm against a local stand-in for AWS, in a scratch
// folder that it deletes afterwards. With arguments it runs them as a command.
// Without, it sets kcm up for a made-up company and, on a terminal, shows an
// approved change and its revert, and opens a shell there.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

// startup is the ~/.bashrc to which "kcm setup" adds its lines.
const startup = `PS1='demo \$ '
cat <<END

This shell has a scratch home and made-up clusters. kubectl can reach only shop, if it is listed. Try:

  kcm                                         the picker
  kcm use shop; kubectl delete deploy web     it is tagged env=prod, so kcm asks
  kcm log; kcm revert; kcm status
  kcm rm 'api.*'; kcm history; kcm undo
  exit

END
`

func main() {
	err := testenv.Within(func(env *testenv.Env) error { return run(env, os.Args[1:]) })
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(env *testenv.Env, command []string) error {
	if err := furnish(env); err != nil {
		return err
	}
	missing := missingPrograms(env)
	if len(missing) == 0 {
		fmt.Fprintln(os.Stderr, "demo: starting an API server")
		stop, err := startShop(env)
		defer stop()
		if err != nil {
			return err
		}
	}
	// Ctrl-C is for the command. The folder is deleted once that has ended.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if len(command) > 0 {
		return attached(env, command...)
	}
	fmt.Println("$ kcm setup --yes")
	if err := attached(env, "kcm", "setup", "--yes"); err != nil {
		return err
	}
	onTerminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
	switch {
	case len(missing) > 0:
		fmt.Printf("\ndemo: a change and its revert are left out, since PATH lacks %s\n", strings.Join(missing, ", "))
	case !onTerminal:
		fmt.Println("\ndemo: a change and its revert are left out, since there is no terminal to ask on")
	default:
		showChange(env)
	}
	if onTerminal && env.Command("bash").Err == nil {
		_ = attached(env, "bash", "--noprofile") // its exit code is that of the last thing tried
	}
	return nil
}

func furnish(env *testenv.Env) error {
	fmt.Fprintln(os.Stderr, "demo: building kcm")
	if _, err := env.InstallKcm(); err != nil {
		return err
	}
	for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR"} {
		env.Set(name, os.Getenv(name))
	}
	env.Set("SHELL", "/bin/bash")
	env.AWS.SetLatency(50 * time.Millisecond)
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 6, Clusters: 13}, env.Home)
	return errors.Join(err,
		os.WriteFile(filepath.Join(env.Home, ".bash_profile"), []byte(". ~/.bashrc\n"), 0o600),
		os.WriteFile(filepath.Join(env.Home, ".bashrc"), []byte(startup), 0o600))
}

func attached(env *testenv.Env, command ...string) error {
	cmd := env.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
