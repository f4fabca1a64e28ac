package main

import (
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard/policy"
	"kcm/internal/host/credplugin"
	"kcm/internal/source"
	"kcm/internal/text/hint"
)

// credentialLife is when a client that keeps running asks again, and so sees a new secret.
const credentialLife = 10 * time.Minute

// providerTokenCommands returns "kcm token NAME" for each provider that declares one.
func providerTokenCommands() []*cli.Command {
	var commands []*cli.Command
	for _, token := range source.TokenCommands() {
		command := &cli.Command{Name: token.Name, Usage: token.Usage, Description: token.Description, UsageText: token.Examples}
		for _, f := range token.Flags {
			command.Flags = append(command.Flags, &cli.StringFlag{Name: f.Name, Aliases: f.Aliases, Usage: f.Usage})
		}
		command.Action = action(func(c *invocation) error {
			for _, f := range token.Flags {
				if f.Required && !c.IsSet(f.Name) {
					return usage(hint.With(fmt.Errorf("--%s is missing", f.Name), `run "%s --help"`, c.App.Name))
				}
			}
			if token.Name == "eks" {
				return printEKSToken(c)
			}
			return printCredential(c, token.Request(c.String))
		})
		commands = append(commands, command)
	}
	return commands
}

// printCredential answers a request, if the guard allows it.
func printCredential(c *invocation, request source.TokenRequest) error {
	version, err := credplugin.Version()
	if err != nil {
		return err
	}
	grant, err := tokenClient().Admit(policy.Credential, request.Cluster)
	if err != nil {
		return err
	}
	credential, err := request.Fetch(c.Context)
	if err != nil {
		return err
	}
	return credential.NotAfter(time.Now().Add(credentialLife)).NotAfter(grant.Until).Write(os.Stdout, version)
}
