package shell

import (
	"cmp"
	"os"
	"runtime"
	"strings"

	"kcm/internal/host/process"
	"kcm/internal/kubeconfig"
)

// commandPrompt is cmd.exe, for which kcm can only write a batch file of variables. That has no
// safe form for a quote or a line break, so a value with one, which no path has, unsets its variable.
var commandPrompt = &Shell{
	Name: "cmd", set: `set "%s=%s"`, unset: `set "%s="`,
	quote: func(value string) string {
		if strings.ContainsAny(value, "\"\r\n") {
			return ""
		}
		return strings.ReplaceAll(value, "%", "%%")
	},
}

// ForVariables returns the shell whose [Shell.Assign] to use: the one named, else on
// Windows the one that runs kcm, else bash.
func ForVariables(name string) (*Shell, error) {
	if name == "" && runtime.GOOS == "windows" {
		name = dialectOnWindows(callingProgram(), os.Getenv("SHELL"))
	}
	if name == commandPrompt.Name {
		return commandPrompt, nil
	}
	return Named(cmp.Or(name, "bash"))
}

func dialectOnWindows(caller, shellVariable string) string {
	switch {
	case caller == "cmd", caller == "fish", caller == "pwsh", caller == "powershell":
		return caller
	case caller == "bash", caller == "zsh", caller == "sh", caller == "dash", shellVariable != "":
		return "bash"
	}
	return "powershell"
}

// UsersProgram returns the shell to start for the user. Windows' own shells set no
// variable that names them, so there it is the one that runs kcm.
func UsersProgram() string {
	if runtime.GOOS == "windows" {
		if caller := callingProgram(); caller == "cmd" || caller == "pwsh" || caller == "powershell" {
			return caller
		}
	}
	return cmp.Or(os.Getenv("SHELL"), os.Getenv("COMSPEC"), "/bin/sh")
}

// callingProgram returns the name of the program that runs kcm, or "". It looks past
// kubectl, and past a package manager's launcher, which has the name of what it launches.
func callingProgram() string {
	const launchers = 3
	info := process.Info{Parent: os.Getppid()}
	for range launchers + 1 {
		info, _ = process.Describe(info.Parent)
		if name := kubeconfig.Program(info.Name); name != "kcm" && name != "kubectl" {
			return name
		}
	}
	return ""
}
