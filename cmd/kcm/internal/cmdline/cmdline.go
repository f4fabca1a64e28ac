// Package cmdline reads a command line against a tree of urfave/cli commands, and
// writes that tree's help, reference and manual page.
//
// urfave/cli stops reading flags at the first argument, which would turn
// "kcm rm x --dry-run" into a real run. [Parse] finds the flags wherever they are.
//
// In the tree, UsageText holds examples, and ArgsUsage is read as a grammar:
// "[A]" is optional, "A..." repeats, and "--" starts what is passed on untouched.
package cmdline

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// A Line is a command line, sorted into its parts.
type Line struct {
	// Path leads from the root to the command.
	Path []*cli.Command
	Args []string
	// Tail is what followed "--", for a command whose usage has that.
	Tail []string
	Help bool

	flags  []given
	dashed bool
}

type given struct {
	name, value string
	hasValue    bool
}

// Command returns the command that the line names.
func (l *Line) Command() *cli.Command { return l.Path[len(l.Path)-1] }

// Name returns that command's full name, such as "kcm sync eks".
func (l *Line) Name() string { return fullName(l.Path) }

func fullName(path []*cli.Command) string {
	names := make([]string, len(path))
	for i, c := range path {
		names[i] = c.Name
	}
	return strings.Join(names, " ")
}

// Parse sorts words, which follow the program's name. It checks nothing.
func Parse(root *cli.Command, words []string) *Line {
	l := &Line{Path: []*cli.Command{root}}
	for i := 0; i < len(words); i++ {
		switch word, c := words[i], l.Command(); {
		case word == "--":
			if l.dashed = true; strings.Contains(c.ArgsUsage, "--") {
				l.Tail = words[i+1:]
			} else {
				l.Args = append(l.Args, words[i+1:]...)
			}
			return l
		case word == "-h" || word == "--help":
			l.Help = true
		case len(word) > 1 && word[0] == '-':
			g, wantsValue := readFlag(c, word)
			// An empty variable must not let one flag swallow the next.
			if wantsValue && i+1 < len(words) && !isFlag(c, words[i+1]) {
				i++
				g.value, g.hasValue = words[i], true
			}
			l.flags = append(l.flags, g)
		case len(l.Args) == 0 && c.Command(word) != nil:
			l.Path = append(l.Path, c.Command(word))
		default:
			l.Args = append(l.Args, word)
		}
	}
	return l
}

func readFlag(c *cli.Command, word string) (g given, wantsValue bool) {
	g.name, g.value, g.hasValue = strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	if f := findBelow(c, g.name); f != nil {
		return g, takesValue(f) && !g.hasValue
	}
	if f := findBelow(c, word[1:2]); f != nil && takesValue(f) {
		return given{word[1:2], word[2:], true}, false // as in kubectl's -ojson
	}
	return g, false
}

func isFlag(c *cli.Command, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return word == "--" || strings.HasPrefix(name, "-") && findBelow(c, strings.TrimLeft(name, "-")) != nil
}

func find(c *cli.Command, name string) cli.Flag {
	if i := slices.IndexFunc(c.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }); i >= 0 {
		return c.Flags[i]
	}
	return nil
}

// findBelow also knows a subcommand's flags, since they may come before its name.
func findBelow(c *cli.Command, name string) cli.Flag {
	f := find(c, name)
	for i := 0; f == nil && i < len(c.Subcommands); i++ {
		f = findBelow(c.Subcommands[i], name)
	}
	return f
}

func takesValue(f cli.Flag) bool {
	doc, ok := f.(cli.DocGenerationFlag)
	return ok && doc.TakesValue()
}

