package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/settings"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
	"kcm/merge"
)

func protectCommand() *cli.Command {
	return &cli.Command{
		Name: "protect", Usage: "add a rule that guards clusters, or list the rules", ArgsUsage: "[PATTERN...]",
		Description: `A rule protects the cluster of each context that it matches, under any name, now and
			after later syncs. At the level "ask" a switch asks first. At "approve" each change is shown
			and waits for a yes. At "read-only" a change needs "kcm unlock", and at "locked" everything does.

			It shows what the rule covers, and which entries a program could still use unguarded
			by reading your kubeconfig file itself.
			With no pattern or condition, it lists the rules.`,
		UsageText: "kcm protect '*prod*' --access read-only\nkcm protect --tag environment=production --access locked\n" +
			"kcm protect -l 'env=prod,region=eu-*'\nkcm protect '*prod*' --remove\nkcm protect",
		Flags: append(matchFlags(),
			selectorFlag(),
			&cli.StringFlag{Name: "access", Usage: "`ask|approve|read-only|locked` the level; by default that of protected.access"},
			&cli.BoolFlag{Name: "remove", Usage: "take the rule away"},
			&cli.StringFlag{Name: "forget", Usage: "stop guarding this `CONTEXT` for a name or tag that it no longer has; or give a settings file, whose rules then stop holding everywhere"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show what the rule would cover, and write nothing"},
			outputFlag("json"),
		),
		Action: action(runProtect),
	}
}

// matchFlags has a flag for each key of a rule but the first, whose globs are the arguments.
func matchFlags() []cli.Flag {
	flags := []cli.Flag{listFlag("tag", "match clusters with this tag, as `KEY=VALUE`")}
	for _, key := range settings.MatchKeys[1:] {
		flags = append(flags, listFlag(key.Noun, "match "+key.About+" with this `GLOB`"))
	}
	return flags
}

// A protection is the result of "kcm protect", as -o json prints it.
type protection struct {
	Rules    []protectionRule   `json:"rules"`
	Contexts []protectedContext `json:"contexts"`
	Bypasses []guard.Bypass     `json:"bypasses"`
	DryRun   bool               `json:"dryRun"`
}

type protectionRule struct {
	Match    string       `json:"match"`
	Access   policy.Level `json:"access"`
	Contexts []string     `json:"contexts"`
}

type protectedContext struct {
	Name   string       `json:"name"`
	Access policy.Level `json:"access"`
	// Because is the first rule that covers it, and says so if that is by another name.
	Because string `json:"because"`
}

func runProtect(c *invocation) error {
	t := c.openForReading()
	if c.IsSet("forget") {
		return forgetCluster(c, t)
	}
	rule, err := ruleOf(c, t)
	if err != nil {
		return err
	}
	all, err := t.Settings()
	if err != nil {
		return err
	}
	conditions, err := rule.Conditions()
	switch {
	case err != nil:
		return usage(err)
	case len(conditions) == 0 && (c.IsSet("access") || c.Bool("remove")):
		return usage(hint.With(errors.New("no rule is given"), "add a pattern, --tag, --account, --role or -l"))
	case len(conditions) == 0:
		return showProtection(c, t, nil)
	case c.Bool("dry-run") && c.Bool("remove"):
		return usage(hint.With(errors.New("--remove has no dry run"), `"kcm protect" shows what each rule covers`))
	case c.Bool("dry-run"):
		all.Protected.Rules = append(all.Protected.Rules, rule)
		return showProtection(c, t, conditions)
	}
	if c.Bool("remove") || all.Protected.Lowers(rule) {
		if err := confirmWeakening(c, t, "weakening a rule"); err != nil {
			return err
		}
	}
	var before []merge.Context
	if c.Bool("remove") {
		before = protectedContexts(t)
		err, conditions = settings.RemoveRule(c.Context, rule), nil
	} else {
		err = settings.SaveRule(c.Context, rule)
	}
	if err != nil {
		return err
	}
	paths := settings.Paths()
	say("saved in %s", short(paths[len(paths)-1]))
	warnOfUnprotected(c, before)
	return applyRules(c, conditions)
}

// protectedContexts returns none if that cannot be told.
func protectedContexts(t *terminal.Terminal) []merge.Context {
	g, err := t.Guard()
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.Contexts()), func(each merge.Context) bool { return !g.Protects(each) })
}

// warnOfUnprotected names those of some contexts that the saved rules do not cover.
func warnOfUnprotected(c *invocation, contexts []merge.Context) {
	if len(contexts) == 0 {
		return
	}
	g, err := c.openForReading().Guard()
	if err != nil {
		return // applyRules reports it
	}
	if names := namesOf(slices.DeleteFunc(contexts, g.Protects)); len(names) > 0 {
		slices.Sort(names)
		tell("warning", "no longer protected: "+text.List(slices.Compact(names), 8), "")
	}
}

func confirmWeakening(c *invocation, t *terminal.Terminal, what string) error {
	s := policy.Situation{Caller: t.Caller(), RequirePerson: settings.RequiresPerson()}
	return confirm(c, policy.Decide(s, policy.Action{Kind: policy.Weaken, Text: what}), "go on with "+what, "run this")
}

// applyRules brings every pin under the rules as they are saved now, and shows them.
func applyRules(c *invocation, only []settings.Condition) error {
	t := c.openForSwitch()
	warn(t.ApplyRules(c.Context))
	return showProtection(c, t, only)
}

