// Command picture draws the guide's picture. It syncs a made-up company from the
// local stand-in for AWS, opens the real picker in tmux, and writes that screen as
// SVG to the file that it is given.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

const (
	columns, rows = 100, 19
	query         = "pay region=eu-*"
	settings      = `protected:
  tags: {env: prod}
favourites: [api.eu-west-1.payments-prod.ReadOnly]
`
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: picture FILE.svg")
		os.Exit(2)
	}
	err := testenv.Within(func(env *testenv.Env) error { return run(env, os.Args[1]) })
	if err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func run(env *testenv.Env, path string) error {
	if err := furnish(env); err != nil {
		return err
	}
	screen, err := capturePicker(tmux{env, filepath.Join(env.Home, "tmux")})
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(svgOf(screen, columns)), 0o644)
}

// furnish syncs 150 clusters in 40 accounts, each through three roles.
func furnish(env *testenv.Env) error {
	if _, err := env.InstallKcm(); err != nil {
		return err
	}
	clusters, err := env.AWS.AddFleet(standin.Fleet{Accounts: 40, Clusters: 150}, env.Home)
	if err != nil {
		return err
	}
	regions := []string{"eu-west-1", "us-east-1", "eu-central-1"}
	for i, c := range clusters {
		env.AWS.RemoveCluster(c)
		c.Region, c.Endpoint = regions[i%len(regions)], ""
		c.Version = "1." + strconv.Itoa(34-i%7/3)
		env.AWS.AddCluster(c)
		env.AWS.Assign(c.Account, "Admin", "Developer", "ReadOnly")
	}
	folder := filepath.Join(env.Getenv("XDG_CONFIG_HOME"), "kcm")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "config.yaml"), []byte(settings), 0o600); err != nil {
		return err
	}
	sync := []string{"sync", "eks", "--sso-session", standin.FleetSession}
	for _, region := range regions {
		sync = append(sync, "--region", region)
	}
	for _, args := range [][]string{sync, {"use", "api.us-east-1.payments-staging.Developer"}} {
		if r := env.Run("kcm", args...); r.Code != 0 {
			return errors.New(r.String())
		}
	}
	return nil
}

// A tmux is a server of its own.
type tmux struct {
	env    *testenv.Env
	socket string
}

func (t tmux) run(args ...string) (string, error) {
	r := t.env.Run("tmux", append([]string{"-u", "-f", os.DevNull, "-S", t.socket}, args...)...)
	if r.Code != 0 {
		return "", errors.New(r.String())
	}
	return r.Stdout, nil
}

// typeAndAwait sends keys, and returns the styled screen once it shows text.
func (t tmux) typeAndAwait(text string, keys ...string) (string, error) {
	if _, err := t.run(append([]string{"send-keys", "--"}, keys...)...); err != nil {
		return "", err
	}
	var screen string
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
		before := screen
		var err error
		if screen, err = t.run("capture-pane", "-p", "-e", "-N"); err != nil {
			return "", err
		}
		if screen == before && strings.Contains(ansi.Strip(screen), text) {
			return screen, nil
		}
	}
	return "", fmt.Errorf("the screen never showed %q:\n%s", text, ansi.Strip(screen))
}

func capturePicker(t tmux) (screen string, err error) {
	_, err = t.run("start-server", ";", "set", "-g", "status", "off", ";",
		"new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "env", "PS1=$ ", "sh")
	if err != nil {
		return "", err
	}
	defer func() {
		_, stopping := t.run("kill-server")
		err = errors.Join(err, stopping)
	}()
	if _, err := t.typeAndAwait("$"); err != nil {
		return "", err
	}
	if _, err := t.typeAndAwait("150 clusters", "kcm", "Enter"); err != nil {
		return "", err
	}
	return t.typeAndAwait(query, query)
}
