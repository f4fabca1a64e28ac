//go:build unix

package aws

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"kcm/internal/testing/standin"
	"kcm/internal/testing/testenv"
	"kcm/internal/testing/testterm"
)

// withProcess gives profile p a credential_process that runs a script and then prints keys.
func withProcess(t *testing.T, script, extra string) machine {
	m := withCluster(t)
	m.Write(t, "keys", fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":%q%s}`, standin.DefaultKey.ID, standin.DefaultKey.Secret, extra))
	m.Write(t, "helper", script+"\ncat keys\n")
	m.Write(t, ".aws/config", "[profile p]\ncredential_process = sh helper\n")
	m.Set("TERM", "xterm")
	return m
}

var processUsers = map[string]string{"token": "kcm token eks --cluster-name a --profile p", "sync": "kcm sync eks --profile p"}

func TestACredentialProcessEndsWithItsChildren(t *testing.T) {
	// The first child is an orphan, and all three ignore polite signals.
	const script = "trap '' TERM INT HUP\n(sleep 600 &)\nsleep 600 &\necho started >&2\nwait"
	for name, line := range processUsers {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				m, words := withProcess(t, script, ""), strings.Fields(line)
				said, stderr, err := os.Pipe()
				m.must(err)
				defer said.Close()
				m.must(said.SetReadDeadline(time.Now().Add(time.Minute))) // This only bounds a hang.
				cmd := m.Command(words[0], words[1:]...)
				cmd.Stderr = stderr
				m.must(cmd.Start())
				m.must(stderr.Close())
				_, err = io.ReadFull(said, make([]byte, len("started")))
				m.must(err)
				m.must(cmd.Process.Signal(signal))
				// The pipe ends only when every process that inherited it has.
				if _, err := io.ReadAll(said); err != nil {
					t.Fatalf("a process is left: %v", err)
				}
				if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
					t.Errorf("kcm ended with %v", err)
				}
			})
		}
	}
}

func TestACredentialProcessCanAskOnTheTerminal(t *testing.T) {
	for name, line := range processUsers {
		t.Run(name, func(t *testing.T) {
			m := withProcess(t, "printf 'Passphrase: ' >/dev/tty\nread -r answer </dev/tty\n[ \"$answer\" = open ] || exit 1", "")
			for keys, want := range map[string]int{"\x03": 130, "open\r": 0} {
				terminal := testterm.NewSilent(t, 100, 30)
				wait := terminal.Start(m.Command("sh", "-c", "exec "+line))
				terminal.Await("Passphrase: ")
				terminal.Type(keys)
				if code := wait(); code != want {
					t.Errorf("%q gave exit code %d:\n%s", keys, code, terminal.Output())
				}
			}
		})
	}
}

func TestACredentialProcessMayTakeOverAMinute(t *testing.T) {
	testenv.Long(t, "waits for over a minute")
	m := withProcess(t, "sleep 63", "")
	t.Parallel()
	m.parse(m.run(processUsers["token"], 0))
}

func TestCredentialsWithSecondsLeftGiveATokenThatHasNotExpired(t *testing.T) {
	end := time.Now().Add(25 * time.Second).Truncate(time.Second)
	m := withProcess(t, "", `,"Expiration":"`+end.Format(time.RFC3339)+`"`)
	asked := time.Now()
	if token := m.parse(m.run(processUsers["token"], 0)); !token.expires.After(asked) || token.expires.After(end) {
		t.Errorf("the token ends at %s, and its keys at %s", token.expires, end)
	}
}

func TestACredentialProcessThatNeverStopsPrintingIsEnded(t *testing.T) {
	testenv.Need(t, "yes")
	withProcess(t, "exec yes", "").run(processUsers["token"], 1, "credential_process")
}
