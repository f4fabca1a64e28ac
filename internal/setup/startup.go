package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kcm/internal/doctor"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// The lines around those that setup adds. Every later kcm must find them.
const (
	firstLine = "# >>> kcm setup >>>"
	lastLine  = "# <<< kcm setup <<<"
)

// A dialect holds the lines for one shell. In load, %[1]s is the program and %[2]s the prompt's lines.
// A file may be read twice, or on a machine without kcm.
type dialect struct{ load, prompt string }

var dialects = map[string]dialect{
	// ~/.profile is also read by sh, and by a desktop's session, which must not get a pin.
	"bash": {`if [ -n "${BASH-}" ] && [ -n "${PS1-}${KCM_PIN-}" ] &&
  command -v %[1]s >/dev/null; then
  eval "$(%[1]s init bash --pin)"
%[2]sfi
`, `  [[ ${PS1-} == *KCM_PROMPT* ]] || PS1='${KCM_PROMPT:+$KCM_PROMPT }'${PS1-}
`},
	"zsh": {`if command -v %[1]s >/dev/null; then
  eval "$(%[1]s init zsh --pin)"
%[2]sfi
`, `  setopt prompt_subst
  [[ $PROMPT == *KCM_PROMPT* ]] || PROMPT='${KCM_PROMPT:+$KCM_PROMPT }'$PROMPT
`},
	"fish": {`if command -q %[1]s
    %[1]s init fish --pin | source
%[2]send
`, `    functions -q fish_right_prompt; or function fish_right_prompt
        kcm_prompt
    end
`},
	"powershell": {`if (Get-Command %[1]s -ErrorAction Ignore) {
%[2]s    & %[1]s init powershell --pin | Out-String | Invoke-Expression
}
`, `    if ("$function:prompt" -notmatch 'kcm') {
        $kcmOwnPrompt = $function:prompt
        function prompt { "$(if ($KCM_PROMPT) { "$KCM_PROMPT " })$(& $kcmOwnPrompt)" }
    }
`},
}

// A Startup is what a shell's startup files need.
type Startup struct {
	Shell *shell.Shell
	// Files are those that lack the init line. There are none if the shell loads kcm already.
	Files []string
	// PromptOwner names what draws the prompt, if that would undo a change to it or shows the context already.
	PromptOwner string
}

// UsersShell returns the shell that called kcm from a terminal, or else the login shell.
func UsersShell(caller *shell.Caller) (*shell.Shell, error) {
	if caller != nil && caller.Interactive {
		return caller.Shell, nil
	}
	name := kubeconfig.Program(os.Getenv("SHELL"))
	if os.Getenv("SHELL") == "" { // as on Windows, and in a container
		parent, _ := process.Describe(os.Getppid())
		name = kubeconfig.Program(strings.TrimPrefix(parent.Name, "-"))
	}
	s, err := shell.Named(name)
	if err != nil {
		err = fmt.Errorf("your shell is %q, and kcm has a script only for %s", name, strings.Join(shell.Names(), ", "))
		return nil, hint.With(err, "set SHELL to one of those, and run this again")
	}
	return s, nil
}

// ReadStartup looks at the files that a shell reads in a new terminal.
func ReadStartup(s *shell.Shell) Startup {
	startup, file := Startup{Shell: s}, s.StartupFile()
	read := []string{file}
	switch folder := filepath.Dir(file); s.Name {
	case "bash":
		file = bashrc()
		read = []string{file}
	case "zsh":
		read = append(read, filepath.Join(folder, ".zshenv"))
	case "fish":
		entries, _ := os.ReadDir(filepath.Join(folder, "conf.d")) // it need not exist
		for _, e := range entries {
			read = append(read, filepath.Join(folder, "conf.d", e.Name()))
		}
	case "powershell":
		read = append(read, filepath.Join(folder, "profile.ps1"))
	}
	if !doctor.LoadsInit(codeOf(read...)) {
		startup.Files = []string{file}
	}
	// A terminal on macOS, tmux and ssh start a login bash, which does not read ~/.bashrc by itself.
	if s.Name == "bash" {
		read = append(read, shell.BashLoginFile())
		if !doctor.LoginBashIsServed() && kubeconfig.Target(shell.BashLoginFile()) != kubeconfig.Target(file) {
			startup.Files = append(startup.Files, shell.BashLoginFile())
		}
	}
	owners := `starship|powerlevel\d+k|p10k|oh-my-posh|oh-my-bash|bash[_-]it\b|powerline|liquidprompt|spaceship|\btide\b|` +
		`prompt pure|kube[_-]ps1|fish_right_prompt|KCM_PROMPT|kcm_prompt`
	startup.PromptOwner = regexp.MustCompile(owners).FindString(codeOf(read...))
	if _, err := os.Stat(filepath.Join(filepath.Dir(file), "functions", "fish_right_prompt.fish")); err == nil {
		startup.PromptOwner = cmp.Or(startup.PromptOwner, "fish_right_prompt")
	}
	return startup
}

