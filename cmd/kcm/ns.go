package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/cluster/kubeapi"
	"kcm/internal/cluster/namespaces"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func nsCommand() *cli.Command {
	return &cli.Command{
		Name: "ns", Usage: "switch to a namespace", ArgsUsage: "[NAMESPACE|-]",
		Description: `Alone, it opens a picker, or lists the namespaces if its output is piped. "-" is the
			previous namespace in this context.

			kcm asks the cluster whether the namespace exists. If the cluster cannot be reached
			or will not say, kcm warns and switches.`,
		UsageText: "kcm ns\nkcm ns kube-system\nkcm ns -\nkcm ns not-made-yet --force",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "force", Aliases: []string{"f"}, Usage: "switch without asking the cluster"},
			globalFlag(), yesFlag(), outputFlag("json"),
		},
		Action: action(runNs),
	}
}

func runNs(c *invocation) error {
	t, name := c.openForReading(), c.Args().First()
	onlyList := name == "" && (!canPick() || wantsJSON(c))
	if !onlyList {
		t = c.openForSwitch()
	}
	current, err := t.Current()
	if err != nil {
		return err
	}
	known := c.Bool("force")
	switch {
	case onlyList:
		return listNamespaces(c, t, current.Context)
	case name == "":
		picker, err := newPicker(t)
		if err != nil {
			return err
		}
		if name, err = picker.PickNamespace(c.Context, os.Stdin, os.Stderr, current.Context); err != nil {
			return err
		}
		known = known || slices.Contains(namespaces.Cached(current.Context), name)
	case name == "-":
		if name = t.Steps().Namespaces[current.Name].Back(cmp.Or(current.Namespace, "default")); name == "" {
			return hint.With(fmt.Errorf("there is no previous namespace in context %q", current.Name), `run "kcm ns NAME" first`)
		}
	}
	if err := merge.CheckNamespace(name); err != nil {
		return usage(err)
	}
	s := terminal.Switch{Context: current.Name, Stay: true, Global: c.Bool("global"), Consent: consent(c.Context, c)}
	s.Namespace = name
	if err := t.Check(s); err != nil {
		return err
	}
	if !known {
		if err := checkNamespace(c, t, current.Context, name); err != nil {
			return err
		}
	}
	if err := t.Switch(c.Context, s); err != nil {
		return err
	}
	saySwitched(t, s)
	return nil
}

func listNamespaces(c *invocation, t *terminal.Terminal, current merge.Context) error {
	client, err := connect(t, current.Name, interactive())
	if err != nil {
		return err
	}
	names, err := namespaces.Refresh(c.Context, client, current)
	if cached := namespaces.Cached(current); err != nil && len(cached) > 0 && c.Err() == nil {
		warn(hint.With(fmt.Errorf("this list is from the cache: %w", err), "%s", hint.Of(err)))
		names = cached
	} else if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(orEmpty(names))
	}
	return printLines(names...)
}

// checkNamespace fails only if the cluster says that there is no such namespace.
func checkNamespace(c *invocation, t *terminal.Terminal, current merge.Context, name string) error {
	client, err := connect(t, current.Name, false)
	exists := false
	if err == nil {
		client.Timeout = 3 * time.Second
		exists, err = client.HasNamespace(c.Context, name)
	}
	switch {
	case c.Err() != nil:
		return c.Err()
	case err != nil:
		tell("warning", fmt.Sprintf("cannot check that namespace %q exists: %v", name, err), "")
	case !exists:
		remedy := "add --force to switch to it all the same"
		all, _ := namespaces.Refresh(c.Context, client, current) // only for the suggestion
		if near := text.Nearest(name, all); near != "" {
			remedy = fmt.Sprintf("the nearest is %q; %s", near, remedy)
		}
		return hint.With(fmt.Errorf("context %q has no namespace %q", current.Name, name), "%s", remedy)
	}
	return nil
}

// connect returns a client for a context. With ask, its credential plugin may prompt.
func connect(t *terminal.Terminal, name string, ask bool) (*kubeapi.Client, error) {
	config, err := configForReads(t, false, name)
	if err != nil {
		return nil, err
	}
	return dial(config, name, ask)
}

func dial(config *api.Config, name string, ask bool) (*kubeapi.Client, error) {
	client, err := kubeapi.Connect(config, name)
	if err == nil && ask {
		client.Stdin, client.Stderr, client.Timeout = os.Stdin, os.Stderr, time.Minute
	}
	return client, err
}
