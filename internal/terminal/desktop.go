package terminal

import (
	"os"
	"strings"

	"golang.org/x/term"

	"kcm/internal/host/process"
)

// readByDesktopProgram reports whether a shell runs only so that an editor or another
// desktop program can read its variables. That shell ends at once, and the program stays.
func readByDesktopProgram(shell int) bool {
	switch {
	case term.IsTerminal(int(os.Stderr.Fd())):
		return false
	case os.Getenv("VSCODE_RESOLVING_ENVIRONMENT") != "" || os.Getenv("INTELLIJ_ENVIRONMENT_READER") != "":
		return true
	// Lens and Freelens set this. So does VS Code for its extensions, whose agents need pins of their own.
	case os.Getenv("ELECTRON_RUN_AS_NODE") != "":
		return os.Getenv("VSCODE_PID") == ""
	}
	info, _ := process.Describe(shell)
	parent, _ := process.Describe(info.Parent)
	return strings.EqualFold(strings.TrimSuffix(parent.Name, ".exe"), "headlamp")
}