func bashrc() string { return filepath.Join(xdg.Home(), ".bashrc") }

// codeOf returns the text of some files, without the lines that are comments.
func codeOf(paths ...string) string {
	var code []byte
	for _, path := range paths {
		data, _ := kubeconfig.ReadReferenced(path) // Append reports a file that cannot be read
		code = append(append(code, decode.Text(data)...), '\n')
	}
	return regexp.MustCompile(`(?m)^[ \t]*#.*$`).ReplaceAllString(string(code), "")
}

// Lines returns what to add to each file. It names the program by its path, since a
// startup file often runs before PATH is complete.
func (s Startup) Lines(program string, withPrompt bool) string {
	d := dialects[s.Shell.Name]
	if !withPrompt {
		d.prompt = ""
	}
	word := s.Shell.Quote(program)
	rest, atHome := strings.CutPrefix(program, xdg.Home()+"/")
	if atHome && text.Word(rest) == rest && s.Shell.Name != "powershell" {
		word = "~/" + rest // the file may be shared with other machines
	}
	return firstLine + "\n# \"kcm eject\" deletes all between these two marks.\n" + fmt.Sprintf(d.load, word, d.prompt) + lastLine + "\n"
}

// Append adds lines to the end of a startup file, after a blank one. A link is followed.
// The lines end in LF even in a file with CRLF, since bash and zsh take a CR for part of a word.
func Append(path, lines string) error {
	old, err := readForChange(path)
	if err != nil {
		return err
	}
	if len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		old = append(old, '\n')
	}
	if len(old) > 0 {
		old = append(old, '\n')
	}
	return save(path, append(old, lines...))
}

func readForChange(path string) ([]byte, error) {
	data, err := kubeconfig.ReadReferenced(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return nil, fmt.Errorf("%s is read-only", path)
	} else if bytes.ContainsRune(data, 0) {
		return nil, fmt.Errorf("%s is not in UTF-8", path)
	}
	return data, nil
}

func save(path string, data []byte) error {
	if err := xdg.Save(kubeconfig.Target(path), data); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// addedLines matches what [Append] has added, also after an editor has changed the line ends.
// It crosses no other mark, so one that has lost its partner takes nothing with it.
func addedLines() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^\r?\n)?^` + firstLine + `\r?\n(([^#\n].*|#[^ \n].*|# [^<>\n].*|# ?)?\n)*?` + lastLine + `\r?(\n|\z)`)
}

// An Addition is the lines that setup has added to one file.
type Addition struct{ File, Lines string }

// Additions returns those in the startup files of every shell.
func Additions() []Addition {
	paths := append(shell.BashLoginFiles(), bashrc())
	for _, name := range shell.Names() {
		s, _ := shell.Named(name)
		paths = append(paths, s.StartupFile())
	}
	var all []Addition
	for _, path := range paths {
		data, _ := kubeconfig.ReadReferenced(path) // most people have few of these files
		lines := bytes.Join(addedLines().FindAll(data, -1), nil)
		isKnown := slices.ContainsFunc(all, func(a Addition) bool { return kubeconfig.Target(a.File) == kubeconfig.Target(path) })
		if len(lines) > 0 && !isKnown {
			all = append(all, Addition{path, strings.ReplaceAll(string(lines), "\r", "")})
		}
	}
	return all
}

// Remove takes the lines out of their file, and leaves every other byte.
func (a Addition) Remove() error {
	old, err := readForChange(a.File)
	if err == nil {
		err = save(a.File, addedLines().ReplaceAll(old, nil))
	}
	return hint.With(err, "take out the lines from %q to %q yourself", firstLine, lastLine)
}
