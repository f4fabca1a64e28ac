package doctor

import (
	"context"
	"fmt"

	"kcm/internal/guard"
	"kcm/internal/guard/gate"
	"kcm/internal/guard/policy"
	"kcm/internal/source"
	"kcm/internal/terminal/pin/keeper"
	"kcm/internal/text"
	"kcm/merge"
)

// The checks of the guard.
const (
	IdleRule   Check = "idle-rule"
	Bypass     Check = "bypass"
	GateCopy   Check = "gate-copy"
	Overlooked Check = "overlooked"
	Gate       Check = "gate"
	NoReadRole Check = "no-read-role"
	NotCarried Check = "not-carried"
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
	for _, c := range g.Overlooked(contexts) {
		add(Overlooked, c.File, fmt.Sprintf(`if it is production, run "kcm protect %s --access approve"`, text.Word(c.Name)),
			fmt.Sprintf("context %q is named like production, and no rule protects it", c.Name))
	}
	for _, b := range g.Bypasses(contexts, r.Config) {
		add(Bypass, b.File, b.Remedy, fmt.Sprintf("a program that reads your kubeconfig itself can use context %q unguarded, with %s", b.Context, b.Cause))
	}
	for _, c := range contexts {
		user := r.Config.AuthInfos[c.User]
		if role := g.ReadRole(g.Situation(policy.Caller{}, c), user); role != nil && role.Problem != "" && source.AsksKcm(user) {
			add(NoReadRole, c.File, `change protected.readRole, or read it through the path from "kcm env --stable"`,
				fmt.Sprintf("context %q has no read role: %s", c.Name, role.Problem))
		}
		if gate.IsAddress(c.Server) {
			add(GateCopy, c.File, `if the pin was copied over this file, run "kcm undo"; otherwise remove the context with "kcm rm"`,
				fmt.Sprintf("context %q was copied from a pin, and works only while that lasts", c.Name))
		}
	}
}

// PinsAndGate finds what tools wrote to a pin that has reached no kubeconfig, and a gate that is out of order.
func PinsAndGate(ctx context.Context) []Finding {
	e := &exam{}
	for _, left := range keeper.Leftovers() {
		if at := (place{left.Path, 0, Warning}); left.Problem != "" {
			e.add(at, NotCarried, "mend that, and kcm carries it at the next change", "what a tool wrote to this pin is not in your kubeconfig: %s", left.Problem)
		} else {
			e.add(at, NotCarried, `look at it, take what you need with "kcm import", and delete it`, "a tool wrote this to a pin, and it is not in your kubeconfig")
		}
	}
	owner, _ := gate.Watch()
	const remedy = `run "kcm doctor --fix", or press Enter in a terminal that has loaded "kcm init"`
	switch gate.CurrentState(ctx) {
	case gate.Hanging:
		e.add(place{owner, 0, Warning}, Gate, `run "kcm doctor --fix"`, "the gate does not answer, so clients of guarded clusters hang").Fixable = true
	case gate.Killed:
		e.add(place{owner, 0, Warning}, Gate, remedy, "the gate was killed, so running clients of guarded clusters fail").Fixable = true
	}
	return e.findings
}
