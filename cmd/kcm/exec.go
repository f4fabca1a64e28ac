package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"kcm/internal/index/selector"
	"kcm/internal/text"
	"kcm/merge"
)

func execCommand() *cli.Command {
	return &cli.Command{
		Name: "exec", Usage: "run a command against one context, or several", ArgsUsage: "[PATTERN] -- COMMAND...",
		Description: `The command gets a private kubeconfig with that one context, named in KUBECONFIG and
			KUBE_CONFIG_PATH, so no later switch can move it. Signals and the exit code pass through.
			KCM_CONTEXT holds the context's name.

			If a glob or -l matches several contexts they run in parallel, each with a copy of piped
			input. Each line is prefixed, and any failure is a failure. Contexts that fail in the same
			way share one message. --table waits, and joins the tables of kubectl or helm under a CONTEXT
			column. --group waits, and prints each result whole and identical ones once. A command that
			reaches --timeout exits 124.

			--env-from follows a pod's envFrom: the last source wins, and --env beats them all. Values
			never reach the disk. Keys that would steer this machine, such as PATH, are skipped.`,
		UsageText: "kcm exec dev -- kubectl get pods\n" +
			"kcm exec '*.eu-west-1.*' --table -- kubectl get nodes\n" +
			"kcm exec -l env=prod,role=ReadOnly --group --timeout 20s -- kubectl get --raw /readyz\n" +
			"kcm exec dev -n shop --env-from configmap/api --env-from secret/api -- ./api",
		Flags: append(privateFlags(),
			selectorFlag(),
			&cli.IntFlag{Name: "parallel", Value: 16, Usage: "run at most `N` at once; 16 by default"},
			&cli.DurationFlag{Name: "timeout", Usage: "stop each command after this `DURATION`"},
			&cli.BoolFlag{Name: "group", Usage: "print each result whole at the end, and identical ones once"},
			&cli.BoolFlag{Name: "table", Usage: "join the commands' tables into one, with a CONTEXT column"},
			outputFlag("json")),
		Action: action(runExec),
	}
}

func runExec(c *invocation) error {
	switch {
	case c.Int("parallel") < 1:
		return usage(errors.New("--parallel must be at least 1"))
	case c.Duration("timeout") < 0:
		return usage(errors.New("--timeout needs a length of time, such as 30s"))
	case c.Bool("group") && c.Bool("table"), wantsJSON(c) && (c.Bool("group") || c.Bool("table")):
		return usage(errors.New("--table, --group and -o json are forms of output; give one"))
	}
	t := c.openForSwitch()
	chosen, err := selectContexts(c, t, c.Args().Slice())
	if err != nil {
		return err
	}
	warnOfRepeats(chosen)
	runs, err := prepare(c, t, namesOf(chosen), c.tail)
	if err != nil {
		return err
	}
	for _, r := range runs {
		r.cmd.Env = append(r.cmd.Env, "KCM_CONTEXT="+r.to.Context().Name)
	}
	if len(runs) == 1 && !holdsOutput(c) {
		return runs[0].alone(c, t)
	}
	return fanOut(c, t, runs)
}

// warnOfRepeats says if the command would reach one cluster through several contexts.
func warnOfRepeats(contexts []merge.Context) {
	repeats := selector.SharingClusters(contexts)
	if len(repeats) == 0 {
		return
	}
	message := fmt.Sprintf("the command will reach %s more than once: %s lead to the same one",
		text.Count(len(repeats), "cluster"), text.List(namesOf(repeats[0]), 3))
	remedy := "choose one context for each cluster with a narrower glob or -l"
	if role := selector.Role(&repeats[0][len(repeats[0])-1]); role != "" {
		remedy = "choose one role, as with -l " + text.Word("role="+role)
	}
	tell("warning", message, remedy)
}
