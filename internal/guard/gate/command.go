package gate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"kcm/internal/guard/change"
	"kcm/internal/guard/journal"
	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
)

const (
	// allLimit is how long the answer "all" lasts.
	allLimit = 30 * time.Minute
	// entryPause is the silence after which a program such as k9s gets a new entry in the journal.
	entryPause = 15 * time.Minute
)

// A command is what the gate keeps of one process that has written to one cluster, or tried to.
type command struct {
	info process.Info
	// turn is held while a person is asked, so that parallel writes ask one by one.
	turn chan struct{}

	mu       sync.Mutex
	lastUsed time.Time
	entry    *journal.Writer
	allUntil time.Time
	// release is the one whose change a person has approved.
	release *change.Release
	// wroteUnder are the unlocks under which it has changed something.
	wroteUnder []policy.Unlock
	// declined is the last request to which the answer was no, and when that was.
	declined   string
	declinedAt time.Time
}

// A commandKey has the local token in place of a process that is not known.
type commandKey struct {
	process        process.ID
	cluster, token string
}

type commands struct {
	mu    sync.Mutex
	known map[commandKey]*command
}

func keyOf(c *client) commandKey {
	if c.command.PID == 0 {
		return commandKey{cluster: c.Target.Cluster, token: c.presented}
	}
	return commandKey{process: c.command, cluster: c.Target.Cluster}
}

// of returns a client's command.
func (all *commands) of(c *client) *command {
	all.mu.Lock()
	defer all.mu.Unlock()
	key := keyOf(c)
	if known := all.known[key]; known != nil {
		return known
	}
	if len(all.known) >= maxClients {
		for key := range all.known {
			if key.process.Gone() {
				delete(all.known, key)
			}
		}
	} else if all.known == nil {
		all.known = map[commandKey]*command{}
	}
	cmd := &command{turn: make(chan struct{}, 1), info: process.Info{Name: "a program"}}
	if info, found := process.Describe(c.command.PID); found && info.Started == c.command.Started {
		cmd.info = info
	}
	all.known[key] = cmd
	return cmd
}

// runOut returns the unlocks that a client's command has written under, and whose time is up.
// One that was ended by "kcm lock" is not among them.
func (all *commands) runOut(c *client, now time.Time) []policy.Unlock {
	all.mu.Lock()
	cmd := all.known[keyOf(c)]
	all.mu.Unlock()
	if cmd == nil {
		return nil
	}
	cmd.mu.Lock()
	defer cmd.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(cmd.wroteUnder), func(u policy.Unlock) bool { return now.Before(u.Until) })
}

func (cmd *command) noteUnlock(u policy.Unlock) {
	cmd.mu.Lock()
	defer cmd.mu.Unlock()
	if !u.Until.IsZero() && !slices.ContainsFunc(cmd.wroteUnder, func(known policy.Unlock) bool { return known.Until.Equal(u.Until) }) {
		cmd.wroteUnder = append(cmd.wroteUnder, u)
	}
}

// program returns the command's name. The system cuts its own record of that short.
func (cmd *command) program() string {
	if len(cmd.info.Args) > 0 && strings.HasPrefix(filepath.Base(cmd.info.Args[0]), cmd.info.Name) {
		return strings.TrimSuffix(filepath.Base(cmd.info.Args[0]), ".exe")
	}
	return strings.TrimSuffix(cmd.info.Name, ".exe")
}

// origin says where the command runs, as in "kubectl apply, process 4242 on pts/3, started by bash in code".
func (cmd *command) origin() string {
	if cmd.info.PID == 0 {
		return "kcm cannot tell which process that is"
	}
	where := "with no terminal"
	if cmd.info.Terminal != "" {
		where = "on " + strings.TrimPrefix(cmd.info.Terminal, "/dev/")
	}
	described := fmt.Sprintf("%s, process %d %s", strings.TrimSpace(cmd.program()+" "+journal.PlainWords(cmd.info.Args)), cmd.info.PID, where)
	if parent, found := process.Describe(cmd.info.Parent); found && parent.PID > 1 {
		described += ", started by " + parent.Name
		if outer, found := process.Describe(parent.Parent); found && outer.PID > 1 {
			name, _, _ := strings.Cut(outer.Name, ":") // as in "tmux: server"
			described += " in " + name
		}
	}
	return described
}

// journalEntry returns where the command's requests are recorded.
func (cmd *command) journalEntry(target Target) *journal.Writer {
	cmd.mu.Lock()
	defer cmd.mu.Unlock()
	now := time.Now().Round(0) // the monotonic clock stands still while a laptop sleeps
	if cmd.entry == nil || now.Sub(cmd.lastUsed) > entryPause {
		cmd.entry = journal.NewWriter(journal.Command{
			Context: target.Context, Cluster: target.Cluster, Identity: target.Identity,
			Terminal: strings.TrimPrefix(cmd.info.Terminal, "/dev/"), Program: cmd.program(),
		}, cmd.info.Args)
	}
	cmd.lastUsed = now
	return cmd.entry
}
