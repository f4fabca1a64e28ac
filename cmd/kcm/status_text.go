package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kcm/internal/guard/policy"
	"kcm/internal/terminal"
	"kcm/internal/text"
)

func (s status) print() error {
	if err := printTable(nil, s.facts()); err != nil {
		return err
	}
	var terminals, unlocks, tunnels []row
	for _, each := range s.Terminals {
		name := strings.TrimSpace(fmt.Sprint(each.PID, " ", each.TTY))
		if each.Here {
			name += " (this one)"
		} else if each.Command {
			name += " (exec or shell)"
		}
		terminals = append(terminals, row{each.colour(), []string{name, each.Context, each.describe()}})
	}
	for _, each := range s.Unlocks {
		unlocks = append(unlocks, row{plain, []string{each.Context, each.Namespace, each.Scope, describeEnd(each.Until), each.Reason}})
	}
	for _, each := range s.Tunnels {
		tunnels = append(tunnels, row{plain, []string{each.Via, each.To, string(each.State)}})
	}
	for _, table := range []struct {
		header []string
		rows   []row
	}{
		{[]string{"TERMINAL", "PROTECTED CONTEXT", "ACCESS"}, terminals},
		{[]string{"UNLOCKED", "ONLY IN", "FOR", "ENDS", "REASON"}, unlocks},
		{[]string{"TUNNEL", "TO", "STATE"}, tunnels},
	} {
		if len(table.rows) == 0 {
			continue
		}
		if err := print("\n"); err != nil {
			return err
		}
		if err := printTable(table.header, table.rows); err != nil {
			return err
		}
	}
	return nil
}

// facts returns the lines about this terminal.
func (s status) facts() []row {
	if s.Context == "" {
		return []row{{plain, []string{"Context", "none"}}}
	}
	where := " (follows the kubeconfig)"
	if s.Pinned {
		where = " (pinned)"
	}
	rows := []row{
		{bold, []string{"Context", s.Context + where}},
		{plain, []string{"Namespace", s.Namespace}},
		{plain, []string{"Server", s.Server}},
		{plain, []string{"Identity", s.Identity}},
		{s.colour(), []string{"Access", s.describe()}},
	}
	if s.ReadRole != nil {
		rows = append(rows, row{plain, []string{"Read role", s.describeReadRole()}})
	}
	if !s.TimeLimit.IsZero() {
		rows = append(rows, row{plain, []string{"Time limit", "ends " + describeEnd(s.TimeLimit)}})
	}
	if s.Login != nil {
		rows = append(rows, row{plain, []string{"Login", s.Login.String()}})
	}
	return rows
}

func (s status) describeReadRole() string {
	role, users := s.ReadRole, "this terminal's clients"
	if s.Pinned {
		users = "the AWS tools"
	}
	switch {
	case role.Problem != "":
		return "none: " + role.Problem
	case role.Name == "":
		return fmt.Sprintf("the one that matches %q signs for %s, if the login has one", role.Pattern, users)
	}
	return role.Name + " signs for " + users
}

// withoutPin says what the clients of a guarded cluster meet in a real file, by [guard.Guard.Access].
func withoutPin(access policy.Level) string {
	return cmp.Or(map[policy.Level]string{policy.Locked: "even reads are refused", policy.ReadOnly: "the read role signs"}[access], "nothing stops a change")
}

func (a accessStatus) describe() string {
	switch {
	case a.Pinned && a.Access != fullAccess:
		return a.label
	case a.Access == fullAccess && !a.UnlockedUntil.IsZero():
		return fmt.Sprintf("unlocked for %s more, then %s", terminal.TimeLeft(a.UnlockedUntil), a.Level)
	case a.Level.Guards() && !a.Pinned:
		return fmt.Sprintf("the cluster is %s, but without a pin %s", describeLevel(a.Level), withoutPin(a.Access))
	case a.Access == fullAccess && a.Level != "":
		return "full, protected"
	}
	return string(a.Access)
}

// colour is red where a protected cluster can be changed.
func (a accessStatus) colour() colour {
	if a.Access == fullAccess && a.Level != "" {
		return red
	}
	return plain
}

func (l loginStatus) String() string {
	switch {
	case l.Renewable && time.Now().Before(l.Expires):
		return fmt.Sprintf("%s is renewed %s", l.Name, describeEnd(l.Expires))
	case l.Renewable:
		return l.Name + " is renewed at the next call"
	case time.Now().Before(l.Expires):
		return fmt.Sprintf("%s expires %s", l.Name, describeEnd(l.Expires))
	case l.Command != "":
		return fmt.Sprintf("%s needs a login; run %q", l.Name, l.Command)
	}
	return l.Name + " has expired"
}

// describeEnd describes a time to come, as in "in 14m, at 15:04".
func describeEnd(end time.Time) string {
	if days := int(time.Until(end).Hours() / 24); days >= 2 {
		return fmt.Sprintf("in %s, on %s", text.Count(days, "day"), end.Local().Format(time.DateOnly))
	}
	return fmt.Sprintf("in %s, at %s", terminal.TimeLeft(end), end.Local().Format("15:04"))
}

// describeLevel completes "the cluster is".
func describeLevel(level policy.Level) string {
	if level == policy.Approve {
		return "under approval"
	}
	return string(level)
}
