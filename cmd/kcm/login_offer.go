package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/host/process"
	"kcm/internal/terminal"
	"kcm/internal/text"
)

// offerPatience ends an offer that nobody answers, since other callers wait for it.
const offerPatience = 2 * time.Minute

// withLogin runs work. If that fails for want of a login, and the person at the
// terminal makes one, it runs work again.
func withLogin[T any](ctx context.Context, work func() (T, error)) (T, error) {
	result, err := work()
	needed, ok := errors.AsType[*awsauth.LoginNeeded](err)
	if !ok {
		return result, err
	}
	loggedIn, loginErr := offerLogin(ctx, needed)
	if loginErr != nil {
		return result, loginErr
	}
	if !loggedIn {
		return result, err
	}
	return work()
}

// logIn offers a login in the course of a sync.
func (r *syncRun) logIn(needed *awsauth.LoginNeeded) bool {
	if !interactive() {
		return false
	}
	loggedIn, err := offerLogin(r.c.Context, needed)
	if r.c.Err() == nil {
		warn(err)
	}
	return loggedIn
}

// offerLoginsAhead offers the logins that the commands of a fan-out will need. They
// cannot ask for themselves, since their output goes through kcm.
func offerLoginsAhead(ctx context.Context, t *terminal.Terminal, runs []privateRun) error {
	if !interactive() {
		return nil
	}
	config, err := t.Config()
	if err != nil {
		return err
	}
	var users []*api.AuthInfo
	for _, r := range runs {
		users = append(users, config.AuthInfos[r.to.Context().User])
	}
	var loader awsauth.Loader
	defer loader.Close()
	for _, needed := range loader.NeededLogins(ctx, users) {
		if _, err := offerLogin(ctx, needed); err != nil {
			return err
		}
	}
	return nil
}

// offerLogin asks whether to log in, if a person is there to answer, and reports
// whether there is a new login. Of many processes, one asks and the others wait.
func offerLogin(ctx context.Context, needed *awsauth.LoginNeeded) (bool, error) {
	if !isTerminal(os.Stderr) {
		return false, nil
	}
	// Standard input may be a manifest on its way to kubectl.
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONIN$"
	}
	keyboard, err := os.Open(device)
	if err != nil {
		return false, nil
	}
	defer keyboard.Close()
	if !process.CanAsk(keyboard) {
		return false, nil
	}
	waiting := func() {
		say("waiting for the login to %s that another command has offered", sessionTitle(needed.Session))
	}
	return needed.Resolve(ctx, waiting, func() (bool, error) {
		fmt.Fprintf(os.Stderr, "kcm: %s. Log in now? [Y/n] ", text.Safe(needed.Error()))
		if !agrees(ctx, keyboard) {
			return false, ctx.Err()
		}
		if err := logIn(ctx, needed.Session, true, false); err != nil {
			return false, err
		}
		say("logged in to %s", sessionTitle(needed.Session))
		return true, nil
	})
}

// agrees reads one line, of which an empty one means yes.
func agrees(ctx context.Context, keyboard io.Reader) bool {
	ctx, cancel := context.WithTimeout(ctx, offerPatience)
	defer cancel()
	lines := make(chan string, 1)
	go func() {
		// A terminal gives at most one line to a read, so later ones stay for the shell.
		line := make([]byte, 256)
		n, _ := keyboard.Read(line)
		lines <- string(line[:n])
	}()
	var line string
	select {
	case line = <-lines:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(os.Stderr)
		return false
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "" || answer == "y" || answer == "yes"
}
