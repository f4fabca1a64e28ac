package shell

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/process"
)

// An OpenShell is one that has loaded "kcm init", with the last reply that it was given.
type OpenShell struct {
	PID int
	Reply
}

// Open returns the shells that have not ended, by process ID.
func Open() []OpenShell {
	shells, written := map[int]OpenShell{}, map[int]time.Time{}
	entries, _ := os.ReadDir(replyDir()) // there may be none
	for _, entry := range entries {
		prefix, salt, _ := strings.Cut(entry.Name(), "-")
		pid, _ := strconv.Atoi(prefix)
		info, err := entry.Info()
		// A twin has a dot in its name, and a subshell's reply a second dash.
		if err != nil || strings.ContainsAny(salt, ".-") || !process.Alive(pid) || info.ModTime().Before(written[pid]) {
			continue
		}
		if reply, ok := readReply(filepath.Join(replyDir(), entry.Name())); ok {
			shells[pid], written[pid] = OpenShell{pid, reply}, info.ModTime()
		}
	}
	return slices.SortedFunc(maps.Values(shells), func(a, b OpenShell) int { return a.PID - b.PID })
}
