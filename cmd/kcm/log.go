package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard"
	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/terminal"
	"kcm/internal/terminal/pin"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "list what was done to guarded clusters, and what was refused", ArgsUsage: "[CONTEXT]",
		Description: `It has a line for each command that wrote through the guard on this machine, or was
			refused there, for 30 days. "kcm revert" takes one back. No Secret's value is kept.

			For changes to your kubeconfig, see "kcm history".`,
		UsageText: "kcm log\nkcm log prod --since 1h\nkcm log --show k3x9q2a\nkcm log --purge",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "since", Usage: "list only the commands of the last `DURATION`"},
			&cli.StringFlag{Name: "show", Usage: "show the changes of the command with this `ID`"},
			&cli.BoolFlag{Name: "purge", Usage: "delete the whole journal"},
			outputFlag("json"),
		},
		Action: action(runLog),
	}
}

// screenful is how many commands a terminal is shown, unless --since says otherwise.
const screenful = 40

func runLog(c *invocation) error {
	switch narrowed := c.Args().Present() || c.IsSet("since"); {
	case c.IsSet("since") && c.Duration("since") <= 0:
		return usage(errors.New("--since needs a length of time, such as 1h"))
	case c.Bool("purge") && (narrowed || c.IsSet("show")):
		return usage(errors.New("--purge deletes the whole journal, and takes nothing else"))
	case c.IsSet("show") && narrowed:
		return usage(errors.New("--show takes an ID, and no context or --since"))
	case c.Bool("purge"):
		return purgeJournal(c)
	}
	t := c.openForReading()
	commands, err := visibleCommands(t, c.Duration("since"))
	if err != nil {
		return err
	}
	if c.IsSet("show") {
		return showCommand(c, commands)
	}
	if c.Args().Present() {
		if commands, err = commandsOn(c, t, commands); err != nil {
			return err
		}
	}
	switch {
	case wantsJSON(c):
		return printJSON(orEmpty(commands))
	case len(commands) == 0:
		say(`nothing is in the journal; it has the changes to clusters that "kcm protect" guards`)
		return nil
	case isTerminal(os.Stdout) && !c.IsSet("since") && len(commands) > screenful:
		defer say("these are the last %d of %d; --since shows more", screenful, len(commands))
		commands = commands[len(commands)-screenful:]
	}
	return printCommands(t, commands)
}

func purgeJournal(c *invocation) error {
	if err := confirmWeakening(c, c.openForReading(), "deleting the journal"); err != nil {
		return err
	}
	commands, _ := journal.List(time.Time{}) // only for the count
	if err := journal.Purge(); err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(struct {
			Purged int `json:"purged"`
		}{len(commands)})
	}
	return printLines("deleted " + text.Count(len(commands), "command"))
}

// visibleCommands returns the journal's, the oldest first. Under "kcm exec" and
// "kcm shell" they are those on the clusters that it has.
func visibleCommands(t *terminal.Terminal, since time.Duration) ([]journal.Command, error) {
	all, err := t.Settings()
	if err != nil {
		return nil, err
	}
	kept := journal.KeptFor(all.Journal)
	commands, err := journal.List(time.Now().Add(-min(cmp.Or(since, kept), kept)))
	if err != nil || !t.Pin.Is(pin.Command) {
		return commands, err
	}
	contexts, err := t.Contexts()
	return slices.DeleteFunc(commands, func(each journal.Command) bool { return contextOf(each, contexts) == nil }), err
}

// commandsOn keeps the commands on the cluster of the context in the first argument, which may be gone.
func commandsOn(c *invocation, t *terminal.Terminal, commands []journal.Command) ([]journal.Command, error) {
	target, err := namedOrCurrent(c, t)
	key, name, short := guard.ClusterKey(target), c.Args().First(), shortNames(t)
	commands = slices.DeleteFunc(commands, func(each journal.Command) bool {
		return err == nil && each.Cluster != key || err != nil && each.Context != name && short(each.Context) != name
	})
	if len(commands) > 0 {
		return commands, nil
	}
	return nil, err
}

// shortNames is [terminal.Terminal.ShortName] for many calls with few names.
func shortNames(t *terminal.Terminal) func(name string) string {
	known := map[string]string{}
	return func(name string) string {
		if known[name] == "" {
			known[name] = t.ShortName(name)
		}
		return known[name]
	}
}

func commandLine(c journal.Command) string { return strings.TrimSpace(c.Program + " " + c.Args) }