func ruleOf(c *invocation, t *terminal.Terminal) (settings.Rule, error) {
	rule := settings.Rule{Access: policy.Level(c.String("access"))}
	if err := rule.Access.Check(); c.IsSet("access") && err != nil {
		return rule, usage(err)
	}
	names, err := expandAliases(t, c.Args().Slice())
	if err != nil {
		return rule, err
	}
	existing, err := t.Names()
	if err != nil {
		return rule, err
	}
	for _, name := range names {
		if slices.Contains(existing, name) {
			name = pattern.Literal(name)
		}
		rule.Names = append(rule.Names, settings.Glob(name))
	}
	for _, key := range settings.MatchKeys[1:] {
		for _, glob := range c.StringSlice(key.Noun) {
			*key.Globs(&rule.Match) = append(*key.Globs(&rule.Match), settings.Glob(glob))
		}
	}
	for _, tag := range c.StringSlice("tag") {
		key, value, _ := strings.Cut(tag, "=")
		if key == "" || value == "" || rule.Tags[key] != "" {
			return rule, usage(hint.With(fmt.Errorf("--tag %q cannot be used", tag),
				"write KEY=VALUE, with each key once; KEY='*' takes any value"))
		}
		if rule.Tags == nil {
			rule.Tags = map[string]settings.Glob{}
		}
		rule.Tags[key] = settings.Glob(value)
	}
	rule.Selector = settings.Selector(strings.Join(c.StringSlice("selector"), ","))
	if chosen, err := rule.Selector.Parse(); err == nil && chosen.Uses("namespace") && !c.Bool("remove") {
		return rule, usage(hint.With(errors.New("a rule protects whole clusters, and a context's namespace is only its default"),
			`protect the cluster, and open a namespace with "kcm unlock -n"`))
	}
	return rule, nil
}

func forgetCluster(c *invocation, t *terminal.Terminal) error {
	if c.Args().Present() || c.Bool("dry-run") || c.Bool("remove") {
		return usage(errors.New("--forget takes a context, and nothing else"))
	}
	name := c.String("forget")
	if err := confirmWeakening(c, t, "forgetting "+strconv.Quote(name)); err != nil {
		return err
	}
	if wasFile, err := settings.ForgetFile(name); err != nil {
		return err
	} else if wasFile {
		say("the rules of %s now hold only where KCM_CONFIG names it", short(name))
		return applyRules(c, nil)
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	removed := slices.DeleteFunc(slices.Clone(g.Former()), func(each merge.Context) bool { return each.Name != name })
	chosen, err := selectContexts(c, t, []string{name})
	if err != nil && len(removed) == 0 {
		return err
	}
	for _, each := range slices.Concat(chosen, removed) {
		if err := g.Forget(each); err != nil {
			return err
		}
	}
	say("forgot the earlier names and tags of %q; rules still match what it has now", name)
	return applyRules(c, nil)
}

// showProtection reports on some conditions, or on all if only is nil.
func showProtection(c *invocation, t *terminal.Terminal, only []settings.Condition) error {
	g, err := t.Guard()
	if err != nil {
		return err
	}
	config, err := t.Config()
	if err != nil {
		return err
	}
	result := protection{DryRun: c.Bool("dry-run")}
	var covered []merge.Context
	seen := map[string]bool{}
	for _, coverage := range g.Coverage() {
		isIt := func(condition settings.Condition) bool { return condition.Text == coverage.Text }
		if only != nil && !slices.ContainsFunc(only, isIt) {
			continue
		}
		result.Rules = append(result.Rules, protectionRule{coverage.Text, coverage.Level, namesOf(coverage.Contexts)})
		for _, each := range coverage.Contexts {
			if !seen[each.Name] {
				covered, seen[each.Name] = append(covered, each), true
				result.Contexts = append(result.Contexts, protectedContext{each.Name, g.Level(each), g.Because(coverage, each)})
			}
		}
	}
	result.Rules, result.Contexts, result.Bypasses = orEmpty(result.Rules), orEmpty(result.Contexts), orEmpty(g.Bypasses(covered, config))
	if wantsJSON(c) {
		return printJSON(result)
	}
	return result.print()
}

func (p protection) print() error {
	if len(p.Rules) == 0 {
		say(`nothing is protected; add a rule with "kcm protect '*prod*' --access read-only"`)
		return nil
	}
	if len(p.Contexts) > 0 {
		var rows []row
		for _, each := range p.Contexts {
			rows = append(rows, row{plain, []string{each.Name, string(each.Access), each.Because}})
		}
		if err := printTable([]string{"CONTEXT", "ACCESS", "BECAUSE OF"}, rows); err != nil {
			return err
		}
	}
	for _, rule := range p.Rules {
		if len(rule.Contexts) == 0 {
			tell("warning", "the rule for "+rule.Match+" matches no context yet", `"kcm ls -o wide" shows the names and tags`)
		}
	}
	for _, group := range guard.GroupBypasses(p.Bypasses) {
		tell("warning", group.String(), group.Remedy)
	}
	if slices.ContainsFunc(p.Contexts, func(each protectedContext) bool { return each.Access == policy.Ask }) {
		say(`at the level "ask", only a switch asks; --access approve also holds changes`)
	}
	if p.DryRun {
		say("dry run, nothing written")
	}
	return nil
}

// suggestProtection tells a user who has no rules, once, that a sync has found what
// looks like production.
func suggestProtection(c *invocation, t *terminal.Terminal) {
	if c.Bool("dry-run") || c.Bool("background") || !strings.HasPrefix(c.App.Name, "kcm sync") {
		return
	}
	g, err := t.Guard()
	if err != nil {
		return
	}
	if rule, count := g.Suggest(); count > 0 {
		say("production seems to be in %s; to make each change there wait for a yes, run: %s", text.Count(count, "context"), guard.ProtectCommand(rule))
	}
}
