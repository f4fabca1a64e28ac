//go:build unix

// Package guard tests the guard through the built program, with real clients and a
// real API server. What the server holds afterwards is the judge.
package guard

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"kcm/internal/testing/testcluster"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// A machine has the context "prod", which "kcm token eks" logs in to, and "dev", which
// leads nowhere and is current.
type machine struct {
	*testenv.Env
	cluster *testcluster.Cluster
	t       *testing.T
}

// The subtests share one API server, and each starts with a new kubeconfig and state.
func TestGuard(t *testing.T) {
	testenv.Long(t, "starts an API server")
	testenv.Need(t, "bash")
	testenv.Need(t, "kubectl")
	testenv.Kcm(t)
	env := testenv.New(t)
	cluster := testcluster.Start(t, env, testcluster.Options{})
	cluster.AddConfigMap(t, "default", "greeting", map[string]string{"value": "hello"})
	cluster.AddSecret(t, "default", "password", map[string]string{"value": "hunter2"})
	for _, test := range []struct {
		name string
		run  func(machine)
	}{
		{"clients", machine.testClients}, {"kubectl", machine.testKubectl}, {"k9s", machine.testK9s},
		{"streams", machine.testStreams},
		{"credentials", machine.testCredentials}, {"terminals", machine.testTerminals}, {"expiry", machine.testExpiry},
		{"time-limit", machine.testTimeLimit}, {"token", machine.testToken}, {"agent", machine.testAgent},
		{"prompt", machine.testPrompt}, {"tunnel", machine.testTunnel}, {"leaks", machine.testLeaks},
		{"killed", machine.testKilled}, {"crowd", machine.testCrowd}, {"port", machine.testPortTaken}, {"upgrade", machine.testUpgrade},
		{"read-role", machine.testReadRole}, {"no-pin", machine.testNoPin},
		{"stable", machine.testStable}, {"editor", machine.testEditor}, {"config-path", machine.testConfigPath},
		{"with-and-allow", machine.testWithAndAllow}, {"sandbox", machine.testSandbox}, {"new-entry", machine.testNewEntry},
		{"small-unlock", machine.testSmallUnlock}, {"require-person", machine.testRequirePerson}, {"kept-rules", machine.testKeptRules},
		{"advice", machine.testAdvice}, {"one-server", machine.testOneServer}, {"raised-level", machine.testRaisedLevel},
		{"edit-past-limit", machine.testEditPastTheLimit}, {"harmless", machine.testHarmless}, {"revived", machine.testRevived},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := machine{env, cluster, t}
			m.reset()
			test.run(m)
		})
	}
}

// reset gives the machine a new kubeconfig and state. Its state gone, a gate leaves by itself.
func (m machine) reset() {
	m.Set("XDG_STATE_HOME", m.t.TempDir())
	m.Write(m.t, ".config/kcm/config.yaml", "")
	m.Write(m.t, m.Kubeconfig, strings.ReplaceAll(m.cluster.Kubeconfig(m.t, "dev", "fake-token"), m.cluster.URL, "https://dev.invalid"))
	m.Must(m.t, "kcm", "sync", "eks", "--region", m.cluster.EKS.Region, "--alias", "prod")
}

func (m machine) protect(level string) {
	m.t.Helper()
	m.Must(m.t, "kcm", "protect", "prod", "--access", level)
}

// admin runs kubectl directly against the server.
func (m machine) admin(args ...string) testenv.Result {
	return m.Run("kubectl", append([]string{"--kubeconfig", m.cluster.AdminKubeconfig}, args...)...)
}

// holds checks whether the server has a ConfigMap.
func (m machine) holds(name string, want bool) {
	m.t.Helper()
	r := m.admin("get", "configmap", name, "--ignore-not-found")
	if r.Code != 0 || (r.Stdout != "") != want {
		m.t.Fatalf("want %v for %s on the server: %v", want, name, r)
	}
}

func (m machine) program(name, script string) string {
	m.t.Helper()
	path := m.Write(m.t, filepath.Join(m.Bin, name), "#!/bin/sh\n"+script+"\n")
	if err := os.Chmod(path, 0o700); err != nil {
		m.t.Fatal(err)
	}
	return path
}

// awaitFile waits until another process has put text in a file.
func (m machine) awaitFile(name, text string) string {
	m.t.Helper()
	return testterm.AwaitFile(m.t, filepath.Join(m.Home, name), text)
}

// gate returns the port that new pins use, and the process that last served it, or 0.
func (m machine) gate() (port, pid int) {
	m.t.Helper()
	var state struct{ Port, Process int }
	folder := filepath.Join(m.Getenv("XDG_STATE_HOME"), "kcm", "gate")
	if err := json.Unmarshal([]byte(m.Read(m.t, filepath.Join(folder, "identity.json"))), &state); err != nil {
		m.t.Fatal(err)
	}
	if record, err := os.ReadFile(filepath.Join(folder, fmt.Sprint(state.Port, ".json"))); err == nil {
		if err := json.Unmarshal(record, &state); err != nil {
			m.t.Fatal(err)
		}
	}
	return state.Port, state.Process
}

// A terminal is a bash with "kcm init" loaded, which runs the lines that it is given.
type terminal struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func (m machine) open() terminal {
	m.t.Helper()
	cmd := m.Command("bash")
	in, err := cmd.StdinPipe()
	if err != nil {
		m.t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		m.t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() {
		fmt.Fprintln(in, `kill $(jobs -p) 2>/dev/null; exit`)
		_ = cmd.Wait() // its exit code is that of the kill
	})
	term := terminal{m.t, in, bufio.NewReader(out)}
	term.works(`eval "$(kcm init bash)"`)
	return term
}

func (term terminal) run(line string) (output string, code int) {
	term.t.Helper()
	fmt.Fprintf(term.in, "{ %s\n} </dev/null 2>&1; printf '\\nended %%d\\n' $?\n", line)
	for {
		text, err := term.out.ReadString('\n')
		if err != nil {
			term.t.Fatalf("%s: %v\n%s", line, err, output)
		}
		if number, ended := strings.CutPrefix(strings.TrimSpace(text), "ended "); ended {
			code, _ = strconv.Atoi(number)
			return strings.TrimSpace(output), code
		}
		output += text
	}
}

// works runs a line that must succeed and show each phrase.
func (term terminal) works(line string, phrases ...string) string {
	term.t.Helper()
	return term.expect(true, line, phrases)
}

// fails runs a line that must fail and show each phrase.
func (term terminal) fails(line string, phrases ...string) string {
	term.t.Helper()
	return term.expect(false, line, phrases)
}

func (term terminal) expect(success bool, line string, phrases []string) string {
	term.t.Helper()
	output, code := term.run(line)
	if (code == 0) != success {
		term.t.Fatalf("%s exited with %d:\n%s", line, code, output)
	}
	// Terraform wraps its messages.
	flowed := strings.Join(strings.Fields(output), " ")
	for _, phrase := range phrases {
		if !strings.Contains(flowed, phrase) {
			term.t.Fatalf("%s does not show %q:\n%s", line, phrase, output)
		}
	}
	return output
}
