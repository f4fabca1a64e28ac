package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kcm/cmd/kcm/internal/cmdline"
	"kcm/internal/cluster/namespaces"
	"kcm/internal/index/selector"
	"kcm/internal/index/shortname"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/merge"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the completion script alone", ArgsUsage: shellNames(),
		Description: `"kcm init" includes it. Namespaces come from the cache that "kcm ns" fills.`,
		UsageText:   "eval \"$(kcm completion bash)\"\nkcm completion fish > ~/.config/fish/completions/kcm.fish",
		Action: action(func(c *invocation) error {
			dialect, err := shell.Named(c.Args().First())
			if err != nil {
				return usage(err)
			}
			return print(dialect.Completion("kcm"))
		}),
	}
}

// runComplete answers a completion script: "files" or "words", then one candidate
// a line, in the form that this shell wants. bash adds the part that it will replace.
func runComplete(name, typed string, more []string) error {
	words, open := shell.Words(typed)
	if len(words) < 2 {
		return print("words\n")
	}
	start, before := words[len(words)-1], words[1:len(words)-1]
	if command, ok := map[string]string{"kubectx": "use", "kubens": "ns"}[kubeconfig.Program(words[0])]; ok {
		before = []string{command}
	} else if len(before) > 0 && before[0] == "help" {
		before = before[1:]
	}
	line := cmdline.Parse(rootCommand(), before)
	candidates, placeholder, prefix := line.Next(start)
	if slices.Contains([]string{"FILE", "DIR", "GLOB"}, placeholder) {
		return print("files\n")
	}
	out := bufio.NewWriterSize(os.Stdout, 32<<10)
	offer := offerer(out, name, start, open, more)
	fmt.Fprintln(out, "words")
	for _, c := range candidates {
		offer(c.Word, c.About)
	}
	all := values(line, placeholder, strings.TrimPrefix(start, prefix))
	for _, value := range all {
		offer(prefix+value, "")
	}
	// The other shells look inside names by themselves. bash replaces only what follows a ":" or "=".
	if name == "bash" && isContextName(placeholder) && !strings.ContainsAny(start, ":=") {
		offerInside(offerer(out, name, "", open, wholeWord(more)), start, all)
	}
	return out.Flush()
}

func isContextName(placeholder string) bool {
	return placeholder == "CONTEXT" || placeholder == "PATTERN"
}

func takesAliases(line *cmdline.Line) bool {
	return line.Command().Name != "rm" && line.Command().Name != "rename"
}

// wholeWord tells [offerer] that bash will replace all of the word.
func wholeWord(more []string) []string {
	if len(more) == 0 {
		return nil
	}
	return []string{""}
}

// offerInside offers the names that contain what was typed, if none starts with it.
func offerInside(offer func(word, about string), typed string, names []string) {
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, typed) }) {
		return
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !shortname.HasWords(name, []string{typed}) })
	if len(names) == 0 {
		return
	}
	common := names[0]
	for _, name := range names {
		offer(name, "")
		for !strings.HasPrefix(name, common) {
			common = common[:len(common)-1]
		}
	}
	// bash puts the start that all candidates share in place of what was typed. Where
	// that would widen the choice, an empty candidate leaves them nothing in common.
	if common != "" && !shortname.HasWords(common, []string{typed}) {
		offer("", "")
	}
}

// selectorWords completes the last term of a selector: its key, or after "=" its value.
func selectorWords(contexts []merge.Context, typed string) []string {
	last := strings.TrimLeft(typed[strings.LastIndexByte(typed, ',')+1:], "!")
	before, words := strings.TrimSuffix(typed, last), selector.Keys(contexts)
	if at := strings.LastIndexAny(last, "=<>"); at >= 0 {
		before += last[:at+1]
		words = selector.Values(contexts, strings.TrimRight(last[:at], "!=<>"))
	}
	for i, word := range words {
		words[i] = before + word
	}
	return words
}

// offerer returns what writes one candidate for a shell. All but bash have their own
// ways to match, so they get all of them.
func offerer(out *bufio.Writer, name, start string, open rune, more []string) func(word, about string) {
	spell := func(word string) string { return word }
	switch {
	case name == "zsh":
		spell = strings.NewReplacer(`\`, `\\`, ":", `\:`).Replace
	case name == "bash" && len(more) > 0:
		spell = shell.ForReadline(start, more[0], open)
	}
	separator, describes := map[string]string{"zsh": ":", "fish": "\t", "powershell": "\t"}[name]
	return func(word, about string) {
		if text.Safe(word) != word || !describes && !strings.HasPrefix(word, start) {
			return
		}
		if word = spell(word); describes && about != "" {
			word += separator + about
		}
		_, _ = out.WriteString(word) // Flush reports the error
		_ = out.WriteByte('\n')
	}
}

// values returns what can stand for a placeholder. It makes no network call, and
// offers nothing where it would have an error to report.
func values(line *cmdline.Line, placeholder, typed string) []string {
	t := terminal.Open(line.Value("kubeconfig"), nil)
	switch placeholder {
	case "CONTEXT", "PATTERN":
		names, _ := t.Names()
		if all, err := t.Settings(); err == nil && takesAliases(line) {
			names = append(names, all.Aliases.Names()...)
		}
		return names
	case "ALIAS":
		if all, err := t.Settings(); err == nil {
			return all.Aliases.Names()
		}
	case "SELECTOR":
		contexts, _ := t.Contexts()
		return selectorWords(contexts, typed)
	case "NAMESPACE":
		view, _ := t.View()
		e, _ := t.Current()
		if line.Command().Name != "ns" && len(line.Args) > 0 {
			name, _ := expandAlias(t, line.Args[0])
			e, _, _ = view.Find(name)
		}
		return namespaces.Known(e.Context)
	case "SOURCE":
		if all, err := t.Settings(); err == nil {
			return all.Sources.Names()
		}
	}
	if placeholder != "" && placeholder == strings.ToLower(placeholder) && !strings.HasPrefix(placeholder, "-") {
		return strings.Split(placeholder, "|")
	}
	return nil
}
