package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
	"kcm/internal/kubeconfig"
	"kcm/internal/text"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

// ruleFiles are the settings files that have protected something for this user. Their
// rules also hold where KCM_CONFIG and XDG_CONFIG_HOME are not set, as under cron.
type ruleFiles struct {
	// Layers has each list of files as a terminal had it.
	Layers [][]string `json:"layers"`
}

var ruleFilesFormat = stored.Format[ruleFiles]{Version: 1}

// ruleFilesPath ignores XDG_STATE_HOME, which cron lacks too.
func ruleFilesPath() string {
	return filepath.Join(xdg.Home(), ".local", "state", "kcm", "rule-files.json")
}

func loadRuleFiles() ruleFiles {
	known, _ := ruleFilesFormat.Read(ruleFilesPath()) // without it, the environment's own files still count
	return known
}

func (r ruleFiles) has(path string) bool { return slices.Contains(slices.Concat(r.Layers...), path) }

// others returns the lists that have a file which is not among paths, without their deleted files.
func (r ruleFiles) others(paths []string) [][]string {
	var lists [][]string
	for _, list := range r.Layers {
		list = slices.DeleteFunc(slices.Clone(list), func(path string) bool {
			_, err := os.Lstat(path)
			return errors.Is(err, fs.ErrNotExist)
		})
		if slices.ContainsFunc(list, func(path string) bool { return !slices.Contains(paths, path) }) {
			lists = append(lists, list)
		}
	}
	return lists
}

// AbsolutePaths returns [Paths] in a form that any process can read.
func AbsolutePaths() []string { return kubeconfig.Files(Paths()...) }

// Inputs returns every file that [LoadFiles] depends on.
func Inputs(paths []string) []string {
	all := slices.Concat(paths, slices.Concat(loadRuleFiles().Layers...))
	return append(slices.Compact(slices.Sorted(slices.Values(all))), ruleFilesPath())
}

// KeepRules makes the rules of this environment's files hold in every other.
func KeepRules() error {
	known, paths := loadRuleFiles(), AbsolutePaths()
	if slices.ContainsFunc(known.Layers, func(list []string) bool { return slices.Equal(list, paths) }) {
		return nil
	}
	if own, err := loadLayers(paths); err != nil || !own.Protected.Any() {
		return err
	}
	known.Layers = append(known.others(paths), paths)
	return ruleFilesFormat.Save(ruleFilesPath(), known)
}

// ForgetFile is the reverse of [KeepRules] for one file. It reports whether that was known.
func ForgetFile(path string) (bool, error) {
	known, path := loadRuleFiles(), kubeconfig.Files(path)[0]
	if !known.has(path) {
		return false, nil
	}
	for i, list := range known.Layers {
		known.Layers[i] = slices.DeleteFunc(list, func(other string) bool { return other == path })
	}
	known.Layers = known.others(nil)
	return true, ruleFilesFormat.Save(ruleFilesPath(), known)
}

// addKeptRules adds the protection of the files that [KeepRules] has noted.
func (s *Settings) addKeptRules(paths []string) error {
	known := loadRuleFiles()
	for _, path := range slices.Concat(known.Layers...) {
		// A failed download leaves an empty file. The user's own may be emptied on purpose.
		if info, err := os.Stat(path); err == nil && info.Size() == 0 && !isUsualFile(path) {
			return hint.With(fmt.Errorf("%s is empty, and kcm has had rules from it", path),
				`bring its content back, or run "kcm protect --forget %s"`, text.Word(path))
		}
	}
	for _, list := range known.others(kubeconfig.Files(paths...)) {
		other, err := loadLayers(list)
		if err != nil {
			return hint.With(err, `%s; if its rules are no longer wanted, run "kcm protect --forget FILE"`, hint.Of(err))
		}
		p, o := &s.Protected, other.Protected
		p.elsewhere, p.RequirePerson = append(p.elsewhere, o), p.RequirePerson || o.RequirePerson
		p.TimeLimit, p.ReadRole = cmp.Or(p.TimeLimit, o.TimeLimit), cmp.Or(p.ReadRole, o.ReadRole)
	}
	return nil
}

func isUsualFile(path string) bool {
	return filepath.Base(path) == "config.yaml" && filepath.Base(filepath.Dir(path)) == "kcm"
}

// MayHoldRule reports whether settings that cannot be loaded might protect something.
// If not, a slip in them need not stop every kubectl.
func MayHoldRule() bool {
	paths, known := AbsolutePaths(), loadRuleFiles()
	if len(known.others(paths)) > 0 {
		return true
	}
	for i, path := range paths {
		data, err := kubeconfig.Read(path)
		if errors.Is(err, fs.ErrNotExist) && i == len(paths)-1 && checkPath(path) == nil {
			continue
		}
		if err != nil || len(data) == 0 && known.has(path) && !isUsualFile(path) {
			return true
		}
		for line := range strings.Lines(strings.ToLower(string(decode.Text(data)))) {
			code, _, _ := strings.Cut(line, "#")
			// A slip can be in any one of the words of a rule.
			for _, word := range []string{"protected", "access", "approve", "read-only", "locked"} {
				if strings.Contains(code, word) {
					return true
				}
			}
		}
	}
	return false
}

// RequiresPerson reports whether any settings file that can be read has requirePerson.
// It works when [Load] does not, since forgetting a file may be the remedy for that.
func RequiresPerson() bool {
	return slices.ContainsFunc(Inputs(AbsolutePaths()), func(path string) bool {
		s, err := loadLayers([]string{path})
		return err == nil && s.Protected.RequirePerson
	})
}
