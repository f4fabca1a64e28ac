package manual

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

var (
	transcript = regexp.MustCompile("(?s)```console\n(.*?)```")
	question   = regexp.MustCompile(`\[y/(?:a/)?N\]`)
	answered   = regexp.MustCompile(question.String() + ` (\w)`)
	ended      = regexp.MustCompile(`ended (\d+)\n.*\$$`)
)

// A "console" block is typed into a terminal, just after "kcm setup", on a machine whose
// cluster "prod" is a real API server. Each line that the block shows must appear, in its
// order, with "…" for any text. Each question gets the answer that the block gives it.
func TestEveryTranscriptIsTrue(t *testing.T) {
	testenv.Need(t, "kubectl")
	testenv.Kcm(t)
	t.Parallel()
	env := testenv.New(t)
	env.Set("SHELL", "/bin/bash")
	env.Write(t, ".aws/credentials", "[work]\n"+keys)
	cluster := testcluster.Start(t, env, testcluster.Options{Name: "prod"})
	for path, text := range pages(t) {
		blocks := transcript.FindAllStringSubmatch(text, -1)
		if len(blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			if strings.Contains(text, "bwrap") {
				testenv.Need(t, "bwrap")
			}
			env.Set("XDG_STATE_HOME", t.TempDir())
			for _, file := range []string{env.Kubeconfig, ".bashrc"} {
				env.Write(t, file, "")
			}
			env.Must(t, "rm", "-rf", ".config/kcm", ".local/state/kcm")
			admin := "kubectl --kubeconfig " + cluster.AdminKubeconfig
			env.Must(t, "sh", "-c", admin+" delete deployments --all && "+admin+" create deployment web --image web --replicas 6")
			env.Must(t, "kcm", "setup", "--yes")
			terminal := testterm.NewTmux(t, env, 200, 60)
			follow(t, terminal, ". ~/.bashrc")
			for _, b := range blocks {
				for _, step := range strings.Split("\n"+strings.TrimSpace(b[1]), "\n$ ")[1:] {
					follow(t, terminal, step)
				}
			}
		})
	}
}

// follow types the command that begins a step, and checks the rest against the screen.
func follow(t *testing.T, terminal *testterm.Tmux, step string) {
	t.Helper()
	command, output, _ := strings.Cut(strings.NewReplacer("\\\n>", "", "\n>", "").Replace(step), "\n")
	terminal.Type("C-l")
	testterm.Await(t, "an empty screen", terminal.Screen, func(seen string) bool { return !strings.Contains(seen, "\n") })
	terminal.Type(command+`; echo "ended $?"`, "Enter")
	for i, answer := range answered.FindAllStringSubmatch(output, -1) {
		testterm.Await(t, "a question", terminal.Screen, func(seen string) bool { return len(question.FindAllString(seen, -1)) > i })
		terminal.Type(answer[1], "Enter")
	}
	screen := testterm.Await(t, "the end of "+command, terminal.Screen, ended.MatchString)
	shown := strings.NewReplacer("…", ".*", "\n", `\n(?s:.*)`).Replace(regexp.QuoteMeta(output))
	failed := ended.FindStringSubmatch(screen)[1] != "0"
	if !regexp.MustCompile(shown).MatchString(screen) || failed != strings.Contains(output, "Error") {
		t.Fatalf("the manual has:\n%s\nbut the screen has:\n%s", step, screen)
	}
}
