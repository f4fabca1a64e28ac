package main

import (
	"context"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/cmd/kcm/internal/cmdline"
	"kcm/cmd/kcm/internal/early"
	"kcm/internal/host/trace"
	"kcm/internal/host/xdg"
	"kcm/internal/text/secret"
)

// addVerboseFlag gives --verbose to the commands that call a cloud or a cluster.
func addVerboseFlag(root *cli.Command) {
	cmdline.Walk([]*cli.Command{root}, func(path []*cli.Command) {
		if len(path) > 1 && slices.Contains([]string{"sync", "token", "login", "logout", "doctor"}, path[1].Name) {
			c := path[len(path)-1]
			c.Flags = append(c.Flags, &cli.BoolFlag{
				Name: "verbose", Usage: "show which credentials are chosen and why, and each call; never a secret",
			})
		}
	})
}

// traced returns a context whose trace is printed, if the user asked for that. The
// variable is for "kcm token", whose flags come from the kubeconfig.
func traced(parsed *cli.Context) context.Context {
	byVariable := os.Getenv(early.VerboseVariable) != "" && hasVerboseFlag(parsed)
	if !parsed.Bool("verbose") && !byVariable {
		return parsed.Context
	}
	const separator = string(os.PathSeparator)
	start, home := time.Now(), xdg.Home()+separator
	ctx := trace.With(parsed.Context, func(line string) {
		line = strings.ReplaceAll(line, " "+home, " ~"+separator)
		say("[%6.3fs] %s", time.Since(start).Seconds(), secret.Text(line))
	})
	trace.Printf(ctx, "%s, version %s, on %s/%s", parsed.App.Name, version(), runtime.GOOS, runtime.GOARCH)
	if names := cloudVariables(); len(names) > 0 {
		trace.Printf(ctx, "variables that are set: %s", strings.Join(names, " "))
	}
	return ctx
}

func hasVerboseFlag(parsed *cli.Context) bool {
	return slices.ContainsFunc(parsed.App.Flags, func(f cli.Flag) bool { return f.Names()[0] == "verbose" })
}

// cloudVariables returns the names, and never the values, of the variables that
// steer credentials and calls.
func cloudVariables() []string {
	steers := regexp.MustCompile(`(?i)^(AWS|GOOGLE|CLOUDSDK|AZURE)_|_(PROXY|CA_BUNDLE)$`)
	var names []string
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); steers.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
