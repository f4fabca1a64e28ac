package gate

import (
	"fmt"
	"time"

	"kcm/internal/guard/unlock"
	"kcm/internal/settings"
	"kcm/internal/text"
)

// A Caller is the terminal that a client was started in.
type Caller struct {
	// Holders are the IDs whose unlocks it has.
	Holders []string `json:"holders,omitempty"`
	// Until is the end of its time limit, or zero.
	Until time.Time `json:"until,omitzero"`
}

// A ticket is the content of a local token.
type ticket struct {
	Limits
	Caller
	Upstream upstream  `json:"upstream"`
	Token    string    `json:"token,omitempty"`
	Expires  time.Time `json:"expires"`
}

// refusal returns why a call may not pass at this moment, with the remedy, or "".
func (t *ticket) refusal(c call) string {
	name := text.Word(t.Context)
	switch {
	case !t.Until.IsZero() && !time.Now().Before(t.Until):
		return fmt.Sprintf(`the time limit on %s is up; run "kcm use %[1]s", and start this program again`, name)
	case t.HideSecrets && c.secrets:
		return fmt.Sprintf("%s was opened with --hide-secrets, so Secrets are refused", name)
	case t.ReadOnly && !c.harmless:
		return fmt.Sprintf(`%s was opened with --read-only, so %q is refused; ask the person who opened it`, name, c.action)
	case !t.Access.NeedsUnlock(), t.Access == settings.ReadOnly && c.harmless:
		return ""
	}
	if _, unlocked := unlock.Find(t.Cluster, t.Holders); unlocked {
		return ""
	}
	if t.ReadOnly {
		return fmt.Sprintf(`%s is locked; the person who opened it with --read-only can run "kcm unlock %[1]s" first, or with --global`, name)
	}
	return fmt.Sprintf(`%s is %s, so %q is refused; run "kcm unlock %[1]s"`, name, t.Access, c.action)
}
