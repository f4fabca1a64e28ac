package shells

import (
	"strings"
	"testing"

	"kcm/internal/testing/testenv"
)

// A test's output is a pipe, as that of a script is in CI or under "| tee".
func TestASubshellOfAPipedScriptCanSwitch(t *testing.T) {
	for _, d := range dialects[:2] {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, d)
			r := m.Must(t, d.name, "-c", d.load+"\nkcm use dev; (kcm use staging; whereami); whereami; x=$(kcm use prod) || echo refused")
			if got := place(r.Stdout); got != "staging/dev/refused\n" {
				t.Errorf("got %v", r)
			}
		})
	}
}

func TestDoctorNamesTheFileThatALoginBashReads(t *testing.T) {
	t.Parallel()
	m := newMachine(t, dialects[0])
	m.Write(t, ".profile", "# not . ~/.bashrc\n")
	_, remedy, _ := strings.Cut(m.Must(t, "kcm", "doctor").Stdout, "add this line to "+m.Home+"/.profile: ")
	if remedy, _, _ = strings.Cut(remedy, "\n"); remedy == "" {
		t.Fatalf("doctor says:\n%v", m.Run("kcm", "doctor"))
	}
	// The machine's own profile may replace PATH.
	m.Write(t, ".profile", "PATH='"+m.Getenv("PATH")+"'\n"+remedy+"\n")
	m.Write(t, ".bash_profile", ". ~/.profile\n")
	if r := m.Must(t, "kcm", "doctor"); strings.Contains(r.Stdout, "login bash") {
		t.Errorf("after the remedy: %v", r)
	}
	if r := m.Must(t, "bash", "--login", "-c", "type -t kcm"); !strings.HasSuffix(r.Stdout, "function\n") {
		t.Errorf("after the remedy: %v", r)
	}
}

func TestAnExportedPromptCommandIsQuietInAnotherBash(t *testing.T) {
	t.Parallel()
	m := newMachine(t, dialects[0])
	m.Write(t, m.startup, "export PROMPT_COMMAND='echo status=$?'\n"+m.Read(t, m.startup))
	s := m.open()
	s.run("kcm use staging", 0, "<staging:default>")
	s.term.Type("(exit 7)\r")
	s.await(`status=7(?s:.*)<staging:default> `)
	s.term.Type("PS1='<inner> ' bash --norc\r")
	s.await(`status=0(?s:.*)<inner> `)
	s.run("true", 0, "<inner>")
	s.term.Type("exit\r")
	s.await(`<staging:default> `)
	if strings.Contains(s.term.Output(), "not found") {
		t.Errorf("the terminal shows:\n%s", s.term.Output())
	}
}

func TestAnAliasCalledKcmSwitchesOrIsNamed(t *testing.T) {
	for _, d := range dialects[:2] {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, d)
			m.Must(t, "ln", "-s", testenv.Kcm(t), "kcm")
			load := strings.Replace(d.load, "kcm", "command kcm", 1) + "\n" + d.prompt + "\n"
			for _, alias := range []string{"~/kcm", "kubectl kcm", "NO_COLOR=1 kcm"} {
				m.Write(t, d.startup, "alias kcm='"+alias+"'\n"+load)
				s := m.open()
				s.run("kcm use staging", 0, "<staging:default>")
				if shown := s.term.Output(); strings.Contains(shown, "alias") {
					t.Errorf("with %q:\n%s", alias, shown)
				}
			}
			for _, startup := range []string{"alias kcm='env ~/kcm'\n" + load, load + "alias kcm='~/kcm'\n"} {
				m.Write(t, d.startup, startup)
				s := m.open()
				if s.run("true", 0); strings.Count(s.term.Output(), "~/kcm keeps") != 1 {
					t.Errorf("with %q:\n%s", startup, s.term.Output())
				}
			}
			if m.config().CurrentContext != "dev" {
				t.Error("the file was switched")
			}
		})
	}
}

func TestBashOffersNoFileInPlaceOfAContext(t *testing.T) {
	t.Parallel()
	m := newMachine(t, dialects[0])
	m.Write(t, "other.yaml", "")
	s := m.open()
	s.run("kcm use oth\t", 1, `"oth"`)
	s.run("kcm import oth\t", 1, "other.yaml")
}
