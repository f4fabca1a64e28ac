package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/disk"
	"kcm/internal/settings"
)

// KeptFor returns for how long the settings keep a command.
func KeptFor(s settings.Journal) time.Duration { return min(*cmp.Or(s.Keep, new(MaxAge)), MaxAge) }

// days returns the index files by their day.
func days() (map[time.Time]string, error) {
	files, err := os.ReadDir(dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	all := map[time.Time]string{}
	for _, file := range files {
		if day, err := time.Parse(time.DateOnly+".log", file.Name()); err == nil {
			all[day] = filepath.Join(dir(), file.Name())
		}
	}
	return all, err
}

// List returns the commands that began since some time, the oldest first.
func List(since time.Time) ([]Command, error) {
	indexes, err := days()
	if err != nil {
		return nil, err
	}
	var all []Command
	for _, day := range slices.SortedFunc(maps.Keys(indexes), time.Time.Compare) {
		if day.AddDate(0, 0, 1).Before(since) {
			continue
		}
		data, err := bounded.File(indexes[day])
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		all = slices.Grow(all, bytes.Count(data, []byte("\n")))
		for line := range strings.SplitSeq(string(data), "\n") {
			if c, ok := decode(line); ok && !c.Time.Before(since) {
				all = append(all, c)
			}
		}
	}
	return all, nil
}

// Requests returns a command's, in order. There are none if they have been dropped for space.
func Requests(id string) ([]Request, error) {
	data, err := bounded.File(commandPath(id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	latest := map[int]Request{}
	for text := range bytes.Lines(data) {
		var l line
		if json.Unmarshal(text, &l) == nil && l.Version == version {
			latest[l.Request.Number] = l.Request
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b Request) int { return a.Number - b.Number }), nil
}

// Purge deletes the journal.
func Purge() error { return disk.RemoveAll(dir()) }

var (
	// grown is how many bytes this process has added since it last trimmed, and trimmed when that was.
	grown, trimmed atomic.Int64
)

// Trim deletes what is older than keep, and then the oldest requests for as long as the
// journal is too large. It looks only if an hour has passed, or much has been added.
func Trim(keep time.Duration) {
	if now := time.Now().Unix(); now-trimmed.Load() < int64(min(time.Hour, keep).Seconds()) && grown.Load() < maxSize/16 {
		return
	}
	trimmed.Store(time.Now().Unix())
	grown.Store(0)
	trim(keep, maxSize)
}

// trim leaves what it cannot delete to the next time.
func trim(keep time.Duration, room int64) {
	indexes, _ := days()
	for day, path := range indexes {
		if time.Since(day.AddDate(0, 0, 1)) > keep {
			_ = disk.Remove(path)
		}
	}
	files, _ := os.ReadDir(filepath.Dir(commandPath("")))
	var all []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range all {
		if room -= info.Size(); room < 0 || time.Since(info.ModTime()) > keep {
			_ = disk.Remove(filepath.Join(filepath.Dir(commandPath("")), info.Name()))
		}
	}
}
