//go:build unix

package guard

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// secretValue is in every Secret that these tests write. Its length is a multiple of three,
// so that its base64 is the same whatever follows it.
const secretValue = "s3cr3t-value"

const question = "[y/a/N]"

// Each subtest starts with "prod" at the level approve, and ends with a search for secretValue.
func TestApproval(t *testing.T) {
	testenv.Long(t, "starts an API server")
	testenv.Need(t, "bash")
	testenv.Need(t, "kubectl")
	testenv.Kcm(t)
	t.Parallel()
	env := testenv.New(t)
	cluster := testcluster.Start(t, env, testcluster.Options{Controllers: true})
	for _, test := range []struct {
		name string
		run  func(machine)
	}{
		{"answers", machine.testAnswers}, {"previews", machine.testPreviews}, {"clients", machine.testEachClientAsks},
		{"desk", machine.testDesk}, {"k9s", machine.testK9sAsks}, {"helm", machine.testHelmAsks}, {"run-out", machine.testRunOut},
		{"interrupted", machine.testInterrupted}, {"full-disk", machine.testFullDisk},
		{"log", machine.testLog}, {"revert", machine.testRevert}, {"sequences", machine.testSequences},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := machine{env, cluster, t}
			m.reset()
			m.protect("approve")
			test.run(m)
			m.checkFilesForSecrets()
		})
	}
}

func checkForSecrets(t *testing.T, where, content string) {
	t.Helper()
	if strings.Contains(content, secretValue) || strings.Contains(content, base64.StdEncoding.EncodeToString([]byte(secretValue))) {
		t.Errorf("%s has a Secret's value:\n%s", where, content)
	}
}

func (m machine) checkFilesForSecrets() {
	for _, root := range []string{m.Getenv("XDG_STATE_HOME"), filepath.Join(m.Home, ".cache/kcm"), filepath.Join(m.Home, ".local/state/kcm")} {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path) // a folder, or gone
			checkForSecrets(m.t, path, string(content))
			return nil
		})
	}
}

// A person types at a real terminal, which is on prod.
type person struct {
	*testterm.Tmux
	t     *testing.T
	lines int
}

func (m machine) sitDown() *person {
	m.t.Helper()
	p := &person{Tmux: testterm.NewTmux(m.t, m.Env, 160, 50), t: m.t}
	p.start(`eval "$(kcm init bash)"; kcm use prod --yes`).ends(0)
	return p
}

// atDesk opens "kcm approve".
func (m machine) atDesk() *person {
	m.t.Helper()
	p := &person{Tmux: testterm.NewTmux(m.t, m.Env, 160, 200), t: m.t}
	p.start("kcm approve").sees("waiting for questions")
	return p
}

// start types a line, which leaves the screen with its output alone.
func (p *person) start(line string) *person {
	p.t.Helper()
	p.lines++
	p.Type(fmt.Sprintf(`printf '\033[H\033[2J%%s\n' line-%d; %s; echo "ended $?"`, p.lines, line), "Enter")
	testterm.Await(p.t, line, p.Screen, regexp.MustCompile(fmt.Sprintf(`^line-%d\b`, p.lines)).MatchString)
	return p
}

func (p *person) sees(phrases ...string) *person {
	p.t.Helper()
	for _, phrase := range phrases {
		checkForSecrets(p.t, "the screen", p.Await(phrase))
	}
	return p
}

// isAsked waits for an open question, and checks that what stands since the last one has each phrase.
func (p *person) isAsked(phrases ...string) *person {
	p.t.Helper()
	screen := testterm.Await(p.t, "a question", p.Screen, func(seen string) bool { return strings.HasSuffix(seen, question) })
	checkForSecrets(p.t, "the screen", screen)
	parts := strings.Split(screen, question)
	for _, phrase := range phrases {
		if !strings.Contains(parts[len(parts)-2], phrase) {
			p.t.Fatalf("the question lacks %q:\n%s", phrase, screen)
		}
	}
	return p
}

func (p *person) answers(answer string) *person {
	p.t.Helper()
	asked := strings.Count(p.isAsked().Screen(), question)
	p.Type(answer, "Enter")
	testterm.Await(p.t, "the answer", p.Screen, func(seen string) bool {
		return strings.Count(seen, question) > asked || !strings.HasSuffix(seen, question)
	})
	return p
}

func (p *person) ends(code int, phrases ...string) {
	p.t.Helper()
	screen := p.sees("ended ").Screen()
	for _, phrase := range append(phrases, fmt.Sprint("ended ", code)) {
		if !strings.Contains(strings.ReplaceAll(screen, "\n", ""), phrase) {
			p.t.Fatalf("the screen lacks %q:\n%s", phrase, screen)
		}
	}
}

// field returns a JSONPath's value in an object, straight from the server.
func (m machine) field(object, path string) string {
	m.t.Helper()
	return m.mustAdmin(append(strings.Fields("get "+object), "-o", "jsonpath={"+path+"}")...)
}

func (m machine) mustAdmin(args ...string) string {
	m.t.Helper()
	r := m.admin(args...)
	if r.Code != 0 {
		m.t.Fatal(r)
	}
	return r.Stdout
}

func (m machine) want(object, path, value string) {
	m.t.Helper()
	if got := m.field(object, path); got != value {
		m.t.Fatalf("%s of %s is %q, want %q", path, object, got, value)
	}
}
