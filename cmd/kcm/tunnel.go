package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/tunnel"
	"kcm/internal/cluster/tunnel/live"
	"kcm/internal/host/searchpath"
	"kcm/internal/settings"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/columns"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func tunnelCommand() *cli.Command {
	return &cli.Command{
		Name: "tunnel", Usage: "list, set up or stop the tunnels to private clusters",
		Description: `A context gets a tunnel from "--via" on a sync, or from "via:" in a context rule.
			It then opens by itself at the first call, and ends after ten idle minutes.`,
		UsageText: "kcm tunnel ls\nkcm tunnel apply lab --via ssh://bastion",
		Subcommands: []*cli.Command{{
			Name: "ls", Aliases: []string{"list"}, Usage: "list the tunnels, with no network call",
			UsageText: "kcm tunnel ls", Flags: []cli.Flag{outputFlag("json")}, Action: action(runTunnelLs),
		}, {
			Name: "apply", Usage: "give contexts a tunnel, or take it away", ArgsUsage: "[CONTEXT...]",
			Description: `It also changes contexts that kcm did not write. Without --via it follows the
				context rules, for every context unless some are named.`,
			UsageText: "kcm tunnel apply\nkcm tunnel apply 'lab-*' --via ssh://bastion\nkcm tunnel apply lab --via none",
			Flags:     changeFlags(viaFlag(), selectorFlag()), Action: action(runTunnelApply),
		}, {
			Name: "open", Usage: "open a context's tunnel now, and print its proxy's address", ArgsUsage: "[CONTEXT]",
			Description: "Use it when ssh has a question, and the client has no terminal to ask on.",
			UsageText:   "kcm tunnel open lab", Action: action(runTunnelOpen),
		}, {
			Name: "stop", Usage: "end tunnels until the next call", ArgsUsage: "[CONTEXT...]",
			UsageText: "kcm tunnel stop\nkcm tunnel stop lab", Action: action(runTunnelStop),
		}, tunnelConnectCommand()},
	}
}

func viaFlag() cli.Flag {
	return &cli.StringFlag{Name: "via", Usage: "reach the clusters through this `HOP`: ssh://HOST, ssm://INSTANCE or none"}
}

// realConfig returns the real files' entries. A pin's may lead to the guard's gate.
func realConfig(t *terminal.Terminal) (*api.Config, error) {
	files, err := t.Store().Read()
	if err != nil {
		return nil, err
	}
	return merge.NewPlan(files).Config()
}

func runTunnelLs(c *invocation) error {
	t := c.openForReading()
	config, err := realConfig(t)
	if err != nil {
		return err
	}
	all := tunnel.List(config)
	if wantsJSON(c) {
		return printJSON(orEmpty(all))
	}
	if len(all) == 0 {
		say(`there are no tunnels; add one with "kcm sync ... --via ssh://HOST"`)
		return nil
	}
	colours := map[live.State]colour{live.Open: green, live.Down: yellow, live.Closed: faint}
	var rows []row
	for _, s := range all {
		since := ""
		if !s.Since.IsZero() {
			since = ago(s.Since)
		}
		contexts := text.List(s.Contexts, 2)
		if isTerminal(os.Stdout) && len(s.Contexts) > 0 {
			// An EKS endpoint alone has 70 characters, and the context says more.
			s.Contexts[0] = t.ShortName(s.Contexts[0])
			contexts, s.To = text.List(s.Contexts, 1), columns.ClipMiddle(s.To, 20)
		}
		cells := []string{contexts, s.Via, s.To, fmt.Sprint(s.Port), string(s.State), since, s.Error}
		rows = append(rows, row{cmp.Or(colours[s.State], plain), cells})
	}
	return printTable([]string{"CONTEXTS", "VIA", "TO", "PORT", "STATE", "SINCE", "ERROR"}, rows)
}

func runTunnelApply(c *invocation) error {
	chosen, err := selectionOf(c, c.Args().Slice())
	if err != nil {
		return err
	}
	via := c.String("via")
	if c.IsSet("via") && chosen.isEverything() {
		return errNothingSelected
	} else if err := tunnel.Check(via); c.IsSet("via") && err != nil {
		return usage(err)
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	contexts, err := chosen.contexts(t)
	if err != nil {
		return err
	}
	names := namesOf(contexts)
	all, _ := t.Settings() // openForChange has checked them
	policy := tunnel.Policy{
		Command: source.Self(), Rule: source.HopRule(all),
		Covers: func(each merge.Context) (string, bool) { return via, slices.Contains(names, each.Name) },
	}
	result, err := applyPlan(c, t, policy.Apply)
	if err != nil {
		return err
	}
	if !c.Bool("dry-run") {
		searchpath.Remember()
	}
	if via == tunnel.None {
		defer warnOfReturningTunnels(all, contexts)
	}
	return show(c, t, result)
}

// warnOfReturningTunnels names the contexts to which the next sync gives a tunnel again.
func warnOfReturningTunnels(all *settings.Settings, contexts []merge.Context) {
	byOrigin := map[string][]string{}
	for _, each := range contexts {
		if origin := source.HopOrigin(all, each); origin != "" {
			byOrigin[origin] = append(byOrigin[origin], each.Name)
		}
	}
	for _, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		message := fmt.Sprintf("the next sync gives %s a tunnel again, because of %s", text.List(byOrigin[origin], 3), origin)
		tell("warning", message, `to keep it away, set "via: none" in the source or the rule`)
	}
}

func runTunnelOpen(c *invocation) error {
	t := c.openForReading()
	config, err := realConfig(t)
	if err != nil {
		return err
	}
	name := c.Args().First()
	if name == "" {
		if name, err = t.CurrentName(); err != nil || name == "" {
			return cmp.Or(err, terminal.ErrNoContext)
		}
	}
	if config.Contexts[name] == nil {
		return text.NoContext(name, slices.Sorted(maps.Keys(config.Contexts)))
	}
	request, ok := tunnel.RequestFor(config, name)
	if !ok {
		err := fmt.Errorf("context %q has no tunnel", name)
		return hint.With(err, `add one with "kcm tunnel apply %s --via ssh://HOST"`, text.Word(name))
	}
	request.Ask = terminalAsker(c.Context)
	if _, err := tunnel.Open(c.Context, request); err != nil {
		return err
	}
	return printLines("http://" + request.Address())
}

func runTunnelStop(c *invocation) error {
	running := tunnel.Running()
	if c.Args().Present() {
		t := c.openForReading()
		contexts, err := selectContexts(c, t, c.Args().Slice())
		if err != nil {
			return err
		}
		config, err := realConfig(t)
		if err != nil {
			return err
		}
		running = slices.DeleteFunc(running, func(s tunnel.Status) bool {
			return !slices.ContainsFunc(contexts, func(each merge.Context) bool {
				own := tunnel.Of(config, each.Name)
				return own != nil && own.Route == s.Route
			})
		})
	}
	var stopping errgroup.Group
	for _, s := range running {
		stopping.Go(func() error { return tunnel.Stop(c.Context, s.Port) })
	}
	if err := stopping.Wait(); err != nil {
		return err
	}
	return printLines("stopped " + text.Count(len(running), "tunnel"))
}
