package main

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/clientcmd/api/latest"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/guard/export"
	"kcm/internal/guard/gate"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal"
	"kcm/internal/terminal/pin"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "print a self-contained kubeconfig", ArgsUsage: "[PATTERN...]",
		Description: `A pattern is an exact name or a glob. The result holds credentials, unless you give
			--no-secrets. Importing such a copy over entries that have credentials keeps them.

			--token is for CI: the result holds a short-lived token in place of each credential
			plugin, so it needs neither kcm nor a cloud login. A protected context asks first. One
			that is guarded needs an unlock, and its token ends with that.`,
		UsageText: "kcm export dev -f dev.yaml\nkcm export '*' --no-secrets > team.yaml\nkcm export dev --token -f ci.yaml",
		Flags: []cli.Flag{
			selectorFlag(),
			&cli.BoolFlag{Name: "no-secrets", Usage: "leave out tokens, keys and passwords, so that it is safe to share"},
			&cli.BoolFlag{Name: "token", Usage: "put a short-lived token in place of each credential plugin"},
			yesFlag(),
			&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "write this `FILE`, readable by you alone"},
		},
		Action: action(runExport),
	}
}

func runExport(c *invocation) error {
	if c.Bool("token") && c.Bool("no-secrets") {
		return usage(hint.With(errors.New("--token and --no-secrets cannot be used together"), "a token is a secret"))
	}
	t := c.openForReading()
	config, err := t.Config()
	if err != nil {
		return err
	}
	chosen, err := selectContexts(c, t, c.Args().Slice())
	if err != nil {
		return err
	}
	out, err := merge.Export(config, namesOf(chosen), !c.Bool("no-secrets"))
	if err != nil {
		return err
	}
	if err := gate.CheckAbsent(api.NewConfig(), out); err != nil {
		return err
	}
	if c.Bool("no-secrets") {
		return writeExport(c, t, out)
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	caller, _ := pin.Surroundings()
	caller.Restrictions = caller.Restrictions.And(t.Caller().Restrictions)
	unguarded, err := export.Check(g, caller, chosen, out)
	if err != nil {
		return err
	}
	if !c.Bool("token") {
		if len(unguarded) > 0 {
			tell("warning", "this copy of "+text.List(unguarded, 5)+" has its own credential, so nothing guards it",
				`for a program on this machine, use "kcm env --stable"`)
		}
		return writeExport(c, t, out)
	}
	mayAsk := func(config *api.Config, name string) (*kubeapi.Client, error) {
		return dial(config, name, interactive())
	}
	ends, err := export.EmbedTokens(c.Context, out, chosen, g, caller, consent(c.Context, c), mayAsk)
	if err != nil {
		return err
	}
	if err := writeExport(c, t, out); err != nil {
		return err
	}
	say("this kubeconfig works until %s", ends.Local().Format(time.DateTime+" MST"))
	return nil
}

// writeExport writes to the file that -f names, or else to standard output.
func writeExport(c *invocation, t *terminal.Terminal, out *api.Config) error {
	data, err := encodeKubeconfig(out)
	if err != nil {
		return err
	}
	if path := c.String("file"); path != "" && path != "-" {
		if err := export.Save(path, data, t.Files); err != nil {
			return err
		}
		say("wrote %s to %s", text.Count(len(out.Contexts), "context"), path)
		return nil
	}
	return print(string(data))
}

// encodeKubeconfig gives the text that kubectl would write, but for [toYAML]'s care.
func encodeKubeconfig(config *api.Config) ([]byte, error) {
	file, err := latest.Scheme.ConvertToVersion(config, latest.ExternalVersion)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	if plain := string(data); text.SafeJSON(plain) != plain {
		return toYAML(file)
	}
	return kubeconfig.Write(config)
}
