package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"kcm/internal/aws/awsauth"
	"kcm/internal/host/browser"
	"kcm/internal/text"
)

func loginCommand() *cli.Command {
	return &cli.Command{
		Name:  "login",
		Usage: "log in to AWS IAM Identity Center",
		Description: `Opens a browser, and waits until you have logged in there. Where no browser can
open, it shows a page and a code to confirm on any device. The login is saved
where the AWS CLI keeps its own, so each can use the other's, and it is refreshed
for as long as Identity Center allows.

With no flag, it logs in to the session of the current profile, or else to the
only [sso-session] in the AWS config file. --start-url adds such a section, so
the address of your company's portal is all that you need.`,
		UsageText: `kcm login
kcm login --sso-session corp
kcm login --start-url https://corp.awsapps.com/start`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "sso-session", Usage: "log in to the [sso-session] of this `NAME`"},
			&cli.StringFlag{Name: "profile", Usage: "log in to the session that this AWS `PROFILE` uses"},
			&cli.StringFlag{Name: "start-url", Usage: "log in to the portal at this `URL`, and add a session for it"},
			&cli.StringFlag{Name: "sso-region", Usage: "the `REGION` for --start-url (default: the one that the portal names)"},
			&cli.BoolFlag{Name: "use-device-code", Usage: "confirm a code, which works with a browser on any device"},
			&cli.BoolFlag{Name: "no-browser", Usage: "do not open the page; implies --use-device-code"},
		},
		Action: action(runLogin),
	}
}

func runLogin(c *invocation) error {
	var loader awsauth.Loader
	defer loader.Close()
	var (
		session *awsauth.Session
		isNew   bool
		err     error
	)
	switch startURL := c.String("start-url"); {
	case c.IsSet("start-url") && c.String("profile") != "":
		return usage(errors.New("--start-url and --profile cannot be used together"))
	case c.IsSet("start-url"):
		session, isNew, err = loader.SessionAt(c.Context, startURL, c.String("sso-session"), c.String("sso-region"))
	case c.IsSet("sso-region"):
		return usage(errors.New("--sso-region needs --start-url"))
	default:
		session, err = chosenSession(c, &loader)
	}
	if err != nil {
		return err
	}
	open := !c.Bool("no-browser") && isTerminal(os.Stderr)
	if err := logIn(c.Context, session, open, c.Bool("use-device-code")); err != nil {
		return err
	}
	if isNew {
		if err := addSession(session); err != nil {
			return err
		}
	}
	fmt.Printf("logged in to %s\n", sessionTitle(session))
	if isNew {
		say(`to add its clusters, run "kcm sync eks --sso-session %s"`, text.Word(session.Name))
	}
	return nil
}

func addSession(session *awsauth.Session) error {
	configFile, err := session.Configure()
	if err == nil {
		say("added [sso-session %s] to %s", session.Name, short(configFile))
	}
	return err
}

// chosenSession returns the session of --sso-session or --profile, or the default one.
func chosenSession(c *invocation, loader *awsauth.Loader) (*awsauth.Session, error) {
	name, profile := c.String("sso-session"), c.String("profile")
	if name != "" && profile != "" {
		return nil, usage(errors.New("--sso-session and --profile cannot be used together"))
	}
	if name != "" {
		return loader.Session(c.Context, name)
	}
	return loader.SessionOf(c.Context, profile)
}

func sessionTitle(s *awsauth.Session) string { return text.Safe(cmp.Or(s.Name, s.StartURL)) }

// logIn leads the person through a login, on standard error. open allows it to
// open a browser.
func logIn(ctx context.Context, session *awsauth.Session, open, deviceCode bool) error {
	if open && !deviceCode && session.SupportsBrowser() && browser.IsLocal() {
		return session.LoginInBrowser(ctx, func(page string) {
			fmt.Fprintf(os.Stderr, "Log in with your browser. If it does not open, use this page on this machine:\n\n    %s\n\n", text.Safe(page))
			browser.Open(page)
		})
	}
	return session.Login(ctx, func(page, code string) {
		fmt.Fprintf(os.Stderr, "Open this page, and confirm the code %s:\n\n    %s\n\n", text.Safe(code), text.Safe(page))
		if open {
			browser.Open(page)
		}
	})
}
