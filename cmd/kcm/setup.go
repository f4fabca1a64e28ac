package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/guard"
	"kcm/internal/settings"
	"kcm/internal/setup"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/text"
	"kcm/internal/text/hint"
	"kcm/merge"
	"kcm/merge/store"
)

func setupCommand() *cli.Command {
	return &cli.Command{
		Name: "setup", Usage: "add your clusters, load kcm in your shell, and guard production",
		Description: `It syncs and saves the logins of this machine: Identity Center, AWS profiles, gcloud and az.
			With none, it asks for the address of your AWS access portal. It then adds "kcm init" and a
			prompt to your shell's startup file, and proposes that changes to production wait for a yes.

			It shows each change and asks. What is done already is left alone, so it is safe to run
			again. "kcm eject" takes its lines out. If a step fails, the others run and the exit code is 3.`,
		UsageText: "kcm setup\nkcm setup --dry-run\nkcm setup --yes",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "agree to every change"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show every change, and write nothing"},
		},
		Action: action(func(c *invocation) error { return runSetup(c, c.Bool("yes")) }),
	}
}

// A setupRun is one run of "kcm setup".
type setupRun struct {
	c           *invocation
	yes, dryRun bool
	// config is the kubeconfig with the syncs that were agreed to.
	config *api.Config
	// loadsKcm says that a new terminal will have the init line.
	loadsKcm bool
	// changed and failed say whether any step did so.
	changed, failed bool
}

var errDeclined = errors.New("declined")

