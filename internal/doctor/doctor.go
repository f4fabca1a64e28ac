// Package doctor finds what is wrong with kubeconfig files, and repairs what is
// safe to repair. Only [Online] uses the network or runs a program. No finding
// holds a secret.
package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/kubeconfig"
	"kcm/internal/text/hint"
	"kcm/merge"
)

// A Severity says how much a finding matters.
type Severity string

const (
	// Error means that kubectl fails, for the whole file or for some context.
	Error Severity = "error"
	// Warning means that kubectl works, perhaps not as meant or not for long.
	Warning Severity = "warning"
)

// A Check is a kind of finding. Scripts rely on these names.
type Check string

// The checks.
const (
	Unreadable  Check = "unreadable"
	Duplicate   Check = "duplicate"
	Unquoted    Check = "unquoted"
	Ignored     Check = "ignored"
	Shadowed    Check = "shadowed"
	Dangling    Check = "dangling"
	Orphaned    Check = "orphaned"
	Invalid     Check = "invalid"
	MissingFile Check = "missing-file"
	MissingExec Check = "missing-exec"
	Retired     Check = "retired"
	Certificate Check = "certificate"
	Permissions Check = "permissions"
	Lock        Check = "lock"
	Kuberc      Check = "kuberc"
	Stale       Check = "stale"
	Lost        Check = "lost"
)

// A Finding is one fault, and what to do about it.
type Finding struct {
	Severity Severity `json:"severity"`
	Check    Check    `json:"check"`
	File     string   `json:"file"`
	Line     int      `json:"line,omitempty"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
	// Fixable says that [Fix] repairs it.
	Fixable bool `json:"fixable"`
}

// A Report is the result of an examination.
type Report struct {
	// Findings has the errors first, each group in the order of files and lines.
	Findings []Finding
	// Config is what kubectl sees, or nil if it refuses one of the files.
	Config *api.Config
	// Leftovers are the entries among the findings that [Fix] can remove.
	Leftovers Leftovers
}

// Examine checks the files at absolute paths, given in the order of KUBECONFIG.
// self is the command by which synced entries run kcm. If contexts are named, it
// checks no entries but those and what they use.
func Examine(paths []string, self string, contexts ...string) Report {
	return examine(read(paths), self, contexts)
}

// A file is one kubeconfig under examination.
type file struct {
	merge.File
	err    error       // why it could not be read
	config *api.Config // with absolute paths; nil if kubectl refuses the file
	lines  kubeconfig.Lines
}

func read(paths []string) []*file {
	files := make([]*file, len(paths))
	for i, path := range paths {
		f := &file{File: merge.File{Path: path}}
		if f.Data, f.err = kubeconfig.Read(path); errors.Is(f.err, fs.ErrNotExist) {
			f.Missing, f.err = true, nil
		}
		files[i] = f
	}
	return files
}

type exam struct {
	files     []*file
	findings  []Finding
	leftovers Leftovers
}

// A place is where a finding points, and how much a fault there matters.
type place struct {
	path     string
	line     int
	severity Severity
}

func (p place) warning() place {
	p.severity = Warning
	return p
}

func (e *exam) add(at place, check Check, remedy, format string, args ...any) *Finding {
	e.findings = append(e.findings, Finding{Severity: at.severity, Check: check, File: at.path, Line: at.line,
		Message: fmt.Sprintf(format, args...), Remedy: remedy})
	return &e.findings[len(e.findings)-1]
}

func examine(files []*file, self string, contexts []string) Report {
	e := &exam{files: files}
	for _, f := range files {
		e.checkText(f)
		e.checkMode(f)
		e.checkLocks(f.Path)
	}
	e.checkPresence()
	e.checkLosses()
	v := e.merge()
	if len(contexts) > 0 {
		v.narrow(contexts)
	}
	e.checkReferences(v)
	for _, c := range sorted(v.clusters) {
		e.checkCluster(c)
	}
	for _, u := range sorted(v.users) {
		e.checkUser(u)
	}
	commands := execCommands(v)
	e.checkCommands(commands)
	e.checkLogins(v)
	e.checkKuberc(commands, self)

	order := func(f Finding) int {
		if i := slices.IndexFunc(files, func(other *file) bool { return other.Path == f.File }); i >= 0 {
			return i
		}
		return len(files)
	}
	slices.SortStableFunc(e.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), order(a)-order(b), a.Line-b.Line)
	})
	return Report{e.findings, v.config(), e.leftovers}
}

// checkText finds why kubectl refuses a file, and what it passes over.
func (e *exam) checkText(f *file) {
	if f.err != nil {
		e.add(place{f.Path, 0, Error}, Unreadable, cmp.Or(hint.Of(f.err), "check the path and its permissions"), "%v", f.err)
		return
	}
	var err error
	if f.config, err = merge.Load(f.File); err == nil {
		f.lines = kubeconfig.FindLines(f.Data)
	}
	if kubeconfig.Faultless(f.Data) {
		return
	}
	doc, problems := kubeconfig.Inspect(f.Data)
	if err != nil {
		if refusal, ok := errors.AsType[*kubeconfig.Unreadable](err); ok && len(problems) == 0 {
			problems = append(problems, refusal.Problem)
		}
		e.reportProblems(f, problems)
	}
	if doc == nil {
		return
	}
	if line, cause := kubeconfig.Ignored(doc); line > 0 {
		doc, _ := kubeconfig.Inspect(repaired(f.File))
		left, _ := kubeconfig.Ignored(doc)
		e.add(place{f.Path, line, Warning}, Ignored, "move the ignored entries into the lists that kubectl reads, or into a file of their own",
			"%s", cause).Fixable = left == 0
	}
}

func (e *exam) reportProblems(f *file, problems []kubeconfig.Problem) {
	_, err := kubeconfig.Load(f.Path, repaired(f.File))
	for _, p := range problems {
		check, remedy := Unreadable, p.Remedy
		switch {
		case p.Duplicate:
			check = Duplicate
		case p.Quote != nil:
			check = Unquoted
		default:
			remedy += `; "kcm undo" brings back the last version that kcm saw`
		}
		e.add(place{f.Path, p.Line, Error}, check, remedy, "%s", p.Cause).Fixable = err == nil
	}
}

// repaired returns a file as a repair would leave it, so that no finding promises
// a fix that does not come.
func repaired(f merge.File) []byte {
	p := merge.NewPlan([]merge.File{f})
	p.Repair()
	if writes, err := p.Writes(); err == nil && len(writes) > 0 {
		return writes[0].New
	}
	return f.Data
}
