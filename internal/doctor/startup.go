package doctor

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kcm/internal/guard/policy"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/terminal"
	"kcm/internal/terminal/shell"
	"kcm/internal/text"
	"kcm/internal/text/decode"
)

// The checks on what can lead a client past a pin.
const (
	Startup          Check = "startup-file"
	ProtectedCurrent Check = "protected-current"
)

// A startupFile is one that a shell reads by itself.
type startupFile struct {
	path string
	// scripts says that scripts read it too, as "bash -lc" does a profile. They have no prompt at which kcm could
	// undo a line that comes after "kcm init".
	scripts bool
}

func startupFiles() []startupFile {
	zsh, _ := shell.Named("zsh")
	fish, _ := shell.Named("fish")
	files := []startupFile{{path: bashrc()}}
	for _, path := range shell.BashLoginFiles() {
		files = append(files, startupFile{path: path, scripts: true})
	}
	return append(files,
		startupFile{path: os.Getenv("BASH_ENV"), scripts: true},
		startupFile{path: zsh.StartupFile()},
		startupFile{path: filepath.Join(filepath.Dir(zsh.StartupFile()), ".zprofile"), scripts: true},
		startupFile{path: filepath.Join(filepath.Dir(zsh.StartupFile()), ".zshenv"), scripts: true},
		startupFile{path: fish.StartupFile(), scripts: true},
	)
}

func bashrc() string { return filepath.Join(xdg.Home(), ".bashrc") }

// PastThePin finds what would take a client in a pinned terminal to the file's own context.
func PastThePin(t *terminal.Terminal) []Finding {
	e := &exam{findings: StartupFiles()}
	e.checkLoginBash()
	e.checkFileContext(t)
	return e.findings
}

// StartupFiles finds the lines that take a shell off its pin.
func StartupFiles() []Finding {
	e := &exam{}
	for _, f := range startupFiles() {
		e.checkStartupFile(f)
	}
	return e.findings
}

func (e *exam) checkStartupFile(f startupFile) {
	sets := regexp.MustCompile(`^\s*(export\s+|(typeset|declare|set)\s+(-\S+\s+)+)?(KUBECONFIG|KUBE_CONFIG_PATH)[= ]`)
	// A line that uses the old value, or is run only without one, keeps the pin.
	keeps := regexp.MustCompile(`\$\{?KUBE`)

	line, variable, loaded := 0, "", false
	for i, code := range readLines(f.path) {
		if m := sets.FindStringSubmatch(code); m != nil && !keeps.MatchString(code) {
			line, variable, loaded = i+1, m[4], loaded && !f.scripts
		}
		loaded = loaded || LoadsInit(code)
	}
	if line > 0 && !loaded {
		e.add(place{f.path, line, Warning}, Startup, `load "kcm init" after that line, in the same file`,
			`this line sets %s, which takes a shell that reads it off its pin, also under "kcm exec"`, variable)
	}
}

// mentions reports whether a line of a script holds words before any comment.
func mentions(code, words string) bool {
	code, _, _ = strings.Cut(code, "#")
	return strings.Contains(code, words)
}

// LoadsInit reports whether a script runs "kcm init", by any path.
func LoadsInit(code string) bool {
	return strings.Contains(code, "init") && regexp.MustCompile(`(?m)^[^#\n]*kcm(\.exe)?["']? +init\b`).MatchString(code)
}

// LoginBashIsServed reports whether a login bash reads ~/.bashrc, or has a "kcm init" of its own.
func LoginBashIsServed() bool {
	read := readLines(shell.BashLoginFile())
	if slices.ContainsFunc(read, func(code string) bool { return mentions(code, ".profile") }) {
		read = append(read, readLines(filepath.Join(xdg.Home(), ".profile"))...)
	}
	return slices.ContainsFunc(read, func(code string) bool { return LoadsInit(code) || mentions(code, "bashrc") })
}

// checkLoginBash finds a "kcm init" in ~/.bashrc that a login bash never comes to.
func (e *exam) checkLoginBash() {
	if line := slices.IndexFunc(readLines(bashrc()), LoadsInit); line >= 0 && !LoginBashIsServed() {
		e.add(place{bashrc(), line + 1, Warning}, Startup,
			`add this line to `+shell.BashLoginFile()+`: if [ -n "$BASH_VERSION" ]; then . ~/.bashrc; fi`,
			`a login bash, as in a terminal on macOS, in tmux or over ssh, does not read this "kcm init", and so has no pin`)
	}
}

func readLines(path string) []string {
	data, _ := kubeconfig.ReadReferenced(path) // most people have few of these files
	return strings.Split(string(decode.Text(data)), "\n")
}

func (e *exam) checkFileContext(t *terminal.Terminal) {
	// Other findings say what cannot be read.
	view, err := t.View()
	if err != nil {
		return
	}
	guard, err := t.Guard()
	if err != nil {
		return
	}
	current, found, _ := view.Find(view.Current())
	config, err := t.Config()
	if !found || err != nil || !guard.Protects(current.Context) {
		return
	}
	at := place{current.File, 0, Warning}
	switch guard.Access(guard.Situation(policy.Caller{Via: policy.RealFile}, current.Context), config.AuthInfos[current.User]) {
	case "":
		e.add(at, ProtectedCurrent, `run "kcm unset --global", and "kcm use `+text.Word(current.Name)+`" in the terminal that needs it`,
			"the file's own context, %q, is protected, and any tool that reads the file by its path reaches it", current.Name)
	case policy.Locked:
		e.add(at, ProtectedCurrent, `give such tools the path from "kcm env --stable"`,
			"the file's own context, %q, is guarded, so without a pin even reads are refused", current.Name)
	}
}
