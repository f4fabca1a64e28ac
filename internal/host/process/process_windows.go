package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// relayed are the signals that a wrapper passes on to its program.
var relayed = []os.Signal{os.Interrupt}

// Alive reports whether a process of this ID exists.
func Alive(pid int) bool {
	handle, err := open(pid)
	if err != nil {
		return errors.Is(err, windows.ERROR_ACCESS_DENIED)
	}
	defer windows.CloseHandle(handle)
	event, _ := windows.WaitForSingleObject(handle, 0)
	return event != windows.WAIT_OBJECT_0
}

// Detach keeps cmd away from the console, and lets it outlive that. It gets a console
// without a window: with none at all, each of its children would open one.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// Isolate keeps cmd, which must have a context, off this console. Its Cancel stops
// it alone.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// terminate is the only signal that Windows can send.
const terminate = syscall.SIGKILL

// Group does nothing on Windows, where a [Relay] stops a program alone.
func Group(*exec.Cmd) {}

func hasOwnGroup(*exec.Cmd) bool { return false }

// send ignores errors, because the program may just have ended.
func send(cmd *exec.Cmd, sig os.Signal) { _ = cmd.Process.Signal(sig) }

// sentToAll is true, because a console interrupts every process on it.
func sentToAll(os.Signal) bool { return true }

// exitCode is the status that a shell would report.
func exitCode(state *os.ProcessState) int { return state.ExitCode() }
