package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
)

// Label returns a few words for a prompt: "read-only", "approve", "locked", "unlocked 14m",
// "protected", or "" for an ordinary context. It claims nothing that is not enforced.
func Label(s policy.Situation) string {
	access, r := s.Access(false), s.Restrictions
	switch end := UnlockedUntil(s); {
	case access == "" && !end.IsZero():
		return "unlocked " + TimeLeft(end)
	case access == "" && s.Level != "":
		return "protected"
	case access == "":
		return ""
	}
	var open []string
	for _, at := range r.Exceptions() {
		if policy.Decide(s, policy.Action{Kind: policy.Write, Namespace: at.Namespace}).Verdict != policy.Refuse && at.Context == s.Context {
			open = append(open, at.Namespace)
		}
	}
	label := string(access)
	if len(open) > 0 {
		label += " except " + strings.Join(slices.Compact(slices.Sorted(slices.Values(open))), ",")
	}
	if r.HideSecrets && access != policy.Locked {
		label += ", no secrets"
	}
	return label
}

// UnlockedUntil returns when the unlock of the whole cluster ends, or zero if there is none.
func UnlockedUntil(s policy.Situation) (end time.Time) {
	for _, u := range s.Unlocks {
		if u.Namespace == "" && u.Until.After(end) {
			end = u.Until
		}
	}
	return end
}

// unlockLabel describes an unlock that the current context's label does not show.
func unlockLabel(u unlock.Unlock, name string) string {
	return strings.Trim(name+"/"+u.Namespace, "/") + " unlocked " + TimeLeft(u.Until)
}

// nextMinute returns when [TimeLeft] next changes for any of some ends, or zero if all are zero.
func nextMinute(ends ...time.Time) (first time.Time) {
	for _, end := range ends {
		if !end.IsZero() {
			// Shells count in whole seconds, and one that asks too early would ask at every prompt.
			wholeMinutes := max(time.Until(end), 0).Truncate(time.Minute)
			first = policy.Earlier(first, end.Add(-wholeMinutes+time.Second-1).Truncate(time.Second))
		}
	}
	return first
}

// TimeLeft returns the time until end in whole minutes, as in "14m" or "1h05m". It is
// "1m" throughout the last one.
func TimeLeft(end time.Time) string {
	// An end is rounded to the second, and half of one must not show as another minute.
	minutes := int((max(time.Until(end)-time.Second, 1) + time.Minute - 1) / time.Minute)
	if minutes < 60 {
		return fmt.Sprintf("%dm", minutes)
	}
	return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
}