func runSetup(c *invocation, yes bool) error {
	s := &setupRun{c: c, yes: yes, dryRun: c.Bool("dry-run")}
	if s.asks() && !interactive() {
		return hint.With(errors.New("setup asks before each change, and there is no terminal to ask on"), "add --dry-run to see the changes, or --yes")
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	files, err := t.Store().Read()
	if err != nil {
		return err
	}
	if s.config, err = merge.NewPlan(files).Config(); err != nil {
		return err
	}
	// The rules come last: without the init line, they would refuse even reads.
	for _, step := range []func() error{s.addClusters, s.addLines, s.addRules, s.sayNext} {
		if s.note(step()); c.Err() != nil {
			return c.Err()
		}
	}
	if s.failed {
		return exitError{code: exitPartial}
	}
	return nil
}

func (s *setupRun) asks() bool { return !s.yes && !s.dryRun }

// note reports a failure that does not stop the other steps.
func (s *setupRun) note(err error) {
	if err != nil && !errors.Is(err, errDeclined) && s.c.Err() == nil {
		s.failed = true
		report(err)
	}
}

// agree returns errDeclined unless the answer is yes.
func (s *setupRun) agree(format string, args ...any) error {
	if !s.asks() {
		return nil
	}
	agreed, err := ask(s.c.Context, text.Safe(fmt.Sprintf(format, args...)))
	if err == nil && !agreed {
		return errDeclined
	}
	return err
}

func heading(title string) { fmt.Fprintf(os.Stderr, "\n%s\n", painter(os.Stderr)(bold, title)) }

func (s *setupRun) addClusters() error {
	heading("1. Your clusters")
	all, err := settings.Load()
	if err != nil {
		return err
	}
	logins, err := setup.Logins(all.Sources)
	if err == nil && len(logins)+len(all.Sources) == 0 && s.asks() {
		if err = s.logInAtPortal(); err == nil {
			logins, err = setup.Logins(all.Sources)
		}
	}
	s.note(err)
	switch {
	case len(all.Sources) > 0 && len(s.config.Contexts) == 0:
		// The settings have come from another machine.
		s.note(s.sync("the saved sources", func(in source.Environment) (*source.Sync, error) {
			return source.Saved(all, nil, func(*settings.Source) {}, in)
		}))
	case len(all.Sources) > 0:
		say(`saved already: %s; "kcm sync" looks for new clusters`, text.List(all.Sources.Names(), 5))
	case len(logins) == 0 && os.Getenv("AWS_ACCESS_KEY_ID") != "":
		say(`found only this shell's AWS keys, which a new terminal may lack; "kcm sync eks" adds their clusters`)
	case len(logins) == 0:
		say(`found no login; to add clusters later, see "kcm help sync" or run "kcm import FILE"`)
	}
	for _, login := range logins {
		if s.c.Err() == nil {
			s.note(s.sync(login.About, func(in source.Environment) (*source.Sync, error) {
				return source.One(all, login.Source, login.Name, in)
			}))
		}
	}
	return nil
}

// logInAtPortal asks for a start URL until one works, or none is given.
func (s *setupRun) logInAtPortal() error {
	say("if your company uses AWS IAM Identity Center, give the address of its portal, such as https://NAME.awsapps.com/start")
	var loader awsauth.Loader
	defer loader.Close()
	for {
		address, err := askForText(s.c.Context, "start URL, or Enter to skip:")
		if err != nil || address == "" {
			return err
		}
		session, _, err := loader.SessionAt(s.c.Context, address, "", "")
		if err != nil {
			warn(hint.With(err, `check the address, or skip this and run "kcm login --start-url URL --sso-region REGION"`))
			continue
		}
		if err := logIn(s.c.Context, session, true, false); err != nil {
			return err
		}
		s.changed = true
		return addSession(session)
	}
}

// sync searches with a login, shows what that would add, and asks.
func (s *setupRun) sync(about string, prepare func(source.Environment) (*source.Sync, error)) error {
	say("searching with %s", about)
	run := &syncRun{c: s.c, t: s.c.openForReading()}
	sync, err := prepare(run.environment())
	if err != nil {
		return err
	}
	o, err := run.discover(sync, func(build func(*merge.Plan) error) (store.Result, error) {
		plan := func(p *merge.Plan) error { return setup.PlanSync(p, build) }
		foreseen := s.config.DeepCopy()
		preview, err := run.t.Store().Update(s.c.Context, store.Options{DryRun: true}, func(p *merge.Plan) error {
			if err := plan(p); err != nil {
				return err
			}
			return setup.Foresee(foreseen, p)
		})
		if err != nil {
			return preview, err
		}
		changes := slices.DeleteFunc(slices.Clone(preview.Changes), func(ch merge.Change) bool { return ch.Action == merge.Unchanged })
		shown := 10
		if s.c.Bool("dry-run") {
			shown = len(changes)
		}
		if len(changes) > 0 {
			say("this is what would be written:")
		}
		if err := printChanges(changes[:min(len(changes), shown)]); err != nil {
			return preview, err
		} else if len(changes) > shown {
			say("and %d more; --dry-run lists them all", len(changes)-shown)
		}
		err = s.agree("add %s to %s, and save this search?", text.Count(count(changes, merge.Added), "context"), short(run.t.Home()))
		if err != nil {
			return preview, err
		}
		s.config, s.changed = foreseen, true
		return applyPlan(s.c, run.t, plan)
	})
	if err != nil {
		return err
	}
	if s.failed = s.failed || len(o.Report.Failures) > 0 || o.Report.Answered == 0; o.Report.Answered == 0 {
		return nil
	}
	result := outcomeOf(s.c, o.Result)
	for _, ch := range result.Changes {
		if ch.Action == merge.Refused {
			s.note(hint.With(errors.New(ch.Context+": "+ch.Detail), "%s", ch.Hint))
		}
	}
	for _, warning := range result.warnings {
		warn(warning)
	}
	if n := count(result.Changes, merge.Exists); n > 0 {
		say(`other tools wrote %s for these clusters; "kcm sync --adopt" takes them over`, text.Count(n, "context"))
	}
	return printLines(result.summary())
}

func (s *setupRun) addLines() error {
	heading("2. Your shell")
	dialect, err := setup.UsersShell(s.c.shell)
	if err != nil {
		return err
	}
	startup := setup.ReadStartup(dialect)
	if s.loadsKcm = len(startup.Files) == 0; s.loadsKcm {
		say("%s loads kcm already", dialect.Name)
		return nil
	}
	say("with kcm loaded in %s, each terminal has a context of its own", dialect.Name)
	withPrompt := startup.PromptOwner == ""
	if startup.PromptOwner == "starship" {
		say(`starship draws your prompt, which stays as it is; to show the context, add a custom module that runs "kcm prompt --color"`)
	} else if !withPrompt {
		say("your prompt uses %s, and stays as it is; $KCM_PROMPT holds the context for it", startup.PromptOwner)
	} else if err := s.agree("also show the context in your prompt?"); errors.Is(err, errDeclined) {
		withPrompt = false
	} else if err != nil {
		return err
	}
	lines := startup.Lines(source.Self(), withPrompt)
	var names []string
	for _, file := range startup.Files {
		names = append(names, short(file))
	}
	where := strings.Join(names, " and ")
	if err := printDiff(diffOfLines("the end of "+where, "+", lines)); err != nil {
		return err
	}
	if err := s.agree("add these lines to %s?", where); err != nil {
		return err
	}
	if !s.dryRun {
		for _, file := range startup.Files {
			if err := setup.Append(file, lines); err != nil {
				return hint.With(err, `add the lines above yourself, without each "+", and run "kcm setup" again`)
			}
			say("wrote %s", short(file))
		}
	}
	s.loadsKcm, s.changed = true, true
	return nil
}

func (s *setupRun) addRules() error {
	heading("3. Production")
	all, err := settings.Load()
	if err != nil {
		return err
	}
	proposal, err := setup.Propose(all, s.config)
	switch {
	case err != nil:
		return err
	case guard.New(all).HasRules():
		say(`you have rules already; "kcm protect" lists them`)
		return nil
	case len(proposal.Rules) == 0:
		say(`nothing looks like production; to guard a cluster, run "kcm protect NAME --access approve"`)
		return nil
	case !s.loadsKcm:
		say("no rule is added, since it would stop kubectl in a shell that does not load kcm")
		return nil
	case proposal.Obstacle != nil:
		return proposal.Obstacle
	}
	say("production seems to be in %s: %s", text.Count(len(proposal.Contexts), "context"), text.List(namesOf(proposal.Contexts), 12))
	for _, rule := range proposal.Rules {
		if err := printLines("  " + guard.ProtectCommand(rule)); err != nil {
			return err
		}
	}
	say("in a terminal that loads kcm, reads then pass and each change waits for your yes; other programs need the kubeconfig that is named at the end")
	if err := s.agree("save %s?", text.Count(len(proposal.Rules), "rule")); err != nil {
		return err
	}
	if s.changed = true; s.dryRun {
		return nil
	}
	for _, rule := range proposal.Rules {
		if err := settings.SaveRule(s.c.Context, rule); err != nil {
			return err
		}
	}
	paths := settings.Paths()
	say("saved in %s", short(paths[len(paths)-1]))
	return s.c.openForSwitch().ApplyRules(s.c.Context)
}

func (s *setupRun) sayNext() error {
	if s.dryRun {
		fmt.Fprintln(os.Stderr)
		say("dry run, nothing written")
		return nil
	}
	heading("What to try next")
	if !s.changed {
		say("nothing was changed")
	}
	if s.loadsKcm && s.c.shell == nil {
		say("open a new terminal first; this one has not loaded kcm")
	}
	if len(s.config.Contexts) == 0 {
		return printTable(nil, []row{{plain, []string{"  kcm help sync", "see where kcm can find clusters"}}})
	}
	t := s.c.openForReading()
	rows := []row{
		{plain, []string{"  kcm", "pick a context"}},
		{plain, []string{"  kubectl get pods", "any client follows it"}},
		{plain, []string{"  kcm status", "see where you are, and what is allowed there"}},
	}
	if g, err := t.Guard(); err == nil && g.Guards() {
		rows = append(rows,
			row{plain, []string{"  kcm approve", "answer for programs that have no terminal"}},
			row{plain, []string{"  kcm log", `see the changes to production; "kcm revert" takes one back`}})
	}
	if err := printTable(nil, rows); err != nil {
		return err
	}
	stable, _, err := t.Stable(s.c.Context, terminal.Destination{}, terminal.PinOptions{})
	if err != nil {
		return err
	}
	say("give Lens, Headlamp or an editor this kubeconfig:")
	return printLines("  " + stable.Path)
}
