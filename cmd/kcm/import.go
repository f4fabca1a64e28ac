package main

import (
	"errors"
	"os"
	"runtime"
	"slices"

	"github.com/urfave/cli/v2"

	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "add the contexts of other kubeconfigs", ArgsUsage: "FILE|-...",
		Description: `A file may be YAML, JSON or base64. Names are kept where they are free, and otherwise
			get a suffix that is the same each time. Importing a cluster and user again updates
			their credentials. Any command that an entry makes kubectl run is shown.`,
		UsageText: "kcm import ~/Downloads/staging.yaml\n" +
			"kcm import k3s.yaml --name lab --use\n" +
			"ssh node cat /etc/kubernetes/admin.conf | kcm import -",
		Flags: changeFlags(
			&cli.StringFlag{Name: "name", Usage: "give the file's one context this `NAME`"},
			&cli.BoolFlag{Name: "flatten", Usage: "embed the certificates and keys that the file names by path"},
			useFlag(), yesFlag()),
		Action: action(runImport),
	}
}

func runImport(c *invocation) error {
	paths, err := pathsToImport(c.Args().Slice())
	if err != nil {
		return err
	}
	if len(paths) > 1 && c.IsSet("name") {
		return usage(hint.With(errors.New("--name is for one file"), "import the files one at a time"))
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return usage(errors.New("standard input can be read only once"))
	}
	files := make([]merge.File, len(paths))
	for i, path := range paths {
		if files[i], err = readInput(c, path); err != nil {
			return err
		}
	}
	t, err := c.openForChange()
	if err != nil {
		return err
	}
	result, err := applyPlan(c, t, func(p *merge.Plan) error {
		for _, f := range files {
			if err := p.Import(f, merge.ImportOptions{Name: c.String("name"), Flatten: c.Bool("flatten")}); err != nil {
				return err
			}
		}
		return planUse(c, t, p)
	})
	if err != nil {
		return err
	}
	if err := showAndUse(c, t, result, func(o outcome) error { return showAs(c, t, o, o) }); err != nil {
		return err
	}
	return refusals(result.Changes)
}

// pathsToImport expands wildcards on Windows, whose shells do not.
func pathsToImport(words []string) ([]string, error) {
	if runtime.GOOS != "windows" {
		return words, nil
	}
	var paths []string
	for _, word := range words {
		matches := xdg.ExpandWildcards(word)
		if len(matches) == 0 {
			return nil, hint.With(errors.New("no file matches "+word), "check the path; only its last part may have wildcards")
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// readInput reads a file or standard input, and gives up on a signal.
func readInput(c *invocation, path string) (merge.File, error) {
	f, done := merge.File{Path: path}, make(chan error, 1)
	if path == "-" && isTerminal(os.Stdin) {
		end := "Ctrl-D"
		if runtime.GOOS == "windows" {
			end = "Ctrl-Z and Enter"
		}
		say("paste the kubeconfig, then press %s", end)
	}
	go func() {
		var err error
		if path == "-" {
			f.Path = "stdin"
			f.Data, err = kubeconfig.ReadAll(os.Stdin, f.Path)
		} else {
			f.Data, err = kubeconfig.Read(path)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return f, err
	case <-c.Done():
		return merge.File{}, c.Err()
	}
}
