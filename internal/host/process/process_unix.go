//go:build unix

package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// relayed are the signals that a wrapper passes on to its program.
var relayed = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// Alive reports whether a process of this ID exists.
func Alive(pid int) bool { return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// Detach keeps cmd away from the terminal, and lets it outlive that.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// Isolate keeps cmd, which must have a context, off the terminal, and makes its
// Cancel stop its children too.
func Isolate(cmd *exec.Cmd) {
	Detach(cmd)
	cmd.Cancel = func() error {
		if syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) != nil {
			return cmd.Process.Kill()
		}
		return nil
	}
}

// terminate asks a program to end.
const terminate = syscall.SIGTERM

// Group makes a [Relay] signal cmd's children along with it. That takes cmd off the terminal.
func Group(cmd *exec.Cmd) { Detach(cmd) }

func hasOwnGroup(cmd *exec.Cmd) bool { return cmd.SysProcAttr != nil && cmd.SysProcAttr.Setsid }

// send ignores errors, because the program may just have ended.
func send(cmd *exec.Cmd, sig os.Signal) {
	if number, ok := sig.(syscall.Signal); ok && hasOwnGroup(cmd) {
		_ = syscall.Kill(-cmd.Process.Pid, number)
	} else {
		_ = cmd.Process.Signal(sig)
	}
}

// sentToAll reports whether a signal comes from a key that the terminal has
// already sent to this process's children. Terraform, for one, takes a second
// interrupt as an order to stop without saving.
func sentToAll(sig os.Signal) bool {
	return (sig == syscall.SIGINT || sig == syscall.SIGQUIT) && inForeground()
}

// inForeground reports whether this process has a terminal, and its keyboard.
func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	foreground, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// exitCode is the status that a shell would report.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
