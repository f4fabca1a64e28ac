package text

import (
	"runtime"
	"strings"
)

const onWindows = runtime.GOOS == "windows"

// Path returns a path as one word of a command for this system. On Windows, both
// cmd.exe and PowerShell read it.
func Path(path string) string {
	switch plain := strings.NewReplacer(`\`, "/", "~", "-").Replace(path); {
	case !onWindows:
		return Word(path)
	case Word(plain) == plain && !strings.ContainsAny(path, ",="):
		return path
	}
	return `"` + path + `"`
}

// DeleteCommand returns this system's command that deletes a file.
func DeleteCommand(path string) string {
	if onWindows {
		return "del " + Path(path)
	}
	return "rm -f " + Path(path)
}

// WritableCommand returns this system's command that lets a file's owner write it.
func WritableCommand(path string) string {
	if onWindows {
		return "attrib -r " + Path(path)
	}
	return "chmod u+w " + Path(path)
}

// WithPathVariable returns a command line that runs command with a variable set to a
// path. On Windows it is for PowerShell.
func WithPathVariable(name, path, command string) string {
	if onWindows {
		return "$env:" + name + " = '" + strings.ReplaceAll(path, "'", "''") + "'; " + command
	}
	return name + "=" + Word(path) + " " + command
}
