package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"kcm/internal/aws/awsauth"
)

func logoutCommand() *cli.Command {
	return &cli.Command{
		Name:  "logout",
		Usage: "log out of AWS IAM Identity Center, and clear cached tokens",
		Description: `Ends the saved logins, which the AWS CLI shares. It also deletes every EKS token
and role session that kcm has cached, whichever login or profile they came from.
A program that is running keeps the token that it has, for up to 15 minutes.

The exit code is 3 if a login was removed here but Identity Center could not be told.`,
		UsageText: "kcm logout\nkcm logout --sso-session corp",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "sso-session", Usage: "end only the login of the [sso-session] of this `NAME`"},
			&cli.StringFlag{Name: "profile", Usage: "end only the login that this AWS `PROFILE` uses"},
		},
		Action: action(runLogout),
	}
}

func runLogout(c *invocation) error {
	var loader awsauth.Loader
	defer loader.Close()
	sessions, err := sessionsToEnd(c, &loader)
	if err != nil {
		return err
	}
	var failure error
	ended := 0
	for _, session := range sessions {
		existed, err := session.Logout(c.Context)
		switch {
		case errors.Is(err, awsauth.ErrNotRevoked):
			warn(err)
			if failure == nil {
				failure = exitError{code: exitPartial}
			}
		case err != nil:
			failure = err
		case existed:
			fmt.Printf("logged out of %s\n", sessionTitle(session))
		}
		if existed {
			ended++
		}
	}
	// This comes last, so that no token can be made and cached in between.
	if err := awsauth.ClearCredentials(); err != nil {
		return err
	}
	if ended == 0 {
		say("there was no login to end; the cached tokens are cleared")
	}
	return failure
}

func sessionsToEnd(c *invocation, loader *awsauth.Loader) ([]*awsauth.Session, error) {
	if c.String("sso-session") == "" && c.String("profile") == "" {
		return loader.SavedLogins(c.Context)
	}
	session, err := chosenSession(c, loader)
	return []*awsauth.Session{session}, err
}
