// Command demo runs the real kcm against a local stand-in for AWS, in a scratch
// folder that it deletes afterwards. With arguments it runs them as a command.
// Without, it syncs a made-up company and, on a terminal, opens a shell there.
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

const settings = `protected:
  tags:
    env: prod
  access: read-only
`

const startup = `eval "$(kcm init bash)"
PS1='demo ${KCM_PROMPT:+($KCM_PROMPT) }\$ '
cat <<END

This shell has a scratch home and made-up clusters, of which kubectl can reach one. Try:

  kcm                                 the picker
  kcm ls
  kcm use shop; kubectl get pods      it is tagged env=prod, and so is read-only
  kubectl delete pod cart             refused, until you run: kcm unlock
  kcm status
  kcm rm 'api.*'; kcm history; kcm undo
  kcm sync eks --sso-session corp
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
	defer addShop(env).Close()
	// Ctrl-C is for the command. The folder is deleted once that has ended.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if len(command) > 0 {
		return attached(env, command...)
	}
	for _, line := range []string{"kcm sync eks --sso-session " + standin.FleetSession, "kcm ls"} {
		fmt.Println("$", line)
		if err := attached(env, strings.Fields(line)...); err != nil {
			return err
		}
	}
	if err := showGuard(env); err != nil {
		return err
	}
	if env.Command("bash").Err != nil || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	_ = attached(env, "bash", "--noprofile") // its exit code is that of the last thing tried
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
	env.AWS.SetLatency(50 * time.Millisecond)
	_, err := env.AWS.AddFleet(standin.Fleet{Accounts: 6, Clusters: 13}, env.Home)
	folder := filepath.Join(env.Getenv("XDG_CONFIG_HOME"), "kcm")
	return errors.Join(err,
		os.MkdirAll(folder, 0o700),
		os.WriteFile(filepath.Join(folder, "config.yaml"), []byte(settings), 0o600),
		os.WriteFile(filepath.Join(env.Home, ".bash_profile"), []byte(". ~/.bashrc\n"), 0o600),
		os.WriteFile(filepath.Join(env.Home, ".bashrc"), []byte(startup), 0o600))
}

func attached(env *testenv.Env, command ...string) error {
	cmd := env.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
