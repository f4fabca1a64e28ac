//go:build unix

package credplugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"kcm/internal/testing/testterm"
)

const scriptVariable = "TEST_PLUGIN_SCRIPT"

func shell(script string) Plugin { return Plugin{Command: "sh", Args: []string{"-c", script}} }

// With scriptVariable set, the test program is a client that runs it as its plugin.
func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	p := shell(script)
	p.Attended, p.Stdin, p.Stderr, p.Request = true, os.Stdin, os.Stderr, Request{Version: V1, Interactive: true}
	reply, err := p.Run(context.Background())
	fmt.Printf("reply <%s> error <%v>\n", reply, err)
}

func TestLimits(t *testing.T) {
	for script, tt := range map[string]struct {
		patience time.Duration
		cause    string
	}{
		"exec sleep 3600": {10 * time.Millisecond, "did not answer within 10ms"},
		"exec yes":        {Patience, "more than 1 MiB"},
		// This one outlives its closed output.
		"yes; exec sleep 3600": {Patience, "more than 1 MiB"},
	} {
		for _, attended := range []bool{false, true} {
			p := shell(script)
			p.Attended = attended
			if _, err := p.run(t.Context(), tt.patience); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), tt.cause) {
				t.Errorf("%s: got %v", script, err)
			}
		}
	}
}

// onTerminal runs a line in a shell with job control. There $0 is a client of the plugin.
func onTerminal(t *testing.T, line, plugin string) *testterm.Silent {
	terminal := testterm.NewSilent(t, 200, 24)
	cmd := exec.Command("sh", "-c", "set -m; "+line+`; echo "status $?."`, os.Args[0])
	cmd.Env = append(os.Environ(), scriptVariable+"="+plugin)
	terminal.Start(cmd)
	return terminal
}

func TestAPluginAsksInTheForeground(t *testing.T) {
	terminal := onTerminal(t, `"$0"`, `echo "$KUBERNETES_EXEC_INFO" >/dev/tty; read -r code; printf %s "$code"`)
	terminal.Await(`"interactive":true`)
	terminal.Type("123\r")
	terminal.Await("reply <123> error <<nil>>")
}

func TestEchoComesBackAfterAPluginDies(t *testing.T) {
	terminal := onTerminal(t, `"$0"; stty -a`, `stty -echo; kill -KILL $$`)
	terminal.Await("status 0.")
	if got := terminal.Output(); !strings.Contains(got, " echo ") {
		t.Errorf("echo is off:\n%s", got)
	}
}

func TestTheTerminalNeverStopsABackgroundJob(t *testing.T) {
	for plugin, want := range map[string]string{
		`printf ok`:                         "reply <ok>",
		`exit 3`:                            "exit status 3",
		`read -r code || printf unasked`:    "reply <unasked>",
		`cat /dev/tty || printf unasked`:    "reply <unasked>",
		`stty -echo || printf unset`:        "reply <unset>",
		`printf %s "$KUBERNETES_EXEC_INFO"`: `"interactive":false`,
	} {
		// With job control, wait returns for a job that is stopped, too.
		terminal := onTerminal(t, `"$0" & wait $!`, plugin)
		got := testterm.Await(t, "the job's status", terminal.Output, func(seen string) bool { return strings.HasSuffix(seen, ".\r\n") })
		if !strings.Contains(got, want) || !strings.Contains(got, "status 0.") {
			t.Errorf("%s: got %s", plugin, got)
		}
	}
}

// This is what timeout(1) does when the time is up.
func TestEndingABackgroundJobEndsItsPlugin(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	terminal := onTerminal(t, `"$0" & read -r key; kill -TERM -$!; wait $!`, `sleep 120 >"`+path+`" & wait`)
	// Opening waits for the plugin's child to start, and reading for it to end.
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	terminal.Type("\r")
	terminal.Await(ErrStopped.Error())
	if _, err := io.ReadAll(pipe); err != nil {
		t.Error(err)
	}
}
