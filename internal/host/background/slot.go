// Package background starts, finds and retires the processes of kcm that outlive a
// command: the gate, tunnels and the automatic sync.
//
// kubectl's plugins look for such a process at every call, so this package imports
// nothing that is slow to start, not even net.
package background

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"kcm/internal/host/disk"
	"kcm/internal/host/process"
	"kcm/internal/host/stored"
)

// A Slot has room for one background process. It is the path, without an extension,
// of these files:
//
//	.lock   The process holds it for life. Its time says when a client was last sent there.
//	.json   The record: what the process says of itself. Deleting it asks the process to leave.
//	.owner  Which process has the lock, so that one that hangs can be killed.
//	.start  Whoever starts or replaces the process holds it meanwhile.
type Slot string

// RecordPath returns the record's file. It is true only while [Slot.Running] is.
func (s Slot) RecordPath() string { return string(s) + ".json" }

func (s Slot) lockPath() string { return string(s) + ".lock" }

// OwnerPath returns the file that [Slot.Owner] reads.
func (s Slot) OwnerPath() string { return string(s) + ".owner" }

type owner struct {
	Process process.ID `json:"process"`
}

var ownerFormat = stored.Format[owner]{Version: 1}

// Owner returns the process that has claimed the slot and not released it. It may have been killed.
func (s Slot) Owner() (process.ID, bool) {
	holder, err := ownerFormat.Read(s.OwnerPath())
	return holder.Process, err == nil
}

// Running reports whether a process has claimed the slot.
func (s Slot) Running() bool { return process.Held(s.lockPath()) }

// Touch tells the process that a client is on its way, so that it does not leave for
// idleness. Call it before looking whether the process runs.
func (s Slot) Touch() bool { return os.Chtimes(s.lockPath(), time.Time{}, time.Now()) == nil }

// TakeTurn waits until nobody else is starting or replacing the process.
func (s Slot) TakeTurn(ctx context.Context, patience time.Duration) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o700); err != nil {
		return nil, err
	}
	return process.Hold(ctx, string(s)+".start", patience)
}

// Claim makes this process the slot's. It must then write the record, and release the
// slot soon after [Slot.Wanted] turns false.
func (s Slot) Claim(ctx context.Context, patience time.Duration) (release func(), err error) {
	unlock, err := process.Hold(ctx, s.lockPath(), patience)
	if err != nil {
		return nil, err
	}
	s.Touch()
	if err := ownerFormat.SaveUnflushed(s.OwnerPath(), owner{process.Self()}); err != nil {
		unlock()
		return nil, err
	}
	return func() {
		// A process may live on after this, and must not be taken for the next holder.
		_ = disk.Remove(s.OwnerPath())
		unlock()
	}, nil
}

// Wanted reports whether the record is still there.
func (s Slot) Wanted() bool {
	_, err := os.Stat(s.RecordPath())
	return err == nil
}

// Idle reports whether limit has passed since both the last use and the last [Slot.Touch].
func (s Slot) Idle(lastUse time.Time, limit time.Duration) bool {
	// Round drops the monotonic clock, which stands still while a laptop sleeps.
	if time.Since(lastUse.Round(0)) < limit {
		return false
	}
	info, err := os.Stat(s.lockPath())
	return err != nil || time.Since(info.ModTime()) >= limit
}

// killPatience is how long the system may take to end a killed process.
const killPatience = 5 * time.Second

// Retire asks the process to leave, if there is one, and returns once the slot is
// free. It kills a process that is still there after grace.
func (s Slot) Retire(ctx context.Context, grace time.Duration) error {
	if free, err := s.askToLeave(ctx, grace); free || err != nil {
		return err
	}
	if holder, err := ownerFormat.Read(s.OwnerPath()); err == nil && kill(holder.Process) {
		grace = killPatience
	}
	if free, err := s.askToLeave(ctx, grace); free || err != nil {
		return err
	}
	return fmt.Errorf("the process that holds %s does not end", s.lockPath())
}

// kill reports whether it has killed that very process, and not one that has its number
// here while the slot is held from a container or another machine.
func kill(id process.ID) bool {
	if id.Started == 0 || process.IDOf(id.PID) != id {
		return false
	}
	p, err := os.FindProcess(id.PID)
	return err == nil && errors.Join(p.Kill(), p.Release()) == nil
}

func (s Slot) askToLeave(ctx context.Context, patience time.Duration) (free bool, err error) {
	for limit := time.Now().Add(patience); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		// This is repeated, since the process may just have written the record again.
		if err := disk.Remove(s.RecordPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		if free = !s.Running(); free || time.Now().After(limit) {
			return free, nil
		}
	}
	return false, ctx.Err()
}
