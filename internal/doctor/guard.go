package doctor

import (
	"fmt"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/merge"
)

// The checks of the guard.
const (
	IdleRule Check = "idle-rule"
	Bypass   Check = "bypass"
	GateCopy Check = "gate-copy"
)

// AddGuard adds what weakens the guard for some contexts. With whole, they are all
// that there are, so a rule that matches none is reported. r.Config must be set.
func (r *Report) AddGuard(g *guard.Guard, contexts []merge.Context, whole bool) {
	add := func(check Check, file, remedy, message string) {
		r.Findings = append(r.Findings, Finding{Severity: Warning, Check: check, File: file, Message: message, Remedy: remedy})
	}
	for _, coverage := range g.Coverage() {
		if whole && len(coverage.Contexts) == 0 {
			add(IdleRule, coverage.File(), `compare it with "kcm ls -o wide"; case matters, and only synced contexts have tags`,
				fmt.Sprintf("the protected rule for %s matches no context", coverage.Text))
		}
	}
	for _, b := range g.Bypasses(contexts, r.Config) {
		add(Bypass, b.File, b.Remedy, fmt.Sprintf("outside a pin, context %q can get round the guard with %s", b.Context, b.Cause))
	}
	for _, c := range contexts {
		if gate.IsAddress(c.Server) {
			add(GateCopy, c.File, `if the pin was copied over this file, run "kcm undo"; otherwise remove the context with "kcm rm"`,
				fmt.Sprintf("context %q was copied from a pin, and works only while that lasts", c.Name))
		}
	}
}
