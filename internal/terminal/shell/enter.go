package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// An enterFunc makes cmd run script after the user's startup files. It may leave a file in dir.
type enterFunc func(cmd *exec.Cmd, script, dir string) error

// Enter makes cmd, if it is one of the shells, go back to a pin once it has read
// the user's startup files. It may leave a file in dir.
func Enter(cmd *exec.Cmd, pin, dir string) error {
	s, unknown := Named(filepath.Base(cmd.Path))
	if unknown != nil || runtime.GOOS == "windows" {
		return nil
	}
	return s.enter(cmd, s.script("enter", "__PIN__", s.quote(pin)), dir)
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
