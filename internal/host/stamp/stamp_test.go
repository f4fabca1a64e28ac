package stamp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEveryChangeShows(t *testing.T) {
	path, longAgo := filepath.Join(t.TempDir(), "file"), time.Now().Add(-time.Hour)
	write := func(content string, at time.Time) {
		if os.WriteFile(path, []byte(content), 0o600) != nil || os.Chtimes(path, at, at) != nil {
			t.Fatal("cannot write")
		}
	}
	large := strings.Repeat("x", smallFile)
	for name, change := range map[string]func(){
		"it is made":                    func() { write("", longAgo) },
		"same size and time, but small": func() { write("b", longAgo) },
		"it grows":                      func() { write("a"+large, longAgo) },
		"it is deleted":                 func() { _ = os.Remove(path) },
	} {
		if write("a", longAgo); name == "it is made" {
			_ = os.Remove(path)
		}
		files := Files{}
		files.Add(path)
		before := files.Unchanged()
		if change(); !before || files.Unchanged() {
			t.Errorf("%s: unchanged is %v before, and %v after", name, before, files.Unchanged())
		}
	}
	// A large file's time cannot show a change in the same instant.
	write("a"+large, time.Now())
	files := Files{}
	if files.Add(path); files.Unchanged() || (Files{}).Unchanged() {
		t.Error("a file that has just been written, or no file, counts as unchanged")
	}
}
