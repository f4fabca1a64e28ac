package journal

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"kcm/internal/guard/change"
)

// A Writer records one command. Its methods are safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	command Command
	number  int
	size    int
	// weight is that of the command's summary.
	weight int
	// refused has the refusals that are recorded, since a program that polls repeats them for ever.
	refused map[string]bool

	// The command's line in the index has room bytes, from offset. room is 0 until it is there.
	offset int64
	room   int
}

// NewWriter starts the record of a command, which has the given command line. It writes nothing yet.
func NewWriter(c Command, args []string) *Writer {
	c.ID, c.Time, c.Args = strings.ToLower(rand.Text()[:7]), time.Now(), PlainWords(args)
	return &Writer{command: c, refused: map[string]bool{}}
}

// PlainWords returns the arguments that say what a command does, without any that could be
// a value: those of flags, of the form KEY=VALUE, or for another program.
func PlainWords(args []string) string {
	plain := regexp.MustCompile(`^\w[\w./-]{0,62}$`)
	var words []string
	for i, arg := range args {
		if arg == "--" || len(words) == 6 {
			break
		} else if strings.HasPrefix(strings.ToLower(arg), "secret") {
			return verbAlone(strings.Join(words, " "))
		}
		if i > 0 && plain.MatchString(arg) && (!strings.HasPrefix(args[i-1], "-") || strings.Contains(args[i-1], "=")) {
			words = append(words, arg)
		}
	}
	return strings.Join(words, " ")
}

// Begin records a request with its verdict, before it is sent. reason is that of its unlock.
func (w *Writer) Begin(r *Request, reason string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if reason != "" {
		w.command.Reason = reason
	}
	if !r.Verdict.Passed() {
		if w.refused[r.String()] {
			return nil
		}
		w.refused[r.String()] = true
		w.command.Refused++
	}
	w.number++
	r.Number, r.Time = w.number, time.Now()
	return w.save(*r)
}

// End records how a request from [Writer.Begin] went.
func (w *Writer) End(r Request) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !r.Done():
		w.command.Failed++
	case r.Verb == "connect":
		w.command.Connected++
	default:
		w.command.Changed++
	}
	return w.save(r)
}

// summarise describes a request, and says how well that stands for its whole command.
func summarise(r Request) (summary string, weight int) {
	switch release := change.ReleaseOf(r.Ref); {
	case !r.Done():
		return r.String(), 1
	case release != nil:
		return release.String(), 4
	case r.Verb == "delete":
		return r.String(), 3
	}
	return r.String(), 2
}

// verbAlone returns what is left of the arguments of a command that touches a Secret.
func verbAlone(args string) string {
	verb, _, _ := strings.Cut(args, " ")
	if slices.Contains(strings.Fields("apply create delete edit patch replace install upgrade rollback uninstall revert"), verb) {
		return verb
	}
	return ""
}

func (w *Writer) save(r Request) error {
	if summary, weight := summarise(r); weight > w.weight {
		w.command.Summary, w.weight = summary, weight
	}
	r.Objects = slices.Clone(r.Objects)
	for i, o := range r.Objects {
		if change.HoldsSecrets(r.Ref, o.Before) || change.HoldsSecrets(r.Ref, o.After) {
			w.command.Args = verbAlone(w.command.Args)
		}
		unkept := [][]string{{"metadata", "managedFields"}, {"status"}}
		if r.Subresource == "status" {
			unkept = unkept[:1]
		}
		r.Objects[i].Before, r.Objects[i].After = change.Hide(r.Ref, o.Before.Without(unkept...), o.After.Without(unkept...))
	}
	if change.HoldsSecrets(r.Ref, nil) {
		w.command.Args = verbAlone(w.command.Args)
	}
	data, err := json.Marshal(line{version, r})
	if err == nil && (len(data) > maxLine || w.size+len(data) > maxCommand) {
		r.Objects = nil
		data, err = json.Marshal(line{version, r})
	}
	if err != nil {
		return err
	}
	w.size += len(data)
	grown.Add(int64(len(data)))
	_, err = add(commandPath(w.command.ID), data)
	return cmp.Or(err, w.saveIndex())
}

func (w *Writer) saveIndex() error {
	path := filepath.Join(dir(), w.command.Time.UTC().Format(time.DateOnly)+".log")
	if w.room > 0 {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		// After a purge the place is gone, or another command's.
		if there := make([]byte, w.room); err == nil {
			_, _ = f.ReadAt(there, w.offset)
			if c, _ := decode(string(there)); c.ID == w.command.ID {
				_, err = f.WriteAt(w.command.fit(w.room), w.offset)
				return errors.Join(err, f.Close())
			}
			_ = f.Close()
		}
	}
	room := len(w.command.encode()) + spare
	end, err := add(path, w.command.fit(room))
	if err == nil {
		w.offset, w.room = end-int64(room), room
	}
	return err
}

// add appends a line, and returns where it ends. The line end comes first, so that a
// line that was cut short spoils no later one.
func add(path string, line []byte) (end int64, err error) {
	open := func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600) }
	f, err := open()
	if errors.Is(err, os.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		f, err = open()
	}
	if err != nil {
		return 0, err
	}
	if _, err = f.Write(append([]byte("\n"), line...)); err == nil {
		end, err = f.Seek(0, io.SeekCurrent)
	}
	return end, errors.Join(err, f.Close())
}
