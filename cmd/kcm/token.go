package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/urfave/cli/v2"

	_ "kcm/cmd/kcm/internal/early" // serves a cached token before main starts
	"kcm/internal/aws/ekstoken"
	"kcm/internal/aws/ekstoken/warm"
	"kcm/internal/guard"
	"kcm/internal/host/credplugin"
	"kcm/internal/host/process"
	"kcm/internal/terminal/pin"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:        "token",
		Usage:       "print a credential for kubectl",
		UsageText:   "kcm token eks --cluster-name prod --region eu-west-1",
		Subcommands: append(providerTokenCommands(), awsTokenCommand()),
	}
}

func printEKSToken(c *invocation) error {
	if c.String("cluster-name") != "" && c.String("cluster-id") != "" {
		return usage(errors.New("--cluster-name and --cluster-id cannot be used together"))
	}
	request := ekstoken.Request{
		Cluster: cmp.Or(c.String("cluster-name"), c.String("cluster-id")), Region: c.String("region"),
		Profile: c.String("profile"), RoleARN: c.String("role-arn"),
		SSOSession: c.String("sso-session"), Account: c.String("account"), SSORole: c.String("sso-role"),
		MFA: promptMFA,
	}
	if err := request.Validate(); err != nil {
		return usage(err)
	}
	version, err := credplugin.Version()
	if err != nil {
		return err
	}
	grant, err := tokenClient().AdmitEKSToken(request, c.IsSet("cluster-id"))
	if err != nil {
		return err
	}
	request.NotAfter, request.ReadRole = grant.Until, grant.ReadRole
	token, err := withLogin(c.Context, func() (warm.Token, error) { return ekstoken.Get(c.Context, request) })
	if err != nil {
		return grant.Explain(err)
	}
	return token.Credential().Write(os.Stdout, version)
}

// tokenClient returns the program that has run "kcm token".
func tokenClient() guard.Client {
	caller, files := pin.Surroundings()
	return guard.Client{Caller: caller, Files: files}
}

// promptMFA asks on the terminal itself: standard output belongs to kubectl, and
// standard input may be a manifest.
func promptMFA(serial string) (string, error) {
	const remedy = "run the command once in a terminal; kcm keeps the session"
	if process.InBackground() {
		return "", hint.With(errors.New("a background job cannot ask for it"), remedy)
	}
	in, out, err := openTerminal()
	if err != nil {
		return "", hint.With(errors.New("there is no terminal to ask on"), remedy)
	}
	defer in.Close()
	defer out.Close()
	fmt.Fprintf(out, "MFA code for %s: ", text.Safe(serial))
	code, err := readAnswer(in, out)
	if err != nil {
		return "", hint.With(errors.New("none was entered"), "try again with the code that the device shows")
	}
	return code, nil
}

// openTerminal returns the terminal's keyboard and screen, wherever the standard files lead.
func openTerminal() (in, out *os.File, err error) {
	keyboard, screen := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		if !process.CanAsk(os.Stdin) {
			return nil, nil, errors.New("the console has no window")
		}
		keyboard, screen = "CONIN$", "CONOUT$"
	}
	// Windows turns echo off only through a handle that can write.
	if in, err = os.OpenFile(keyboard, os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if out, err = os.OpenFile(screen, os.O_WRONLY, 0); err != nil {
		return nil, nil, errors.Join(err, in.Close())
	}
	return in, out, nil
}