// briefLine returns the start of a command's line, as in "kubectl set image".
func briefLine(c journal.Command) string {
	line := c.Program
	for i, word := range strings.Fields(c.Args) {
		if i > 0 && len(line+word) >= 20 {
			break
		}
		line += " " + word
	}
	return line
}

// result says how a command went, as in "patch deployment shop/web" or "helm release shop/web (4 changes, 1 refused)".
func result(c journal.Command) string {
	switch total := c.Changed + c.Connected + c.Failed + c.Refused; {
	case total == 0:
		return "no answer: " + c.Summary
	case total > 1:
		counts := []string{text.Count(c.Changed, "change"), text.Count(c.Connected, "connection"), fmt.Sprint(c.Failed, " failed"), fmt.Sprint(c.Refused, " refused")}
		return c.Summary + " (" + strings.Join(slices.DeleteFunc(counts, func(count string) bool { return count[0] == '0' }), ", ") + ")"
	case c.Refused == 1:
		return "refused: " + c.Summary
	case c.Failed == 1:
		return "failed: " + c.Summary
	}
	return c.Summary
}

func printCommands(t *terminal.Terminal, commands []journal.Command) error {
	today, onScreen := time.Now().YearDay(), isTerminal(os.Stdout)
	short := shortNames(t)
	rows := make([]row, len(commands))
	for i, each := range commands {
		when, who := each.Time.Format(time.DateTime), commandLine(each)
		if onScreen {
			each.Context = short(each.Context)
			if when, who = each.Time.Format("Jan 2 15:04"), briefLine(each); each.Time.YearDay() == today {
				when = each.Time.Format("15:04")
			}
		}
		rows[i].cells = []string{each.ID, when, each.Context, who, result(each), each.Reason}
		if each.Changed+each.Connected == 0 {
			rows[i].colour = faint
		}
	}
	return printTable([]string{"ID", "WHEN", "CONTEXT", "COMMAND", "WHAT", "REASON"}, rows)
}

func findCommand(commands []journal.Command, id string) (journal.Command, error) {
	if i := slices.IndexFunc(commands, func(c journal.Command) bool { return c.ID == id }); i >= 0 {
		return commands[i], nil
	}
	return journal.Command{}, hint.With(fmt.Errorf("the journal has no command %q", id), `"kcm log" lists their IDs`)
}

func showCommand(c *invocation, commands []journal.Command) error {
	shown, err := findCommand(commands, c.String("show"))
	if err != nil {
		return err
	}
	requests, err := journal.Requests(shown.ID)
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(struct {
			journal.Command
			Requests []journal.Request `json:"requests"`
		}{shown, orEmpty(requests)})
	}
	var facts []row
	for _, fact := range [][]string{
		{"Command", commandLine(shown)}, {"When", shown.Time.Format(time.DateTime)}, {"Context", shown.Context},
		{"Identity", shown.Identity}, {"Terminal", shown.Terminal}, {"Reason", shown.Reason},
	} {
		if fact[1] != "" {
			facts = append(facts, row{plain, fact})
		}
	}
	if err := printTable(nil, facts); err != nil {
		return err
	}
	if len(requests) == 0 {
		say("its requests have been dropped, to keep the journal small")
	}
	for _, r := range requests {
		if err := printChange(describeRequest(r)); err != nil {
			return err
		}
	}
	return nil
}

func describeRequest(r journal.Request) (heading string, lines []string) {
	heading = fmt.Sprintf("%s (%s)", r, r.Verdict)
	switch {
	case r.Why != "":
		lines = []string{"  " + r.Why}
	case r.Code == 0:
		lines = []string{"  no answer came, so it may have been carried out"}
	case !r.Done():
		lines = []string{"  the server answered " + fmt.Sprint(r.Code)}
	}
	for _, o := range r.Objects {
		if r.Name == "" && o.Name != "" {
			lines = append(lines, "  # "+o.Name)
		}
		if r.Done() {
			lines = append(lines, change.Diff(r.Ref, o.Before, o.After)...)
		}
	}
	return heading, lines
}

// printChange writes a heading, and lines as from [change.Diff].
func printChange(heading string, lines []string) error {
	if err := print("\n" + painter(os.Stdout)(bold, text.Safe(heading)) + "\n"); err != nil {
		return err
	}
	var diff strings.Builder
	for _, line := range lines {
		diff.WriteString(text.Safe(line) + "\n")
	}
	return printDiff(diff.String())
}
