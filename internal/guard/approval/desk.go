package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/stored"
	"kcm/internal/host/xdg"
)

// The folder has a file ID.question for each open question, ID.answer once it is
// answered, and desk-N, which a "kcm approve" keeps locked.
func dir() string { return filepath.Join(xdg.State(), "questions") }

// A Posted question waits for a desk.
type Posted struct {
	Question
	// Gate is the process that waits for the answer.
	Gate process.ID `json:"gate"`

	path string
}

var format = stored.Format[Posted]{Version: 1}

func (p Posted) answerPath() string { return strings.TrimSuffix(p.path, ".question") + ".answer" }

func isDeskOpen() bool {
	files, _ := os.ReadDir(dir()) // there may be none
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return strings.HasPrefix(file.Name(), "desk-") && process.Held(filepath.Join(dir(), file.Name()))
	})
}

func askAtDesk(ctx context.Context, q Question, by Asker) (Answer, error) {
	if !isDeskOpen() {
		return No, ErrNobody
	}
	posted := Posted{q, process.Self(), filepath.Join(dir(), fmt.Sprintf("%d-%s.question", time.Now().UnixNano(), rand.Text()[:8]))}
	if err := format.SaveUnflushed(posted.path, posted); err != nil {
		return No, fmt.Errorf("cannot pass on the question: %w", err)
	}
	defer posted.withdraw()
	for {
		err, open := by.pause(ctx), isDeskOpen()
		if err != nil {
			return No, err
		}
		if answer, _ := bounded.File(posted.answerPath()); len(answer) > 0 {
			return cmp.Or(map[string]Answer{"y": Yes, "a": All}[string(answer)], No), nil
		} else if !open {
			return No, ErrNobody
		}
	}
}

func (p Posted) withdraw() {
	_ = disk.Remove(p.path) // a desk passes over the question of a gate that has ended
	_ = disk.Remove(p.answerPath())
}

// IsOpen reports whether the question still waits for its first answer.
func (p Posted) IsOpen() bool {
	_, asked := os.Stat(p.path)
	_, answered := os.Stat(p.answerPath())
	return asked == nil && answered != nil && !p.Gate.Gone()
}

// Answer gives the answer, and reports whether it came first and in time.
func (p Posted) Answer(answer Answer) (bool, error) {
	if !p.IsOpen() {
		return false, nil
	}
	f, err := os.OpenFile(p.answerPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = f.WriteString(string(answer)[:1])
	return err == nil, errors.Join(err, f.Close())
}

// OpenDesk makes this process one that questions are put to, until it calls closeDesk.
func OpenDesk(ctx context.Context) (closeDesk func(), err error) {
	if err := os.MkdirAll(dir(), 0o700); err != nil {
		return nil, err
	}
	files, _ := os.ReadDir(dir())
	for _, file := range files {
		path := filepath.Join(dir(), file.Name())
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Hour && !process.Held(path) {
			_ = disk.Remove(path) // a killed process has left it
		}
	}
	path := filepath.Join(dir(), "desk-"+rand.Text())
	release, err := process.Hold(ctx, path, time.Second)
	if err != nil {
		return nil, err
	}
	return func() {
		release()
		_ = disk.Remove(path) // unlocked, it means nothing
	}, nil
}

// Waiting returns the open questions, the oldest first.
func Waiting() []Posted {
	var all []Posted
	files, _ := os.ReadDir(dir()) // there may be none
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".question" {
			continue
		}
		p, err := format.Read(filepath.Join(dir(), file.Name()))
		if p.path = filepath.Join(dir(), file.Name()); err == nil && p.IsOpen() {
			all = append(all, p)
		}
	}
	return all
}
