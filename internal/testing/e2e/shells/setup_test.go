// Package shells tests "kcm init" in real bash, zsh and fish, on terminals.
package shells

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/testing/kubeconfigtest"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// A dialect is what differs between the shells.
type dialect struct {
	name string
	// startup is the file that an interactive shell reads. load and prompt go in it.
	startup, load, prompt string
	args                  []string
	status                string
}

var dialects = []dialect{
	{"bash", ".bashrc", `eval "$(kcm init bash)"`, `PS1='<${KCM_PROMPT}> '`, []string{"--noprofile", "-i"}, "$?"},
	{"zsh", ".zshrc", `eval "$(kcm init zsh)"`, `setopt prompt_subst; PROMPT='<${KCM_PROMPT}> '`, []string{"--no-globalrcs", "-i"}, "$?"},
	{"fish", ".config/fish/config.fish", "kcm init fish | source", `function fish_prompt; printf '<%s> ' "$KCM_PROMPT"; end`, []string{"-i"}, "$status"},
}

// A machine has contexts dev, staging and prod, of which dev is current.
type machine struct {
	*testenv.Env
	dialect
	t *testing.T
}

func inEachShell(t *testing.T, test func(m machine)) {
	t.Parallel()
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(newMachine(t, d))
		})
	}
}

func newMachine(t *testing.T, d dialect) machine {
	t.Helper()
	if d.name != "bash" && (d.name != "zsh" || runtime.GOOS != "darwin") {
		testenv.Long(t, "drives a shell that does not come with this system")
	}
	testenv.Need(t, d.name)
	testenv.Need(t, "kubectl")
	testenv.Kcm(t)
	m := machine{testenv.New(t), d, t}
	m.Set("TERM", "xterm")
	m.Set("LANG", "C.UTF-8")
	config := api.NewConfig()
	for _, name := range []string{"dev", "staging", "prod"} {
		config.Clusters[name], config.AuthInfos[name] = &api.Cluster{Server: "https://" + name + ".invalid"}, &api.AuthInfo{Token: "fake-" + name}
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	config.CurrentContext = "dev"
	m.Write(t, m.Kubeconfig, kubeconfigtest.Write(t, config))
	m.Write(t, d.startup, d.load+"\n"+d.prompt+"\n")
	// With this folder there, fish starts no background job to fill it.
	m.Write(t, ".local/share/fish/generated_completions/.keep", "")
	m.program("whereami", `kubectl config view --minify -o 'jsonpath={.clusters[0].cluster.server}/{..namespace}' 2>/dev/null || printf nowhere`)
	return m
}

func (m machine) program(name, script string) {
	m.t.Helper()
	if err := os.Chmod(m.Write(m.t, filepath.Join(m.Bin, name), "#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		m.t.Fatal(err)
	}
}

// needsRecentBash ends a test of what bash 3 is documented not to do.
func (m machine) needsRecentBash() {
	m.t.Helper()
	if m.name == "bash" && m.Must(m.t, "bash", "-c", "echo $BASH_VERSINFO").Stdout == "3\n" {
		testenv.Missing(m.t, "a bash later than 3")
	}
}

func (m machine) config() *api.Config {
	m.t.Helper()
	return kubeconfigtest.Load(m.t, []byte(m.Read(m.t, m.Kubeconfig)))
}

// place shortens the output of whereami to "cluster", "cluster/namespace" or "nowhere".
func place(output string) string {
	return strings.TrimSuffix(strings.NewReplacer("https://", "", ".invalid", "").Replace(output), "/")
}

// A session is an interactive shell on a terminal that never answers.
type session struct {
	machine
	term  *testterm.Silent
	lines int
	read  int // how much of the output has been dealt with
}

func (m machine) open() *session {
	m.t.Helper()
	s := &session{machine: m, term: testterm.NewSilent(m.t, 200, 40)}
	s.term.Start(m.Command(m.name, m.args...))
	s.await(`<.*> `)
	return s
}

// await waits for a pattern in what is new, and returns all up to it, and its groups.
func (s *session) await(pattern string) (string, []string) {
	s.t.Helper()
	re := regexp.MustCompile(pattern)
	unread := func() string {
		all := ansi.Strip(s.term.Output())
		return all[min(s.read, len(all)):]
	}
	fresh := testterm.Await(s.t, pattern, unread, re.MatchString)
	end := re.FindStringIndex(fresh)[1]
	s.read += end
	return fresh[:end], re.FindStringSubmatch(fresh)
}

func (s *session) begin(line string) {
	s.lines++
	s.term.Type(fmt.Sprintf("%s; echo end-%d=%s.\r", line, s.lines, s.status))
}

// end checks the line's exit code, and returns the terminal's output up to the next prompt.
func (s *session) end(want int) string {
	s.t.Helper()
	shown, groups := s.await(fmt.Sprintf(`end-%d=(\d+)\.(?s:.*?)<.*> `, s.lines))
	if groups[1] != strconv.Itoa(want) {
		s.t.Fatalf("want exit code %d:\n%s", want, shown)
	}
	return shown
}

// run types a line, and checks its exit code and that it shows each phrase.
func (s *session) run(line string, code int, phrases ...string) {
	s.t.Helper()
	s.begin(line)
	shown := s.end(code)
	for _, phrase := range phrases {
		if !strings.Contains(shown, phrase) {
			s.t.Fatalf("want %q:\n%s", phrase, shown)
		}
	}
}

// at checks where the shell's next kubectl would go.
func (s *session) at(want string) {
	s.t.Helper()
	s.run("whereami >~/where", 0)
	if got := place(s.Read(s.t, "where")); got != want {
		s.t.Fatalf("kubectl goes to %s, want %s:\n%s", got, want, ansi.Strip(s.term.Output()))
	}
}

// awaitFile waits until another process has put text in a file.
func (m machine) awaitFile(name, text string) string {
	m.t.Helper()
	return testterm.AwaitFile(m.t, filepath.Join(m.Home, name), text)
}
