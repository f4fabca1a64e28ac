package kubeconfig

import (
	"path"
	"strings"

	"kcm/internal/text/secret"
)

// Program returns the name of the program at a path from any system, for
// comparing: in lower case, and without the extension that Windows adds. kcm under
// its name as a kubectl plugin is "kcm".
func Program(command string) string {
	name := strings.ToLower(fileName(command))
	switch extension := path.Ext(name); extension {
	case ".exe", ".cmd", ".bat":
		name = strings.TrimSuffix(name, extension)
	}
	if name == "kubectl-kcm" {
		return "kcm"
	}
	return name
}

// IsKcm reports whether a command is kcm, going by its name.
func IsKcm(command string) bool { return Program(command) == "kcm" }

// ProgramPath returns an exec block's command for showing. People paste whole
// command lines there, so it leaves out any arguments, which may be secret.
func ProgramPath(command string) string {
	command, _, _ = strings.Cut(secret.Command(command), " -")
	// A folder may have spaces in its name, unless the first word names no folder.
	if first, _, _ := strings.Cut(command, " "); first == fileName(first) {
		return first
	}
	name := fileName(command)
	program, _, _ := strings.Cut(name, " ")
	return strings.TrimSuffix(command, name) + program
}

func fileName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }
