package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/aws/awsauth"
	"kcm/internal/text"
)

func loginCommand() *cli.Command {
	return &cli.Command{
		Name:  "login",
		Usage: "log in to AWS IAM Identity Center",
		Description: `Shows a page and a code, and waits until you confirm the code there, on any device.
The login is saved where the AWS CLI keeps its own, so each can use the other's,
and it is refreshed for as long as Identity Center allows.

With no flag, it logs in to the session of the current profile, or else to the
only [sso-session] in the AWS config file.`,
		UsageText: `kcm login
kcm login --sso-session corp`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "sso-session", Usage: "log in to the [sso-session] of this `NAME`"},
			&cli.StringFlag{Name: "profile", Usage: "log in to the session that this AWS `PROFILE` uses"},
			&cli.BoolFlag{Name: "no-browser", Usage: "do not open the page"},
		},
		Action: action(logIn),
	}
}

func logIn(c *invocation) (err error) {
	var loader awsauth.Loader
	defer loader.Close()
	var session *awsauth.Session
	switch name, profile := c.String("sso-session"), c.String("profile"); {
	case name != "" && profile != "":
		return usage(errors.New("--sso-session and --profile cannot be used together"))
	case name != "":
		session, err = loader.Session(c.Context, name)
	default:
		session, err = loader.SessionOf(c.Context, profile)
	}
	if err != nil {
		return err
	}
	err = session.Login(c.Context, func(page, code string) {
		fmt.Fprintf(os.Stderr, "Open this page, and confirm the code %s:\n\n    %s\n\n", text.Safe(code), text.Safe(page))
		if !c.Bool("no-browser") && isTerminal(os.Stderr) {
			openBrowser(page)
		}
	})
	if err != nil {
		return err
	}
	fmt.Printf("logged in to %s\n", text.Safe(cmp.Or(session.Name, session.StartURL)))
	return nil
}

// openBrowser may fail in silence, because the address is on the screen.
func openBrowser(page string) {
	var cmd *exec.Cmd
	switch {
	case !strings.HasPrefix(page, "https://"):
		return
	case runtime.GOOS == "darwin":
		cmd = exec.Command("open", page)
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", page)
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		cmd = exec.Command("xdg-open", page)
	default:
		return
	}
	if cmd.Start() == nil {
		_ = cmd.Process.Release()
	}
}
