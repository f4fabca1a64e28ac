package shells

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

func TestInitIsAQuietGuest(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.Write(m.t, m.startup, "")
		script := m.load + "\n" + m.load + "\nkcm use staging 2>/dev/null\nwhereami\n"
		want := "https://staging.invalid/"
		if m.name != "fish" {
			script, want = "set -eu; PS1=mine; trap 'echo :$PS1' EXIT\n"+script, want+":mine\n"
		}
		if r := m.Must(m.t, m.name, "-c", script); r.Stdout != want || r.Stderr != "" || m.AWS.Calls("") > 0 {
			m.t.Errorf("got %v", r)
		}
		if m.config().CurrentContext != "dev" {
			m.t.Error("the script switched the file")
		}
	})
}

func TestAPromptStartsNoProcessUnlessSomethingChanged(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.needsRecentBash()
		// The script names kcm by its path, which this replaces with a counter.
		m.program("counted", fmt.Sprintf(`echo "$1" >>"$HOME/calls"; exec %s "$@"`, testenv.Kcm(m.t)))
		script := strings.ReplaceAll(m.Must(m.t, "kcm", "init", m.name).Stdout, testenv.Kcm(m.t), "counted")
		m.Write(m.t, m.startup, script+script+m.prompt+"\n")
		s := m.open()
		s.run("kcm use staging", 0)
		s.run("false", 1)
		s.run("kcm_prompt", 0, "staging:defaultend")
		if calls := m.Read(m.t, "calls"); calls != "__hook\nuse\n" {
			m.t.Errorf("kcm ran for:\n%s", calls)
		}
	})
}

func TestANameStaysTextInAPrompt(t *testing.T) {
	inEachShell(t, func(m machine) {
		s := m.open()
		was := "dev"
		for _, name := range []string{"$(touch x)", "`touch x`", "%F{red}", `\u \w !`, "(touch x)", "it's; touch x"} {
			m.Must(m.t, "kcm", "rename", was, name)
			s.run("true", 0, "<"+name+":default>")
			s.run("kcm ns default --force", 0, "<"+name+":default>")
			was = name
		}
		s.run("test -e x", 1)
	})
}

func TestTypedAheadInputReachesTheShell(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.program("reader", `read -r line; echo "$line" >line`)
		m.program("slow", "echo started; while [ ! -e typed ]; do sleep 0.05; done")
		s := m.open()
		s.begin("slow; kcm current; kcm ls; kcm use staging; kcm prompt; kcm sync eks; kcm doctor; reader")
		s.await("started\r")
		s.term.Type("typed ahead\r")
		m.Write(m.t, "typed", "")
		s.end(0)
		if got := m.Read(m.t, "line"); got != "typed ahead\n" {
			m.t.Errorf("the next command read %q", got)
		}
		for _, query := range []string{"\x1b]11;?", "\x1b[6n"} {
			if strings.Contains(s.term.Output(), query) {
				m.t.Errorf("the terminal was asked %q", query)
			}
		}
	})
}

func TestCompletion(t *testing.T) {
	inEachShell(t, func(m machine) {
		const arn = "arn:aws:eks:eu-west-1:1:cluster/my shop"
		m.Must(m.t, "kcm", "rename", "prod", arn)
		if m.name == "zsh" {
			m.Write(m.t, m.startup, "autoload -Uz compinit; compinit -u\n"+m.Read(m.t, m.startup))
		}
		s := m.open()
		for _, c := range []struct{ keys, want string }{
			{"kcm us\tsta\t", "staging"},
			{"kcm use arn:aws:e\t", "prod"},
			{"kcm use dev --names\tkube-sy\t", "dev/kube-system"},
			{"kcm ns --fo\tdefa\t", "dev/default"},
		} {
			s.run(c.keys, 0)
			s.at(c.want)
		}
	})
}

func TestAutoSync(t *testing.T) {
	inEachShell(t, func(m machine) {
		m.program("kcm-provider-slow", `echo ran >>"$HOME/runs"; while [ ! -e "$HOME/go" ]; do sleep 0.05; done; echo broken >&2; exit 1`)
		m.Write(m.t, ".config/kcm/config.yaml", "sources: {slow: {provider: slow}, work: {provider: eks, regions: [us-east-1]}}\n")
		m.Write(m.t, m.startup, "")
		m.AWS.AddCluster(standin.Cluster{Name: "api"})
		start := func() testenv.Result {
			// The sync must keep none of the shell's files open, or this would wait for it.
			return m.Run("sh", "-c", `exec "$0" -c "$1" 3>&1`, m.name, strings.Replace(m.load, m.name, m.name+" --auto-sync 12h", 1))
		}
		// These all end while the sync is still held up.
		var terminals sync.WaitGroup
		for range 10 {
			terminals.Go(func() {
				if r := start(); r != (testenv.Result{}) {
					m.t.Errorf("got %v", r)
				}
			})
		}
		terminals.Wait()
		m.Write(m.t, "go", "")
		m.awaitFile(".kube/config", "api.us-east-1")
		said := testterm.Await(m.t, "the failure", func() string { return start().Stderr }, func(seen string) bool { return seen != "" })
		if strings.Count(said, "\n") != 1 || !strings.Contains(said, `source "slow"`) {
			m.t.Errorf("the next start said:\n%s", said)
		}
		if r := start(); r.Stderr != "" || m.Read(m.t, "runs") != "ran\n" {
			m.t.Errorf("after %q, a later start gave %v", m.Read(m.t, "runs"), r)
		}
	})
}

func TestTheBashScriptPassesShellcheck(t *testing.T) {
	testenv.Need(t, "shellcheck")
	m := newMachine(t, dialects[0])
	if err := os.Symlink(testenv.Kcm(t), filepath.Join(m.Bin, "kubectx")); err != nil {
		t.Fatal(err)
	}
	m.Must(t, "shellcheck", m.Write(t, "init.bash", m.Must(t, "kcm", "init", "bash").Stdout))
}

func TestRemovingASyncedContextOffersToExcludeIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, dialects[0])
	m.AWS.AddCluster(standin.Cluster{Name: "api"})
	s := m.open()
	s.run("kcm sync eks --save work", 0, "1 added")
	s.begin("kcm rm 'api*'")
	s.await(`adds them again.*\[y/N\] `)
	s.term.Type("y\r")
	s.end(0)
	s.run("kcm sync", 0, "nothing written")
}
