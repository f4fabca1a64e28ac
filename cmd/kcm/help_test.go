package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"kcm/cmd/kcm/internal/cmdline"
	"kcm/internal/terminal/shell"
	"kcm/internal/testing/testenv"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	cmdline.Walk([]*cli.Command{rootCommand()}, func(path []*cli.Command) {
		c := path[len(path)-1]
		// An empty text is one example that fails.
		for example := range strings.SplitSeq(c.UsageText, "\n") {
			words, _ := shell.Words(strings.NewReplacer(`"$(`, "", `)"`, "").Replace(example))
			start := slices.Index(words, "kcm")
			if start < 0 {
				t.Errorf("%s: %q does not run kcm", c.Name, example)
				continue
			}
			words = words[start+1:]
			if end := slices.IndexFunc(words, func(word string) bool { return word == "|" || word == ">" }); end >= 0 {
				words = words[:end]
			}
			if err := cmdline.Parse(rootCommand(), words).Check(); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	})
}

func TestTheReferenceIsUpToDate(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "commands.md"))
	if err != nil || strings.ReplaceAll(string(page), "\r\n", "\n") != cmdline.Markdown(rootCommand()) {
		t.Errorf(`run "task docs" (%v)`, err)
	}
}
