package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kcm/internal/terminal"
	"kcm/internal/terminal/shell"
	"kcm/internal/text/hint"
	"kcm/internal/text/pattern"
)

const kubectxUsage = `kubectx is kcm under another name. Usage:
  kubectx                  pick a context, or list them if the output is piped
  kubectx NAME             switch to a context
  kubectx -                switch to the previous one
  kubectx -c, --current    print the current one
  kubectx NEW=OLD          rename one; OLD may be "." for the current one
  kubectx -d NAME...       remove contexts; "." is the current one
  kubectx -u, --unset      leave no context current
  kubectx -s, --shell NAME start a shell that sees only that context
  kubectx -r NAME          the same, and refuse every change
  kubectx -V, --version    print the version
`

const kubensUsage = `kubens is kcm under another name. Usage:
  kubens                   pick a namespace, or list them if the output is piped
  kubens NAME              switch to a namespace
  kubens NAME -f, --force  switch even if it does not exist
  kubens -                 switch to the previous one
  kubens -c, --current     print the current one
  kubens -u, --unset       go back to "default"
  kubens -V, --version     print the version
`

// runLinked takes the arguments of kubectx or kubens. As there, every failure is exit 1.
func runLinked(caller *shell.Caller, name string, args []string) error {
	translate, help := kubectxWords, kubectxUsage
	if name == "kubens" {
		translate, help = kubensWords, kubensUsage
	}
	var err error
	switch {
	case only(args, "-h", "--help"):
		return print(help)
	case only(args, "-V", "--version"):
		err = run(caller, []string{"--version"})
	case name == "kubectx" && only(args, "-u", "--unset"):
		err = run(caller, []string{"unset"})
	default:
		var words []string
		if words, err = translate(args); errors.Is(err, errUnsupported) {
			err = hint.With(fmt.Errorf("%s under kcm does not take %q", name, strings.Join(args, " ")), `run "%s --help"`, name)
		} else if err == nil {
			err = run(caller, words)
		}
	}
	if exit := (exitError{}); errors.As(err, &exit) && exit.cause != nil {
		return exitError{exitFailed, err}
	}
	return err
}

var errUnsupported = errors.New("unsupported arguments")

func only(args []string, spellings ...string) bool {
	return len(args) == 1 && slices.Contains(spellings, args[0])
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func kubectxWords(args []string) ([]string, error) {
	switch {
	case len(args) == 0:
		return nil, nil
	case only(args, "-c", "--current"):
		return []string{"current"}, nil
	case slices.ContainsFunc(args[1:], isOption):
	case (args[0] == "-s" || args[0] == "--shell") && len(args) == 2:
		return []string{"shell", "--", args[1]}, nil
	case (args[0] == "-r" || args[0] == "--readonly") && len(args) == 2:
		return []string{"shell", "--read-only", "--", args[1]}, nil
	case (args[0] == "-d" || args[0] == "--delete") && len(args) > 1:
		words := []string{"rm", "--"}
		for _, arg := range args[1:] {
			name, err := dotIsCurrent(arg)
			if err != nil {
				return nil, err
			}
			words = append(words, pattern.Literal(name)) // kubectx has no globs
		}
		return words, nil
	case len(args) == 1 && !isOption(args[0]):
		if to, from, ok := strings.Cut(args[0], "="); ok {
			from, err := dotIsCurrent(from)
			return []string{"rename", "--", from, to}, err
		}
		return []string{"use", "--", args[0]}, nil
	}
	return nil, errUnsupported
}

func dotIsCurrent(name string) (string, error) {
	if name != "." {
		return name, nil
	}
	e, err := terminal.Open("", nil).Current()
	return e.Name, err
}

func kubensWords(args []string) ([]string, error) {
	names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-f" || arg == "--force" })
	switch {
	case len(args) == 0:
		return []string{"ns"}, nil
	case only(args, "-c", "--current"):
		return []string{"current", "--namespace"}, nil
	case only(args, "-u", "--unset"):
		return []string{"ns", "--force", "default"}, nil
	case len(names) == 1 && !isOption(names[0]):
		return []string{"ns", fmt.Sprint("--force=", len(args) > 1), "--", names[0]}, nil
	}
	return nil, errUnsupported
}
