// Package manual runs the examples of the README and of docs/.
package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no pages", err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, filepath.Join(testenv.Root(), "README.md")) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(data)
	}
	return texts
}

var (
	block = regexp.MustCompile("(?s)```(sh|bash|zsh|fish|powershell|yaml)\n(.*?)```")
	// building matches the lines that build or install kcm itself.
	building = regexp.MustCompile(`(?m)^(go|task|sudo) .*$`)
	// unattended suits an example to a test, which has a portal of its own and nobody to answer.
	unattended = strings.NewReplacer(
		"https://corp.awsapps.com/start", standin.StartURL,
		"kcm setup ", "kcm setup --yes ")
)

// Each page gets a machine of its own, and its examples run there in order. A YAML
// block must load as the settings.
func TestEveryExampleRuns(t *testing.T) {
	testenv.Kcm(t)
	for path, text := range pages(t) {
		text = strings.Replace(text, teamSection(text), "", 1)
		blocks := block.FindAllStringSubmatch(text, -1)
		if len(blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			env := furnished(t, text)
			for _, b := range blocks {
				var r testenv.Result
				switch language, code := b[1], unattended.Replace(building.ReplaceAllString(b[2], "")); {
				case language == "yaml":
					r = env.Run("env", "KCM_CONFIG="+env.Write(t, "example.yaml", code), "kcm", "source", "ls")
				case strings.HasPrefix(code, "#!"):
					script(t, env, "kcm-provider-example", code)
					r = env.Run("kcm", "sync", "example")
				case language == "sh":
					r = env.Run("sh", "-ex", "-c", code)
				default:
					r = inShell(t, env, language, code)
				}
				if r.Code != 0 {
					t.Fatalf("%s\n%v", b[2], r)
				}
			}
		})
	}
}

// inShell runs a part of a startup file. If that sets a prompt, the prompt must show
// a hostile name as it is.
func inShell(t *testing.T, env *testenv.Env, shell, code string) testenv.Result {
	t.Helper()
	shell = strings.Replace(shell, "powershell", "pwsh", 1)
	testenv.Need(t, shell)
	show := ""
	for sign, command := range map[string]string{"PS1=": `echo "${PS1@P}"`, "PROMPT=": `print -rP "$PROMPT"`, "fish_right_prompt": "fish_right_prompt"} {
		if strings.Contains(code, sign) {
			show = "kcm use \"$HOSTILE\"\n" + command
		}
	}
	if strings.Contains(code, "function prompt") {
		show = "kcm use $env:HOSTILE\nprompt"
	}
	r := env.Run(shell, "-c", code+show)
	if show != "" && !strings.Contains(r.Stdout, hostile+":default") {
		t.Errorf("the prompt of this is wrong:\n%s\n%v", code, r)
	}
	return r
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, link := range regexp.MustCompile(`\]\(([^):#$]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			headings := regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(all[target], -1)
			if err != nil || link[2] != "" && !slices.ContainsFunc(headings, func(h []string) bool { return strings.ReplaceAll(strings.ToLower(h[1]), " ", "-") == link[2] }) {
				t.Errorf("%s: the link %s is broken", path, link[0])
			}
		}
	}
}

// Each text in the first column of the troubleshooting page must be in one of kcm's strings.
// "…" stands for a value.
func TestEveryQuotedMessageIsInTheSource(t *testing.T) {
	var source strings.Builder
	must(t, filepath.WalkDir(testenv.Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{"testing", "demo", "testdata", ".git"}, entry.Name()) {
			return filepath.SkipDir
		} else if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				value, _ := strconv.Unquote(literal.Value) // the parser has checked it
				source.WriteString(value + "\n")
			}
		}
		return nil
	}))
	messages := regexp.MustCompile(`%[sqdv]`).ReplaceAllString(source.String(), "…")
	rows := regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(pages(t)[filepath.Join(testenv.Root(), "docs", "troubleshooting.md")], -1)
	if len(rows) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, row := range rows {
		for quoted := range strings.SplitSeq(row[1], "`, `") {
			if !strings.Contains(messages, quoted) {
				t.Errorf("kcm no longer says %q", quoted)
			}
		}
	}
}
