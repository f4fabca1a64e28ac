package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// An enterFunc makes cmd run script after the user's startup files. It may leave a file in dir.
type enterFunc func(cmd *exec.Cmd, script, dir string) error

// Enter makes cmd, if it is one of the shells, go back to a pin once it has read
// the user's startup files. It may leave a file in dir.
func Enter(cmd *exec.Cmd, pin, dir string) error {
	// On Windows the other shells spell paths in their own way, and keep their ".exe" here.
	s, unknown := Named(strings.NewReplacer("pwsh.exe", "pwsh", "powershell.exe", "powershell").Replace(filepath.Base(cmd.Path)))
	if unknown != nil {
		return nil
	}
	return s.enter(cmd, s.script("enter", "__PIN__", s.quote(pin), "__STARTUP__", s.quote(s.StartupFile())), dir)
}

func enterBash(cmd *exec.Cmd, script, dir string) error {
	file := filepath.Join(dir, "bashrc")
	cmd.Args = append(cmd.Args, "--rcfile", file)
	return os.WriteFile(file, []byte(script), 0o600)
}

func enterZsh(cmd *exec.Cmd, script, dir string) error {
	cmd.Env = append(cmd.Env, "__kcm_zdotdir="+os.Getenv("ZDOTDIR"), "ZDOTDIR="+dir)
	return os.WriteFile(filepath.Join(dir, ".zshenv"), []byte(script), 0o600)
}

func enterFish(cmd *exec.Cmd, script, _ string) error {
	cmd.Args = append(cmd.Args, "--init-command", script)
	return nil
}

func enterPowerShell(cmd *exec.Cmd, script, _ string) error {
	cmd.Args = append(cmd.Args, "-NoLogo", "-NoExit", "-Command", script)
	return nil
}
