package shell

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/xdg"
)

// version is that of the request and the reply. A script ignores a field that it
// does not know, so a new field needs no new version.
const version = 2

// A Watch is a file, where its links lead, and its modification time, which is
// zero if it is missing.
type Watch struct {
	Path, Target string
	Time         time.Time
}

// Watching looks at files. Call it before reading them, so that no change can
// fall between the two.
func Watching(paths ...string) []Watch {
	watches := make([]Watch, len(paths))
	for i, path := range paths {
		watches[i] = Watch{Path: path, Target: path}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			watches[i].Target = target
		}
		if info, err := os.Stat(path); err == nil {
			watches[i].Time = info.ModTime()
		}
	}
	return watches
}

// A Reply is the state that a shell takes on.
type Reply struct {
	// Variables are the ones to change. A nil one is unset.
	Variables map[string]*string
	Prompt    string
	// The shell calls kcm again at Until, unless that is zero, and when one of
	// Watches has changed.
	Until   time.Time
	Watches []Watch
	// Process, unless it is 0, also makes the shell call again, by ending.
	Process int
	// Context and Files are kcm's notes for the next call. The shell ignores them.
	Context, Files string
}

// Send leaves the reply where the function will read it, as fields that each end
// with a zero byte.
func (c *Caller) Send(r Reply) error {
	err := c.send(r)
	if err != nil {
		_ = disk.Remove(c.reply) // a shell without one asks again at each prompt
	}
	return err
}

func (c *Caller) send(r Reply) error {
	if err := os.MkdirAll(filepath.Dir(c.reply), 0o700); err != nil {
		return err
	}
	for i, w := range r.Watches {
		if err := writeTwin(c.twin(i), w.Time); err != nil {
			return err
		}
	}
	fields := c.namedFields(r)
	if c.IsOutdated() {
		fields = c.versionOneFields(r)
	}
	return xdg.SaveQuickly(c.reply, []byte(strings.Join(fields, "\x00")+"\x00"))
}

// A shell can compare the times of two files without starting a process. So each
// watch has a twin: an empty file with the time that kcm saw.
func (c *Caller) twin(i int) string { return fmt.Sprintf("%s.%d", c.reply, i) }

func writeTwin(path string, modified time.Time) error {
	if modified.IsZero() {
		_ = disk.Remove(path) // at worst the hook runs too often
		return nil
	}
	if os.Chtimes(path, modified, modified) == nil {
		return nil
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return os.Chtimes(path, modified, modified)
}

func seconds(t time.Time) string { return strconv.FormatInt(max(t.Unix(), 0), 10) }

func (c *Caller) namedFields(r Reply) []string {
	fields := []string{
		"version=" + strconv.Itoa(version), "nonce=" + c.nonce,
		"prompt=" + r.Prompt, "now=" + seconds(time.Now()), "until=" + seconds(r.Until),
		"process=" + strconv.Itoa(r.Process), "files=" + r.Files, "context=" + strconv.Quote(r.Context),
	}
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		if value := r.Variables[name]; value != nil {
			fields = append(fields, "set="+name+"="+*value)
		} else {
			fields = append(fields, "unset="+name)
		}
	}
	for i, w := range r.Watches {
		fields = append(fields, "watch="+w.Path, "twin="+c.twin(i), "target="+w.Target)
	}
	return fields
}

// versionOneFields have no names, and an empty variable is unset.
func (c *Caller) versionOneFields(r Reply) []string {
	value := func(name string) string {
		changed, ok := r.Variables[name]
		if !ok {
			return os.Getenv(name)
		} else if changed == nil {
			return ""
		}
		return *changed
	}
	fields := []string{c.nonce, value("KUBECONFIG"), value("KCM_PIN"), r.Prompt, seconds(time.Now()), seconds(r.Until)}
	for i, w := range r.Watches {
		fields = append(fields, w.Path, c.twin(i))
	}
	return fields
}

// LastReply returns the notes in the reply to this shell's previous call.
func (c *Caller) LastReply() (r Reply, ok bool) { return readReply(c.reply) }

// readReply returns a reply's notes, and the variables that it sets.
func readReply(path string) (r Reply, ok bool) {
	data, _ := bounded.File(path) // there may be none
	r.Variables = map[string]*string{}
	for field := range strings.SplitSeq(string(data), "\x00") {
		if files, found := strings.CutPrefix(field, "files="); found {
			r.Files, ok = files, true
		}
		if pair, found := strings.CutPrefix(field, "set="); found {
			name, value, _ := strings.Cut(pair, "=")
			r.Variables[name] = &value
		}
		if quoted, found := strings.CutPrefix(field, "context="); found {
			r.Context, _ = strconv.Unquote(quoted)
		}
	}
	return r, ok
}

// Tidy deletes the replies to shells that have ended. A shell whose reply is
// deleted by mistake only asks again.
func Tidy() {
	entries, _ := os.ReadDir(replyDir())
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		if pid, err := strconv.Atoi(prefix); err != nil || process.Alive(pid) {
			continue
		}
		// A shell on another machine or in a container may be about to read it.
		reply, _, _ := strings.Cut(entry.Name(), ".")
		if info, err := os.Stat(filepath.Join(replyDir(), reply)); err != nil || time.Since(info.ModTime()) > time.Hour {
			_ = disk.Remove(filepath.Join(replyDir(), entry.Name()))
		}
	}
}
