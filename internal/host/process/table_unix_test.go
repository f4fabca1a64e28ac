//go:build unix

package process

import (
	"encoding/binary"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

func TestAProcessNamesItsTerminal(t *testing.T) {
	control, tty, err := pty.Open()
	if err != nil {
		t.Skip("this machine gives no pseudo-terminal:", err)
	}
	defer control.Close()
	defer tty.Close()
	cmd, _ := child(t, func(cmd *exec.Cmd) {
		cmd.Stderr, cmd.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	})
	if info, _ := Describe(cmd.Process.Pid); info.Terminal != tty.Name() {
		t.Errorf("got %q, want %q", info.Terminal, tty.Name())
	}
}

func TestTheAnswerOfMacOSIsSplitIntoArgumentsAndVariables(t *testing.T) {
	answer := append(binary.NativeEndian.AppendUint32(nil, 3), "/bin/sh\x00\x00\x00\x00sh\x00\x00A=arg\x00B=a b\x00\x00\x00"...)
	args, variables := parseProcargs(answer)
	if !slices.Equal(args, []string{"sh", "", "A=arg"}) || !slices.Equal(variables, []string{"B=a b"}) {
		t.Errorf("got %q and %q", args, variables)
	}
	for size := range answer {
		if args, _ := parseProcargs(answer[:size]); len(args) > 3 {
			t.Errorf("the first %d bytes gave %q", size, args)
		}
	}
}