func dashes(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// Value returns the last value given for a flag, or "".
func (l *Line) Value(name string) string {
	for _, g := range slices.Backward(l.flags) {
		if g.name == name {
			return g.value
		}
	}
	return ""
}

// Check fails for wrong usage. mayBeEmpty names the flags that accept "".
func (l *Line) Check(mayBeEmpty ...string) error {
	if err := l.checkArgs(true); err != nil {
		return err
	}
	c := l.Command()
	for _, g := range l.flags {
		switch f := find(c, g.name); {
		case f == nil:
			var names []string
			for _, f := range c.Flags {
				names = append(names, f.Names()[0])
			}
			return l.suggest(fmt.Errorf("%q has no flag %s", l.Name(), dashes(g.name)), "--", g.name, names)
		case takesValue(f) && !g.hasValue:
			return l.seeHelp(fmt.Errorf("%s needs a value", dashes(g.name)))
		case g.hasValue && g.value == "" && !slices.Contains(mayBeEmpty, g.name):
			return hint.With(fmt.Errorf("%s is empty", dashes(g.name)), "check the variable that its value came from")
		case g.hasValue:
			if err := checkValue(f, g); err != nil {
				return err
			}
		}
	}
	return l.checkArgs(false)
}

// checkValue says what a flag takes, where urfave/cli would only say "parse error".
func checkValue(f cli.Flag, g given) error {
	var (
		err  error
		want string
	)
	switch f.(type) {
	case *cli.DurationFlag:
		_, err = time.ParseDuration(g.value)
		want = "a length of time with its unit, such as 30s, 5m or 1h30m"
	case *cli.IntFlag:
		_, err = strconv.ParseInt(g.value, 0, strconv.IntSize)
		want = "a whole number"
	case *cli.BoolFlag:
		_, err = strconv.ParseBool(g.value)
		want = "true or false, or no value"
	}
	if err != nil {
		return hint.With(fmt.Errorf("%s cannot be %q", dashes(g.name), g.value), "give %s", want)
	}
	return nil
}

// checkArgs checks only that the command is known, or else all the rest.
func (l *Line) checkArgs(commandOnly bool) error {
	c := l.Command()
	own, _, _ := strings.Cut(strings.Replace(c.ArgsUsage, "[--", "--", 1), "--")
	least, most := 0, 0
	for word := range strings.FieldsSeq(own) {
		if most++; strings.Contains(word, "...") {
			most = math.MaxInt / 2
		}
		if word[0] != '[' {
			least++
		}
	}
	var names []string
	for _, sub := range c.VisibleCommands() {
		names = append(names, sub.Name)
	}
	switch {
	case len(l.Args) > 0 && most == 0 && len(names) > 0:
		err := fmt.Errorf("%q has no command %q", l.Name(), l.Args[0])
		if find(c, l.Args[0]) != nil {
			return hint.With(err, `that is a flag: run "%s --%s"`, l.Name(), l.Args[0])
		}
		return l.suggest(err, "", l.Args[0], names)
	case c.Action == nil:
		return l.seeHelp(fmt.Errorf("%q needs one of: %s", l.Name(), strings.Join(names, ", ")))
	case commandOnly:
	case len(l.Args) > most:
		return hint.With(fmt.Errorf("unexpected argument %q", l.Args[most]), "usage: %s", synopsis(l.Path))
	case len(l.Args) < least || strings.Contains(c.ArgsUsage, " -- ") && len(l.Tail) == 0:
		return hint.With(fmt.Errorf("%q needs %s", l.Name(), c.ArgsUsage), "usage: %s", synopsis(l.Path))
	case slices.Contains(l.Args, ""):
		return hint.With(fmt.Errorf("an argument of %q is empty", l.Name()), "check the variable that it came from")
	}
	return nil
}

func (l *Line) seeHelp(err error) error { return hint.With(err, `run "%s --help"`, l.Name()) }

func (l *Line) suggest(err error, prefix, word string, candidates []string) error {
	if near := text.Nearest(word, candidates); near != "" && len(word) > 1 {
		return hint.With(err, `the nearest is "%s%s"; run "%s --help" to see them all`, prefix, near, l.Name())
	}
	return l.seeHelp(err)
}

// Ordered returns a checked line as urfave/cli needs it, for a program that is the
// command alone: its flags, each under one name, and then its arguments.
func (l *Line) Ordered() []string {
	words := []string{l.Name()}
	for _, g := range l.flags {
		word := "--" + find(l.Command(), g.name).Names()[0]
		if g.hasValue {
			word += "=" + g.value
		}
		words = append(words, word)
	}
	return append(append(words, "--"), l.Args...)
}
