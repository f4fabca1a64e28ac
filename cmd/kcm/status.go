package main

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/client-go/tools/clientcmd/api"

	"kcm/internal/aws/awsauth"
	"kcm/internal/aws/follow"
	"kcm/internal/cluster/tunnel"
	"kcm/internal/guard"
	"kcm/internal/guard/policy"
	"kcm/internal/guard/unlock"
	"kcm/internal/host/process"
	"kcm/internal/index/selector"
	"kcm/internal/source"
	"kcm/internal/terminal"
	"kcm/internal/terminal/access"
	"kcm/internal/text/hint"
	"kcm/merge"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show where this terminal is, as whom, and what it may do",
		Description: `It also lists the terminals that are on protected clusters, the unlocks and the open
			tunnels. It makes no network call.`,
		UsageText: "kcm status\nkcm status -o json",
		Flags:     []cli.Flag{outputFlag("json")},
		Action:    action(runStatus),
	}
}

// A status is the result as -o json prints it.
type status struct {
	// Context is empty if none is current.
	Context   string `json:"context"`
	Namespace string `json:"namespace,omitempty"`
	Server    string `json:"server,omitempty"`
	Identity  string `json:"identity,omitempty"`
	accessStatus
	// ReadRole is set where protected.readRole decides who signs: for clients if there is no
	// pin, and in one for the AWS tools of followAWS.
	ReadRole  *guard.ReadRole  `json:"readRole,omitempty"`
	Login     *loginStatus     `json:"login,omitempty"`
	Terminals []terminalStatus `json:"terminals"`
	Unlocks   []unlockStatus   `json:"unlocks"`
	Tunnels   []tunnel.Status  `json:"tunnels"`
}

type accessStatus struct {
	Pinned bool `json:"pinned"`
	// Level is what the rules say about the cluster, and Access what holds now:
	// "full", "approve", "read-only" or "locked".
	Level         policy.Level `json:"level,omitempty"`
	Access        policy.Level `json:"access"`
	HideSecrets   bool         `json:"hideSecrets,omitempty"`
	UnlockedUntil time.Time    `json:"unlockedUntil,omitzero"`
	TimeLimit     time.Time    `json:"timeLimit,omitzero"`
	// Label is what the prompt shows.
	label string
}

type loginStatus struct {
	Name      string    `json:"name"`
	Expires   time.Time `json:"expires,omitzero"`
	Renewable bool      `json:"renewable"`
	Command   string    `json:"command,omitempty"`
}

type terminalStatus struct {
	PID     int    `json:"pid"`
	TTY     string `json:"tty,omitempty"`
	Context string `json:"context"`
	// Command marks "kcm exec" and "kcm shell", and Here this terminal.
	Command bool `json:"command"`
	Here    bool `json:"here"`
	accessStatus
}

type unlockStatus struct {
	Context string `json:"context"`
	policy.Unlock
	// Scope is "this terminal", "another terminal" or "global".
	Scope string `json:"scope"`
}

const fullAccess policy.Level = "full"

func accessOf(g *guard.Guard, s policy.Situation, c merge.Context, config *api.Config) accessStatus {
	return accessStatus{
		Pinned: s.Via != policy.RealFile, Level: s.Level, Access: cmp.Or(g.Access(s, config.AuthInfos[c.User]), fullAccess),
		HideSecrets: s.Restrictions.HideSecrets, UnlockedUntil: terminal.UnlockedUntil(s), TimeLimit: s.Restrictions.Until, label: terminal.Label(s),
	}
}

func runStatus(c *invocation) error {
	t := c.openForReading()
	config, err := t.Config()
	if err != nil {
		return err
	}
	s := status{accessStatus: accessStatus{Pinned: t.Pin != nil, Access: fullAccess}, Tunnels: orEmpty(tunnel.Running())}
	if err := s.addCurrent(c, t, config); err != nil && !errors.Is(err, terminal.ErrNoContext) {
		return err
	}
	if err := s.addOthers(t, config); err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(s)
	} else if s.Context == "" {
		defer say("%s", hint.Of(terminal.ErrNoContext))
	}
	return s.print()
}

func (s *status) addCurrent(c *invocation, t *terminal.Terminal, config *api.Config) error {
	current, err := t.Current()
	if err != nil {
		return err
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	s.Context, s.Namespace, s.Server = current.Name, cmp.Or(current.Namespace, "default"), current.Server
	situation, user := g.Situation(t.Caller(), current.Context), config.AuthInfos[current.User]
	s.accessStatus = accessOf(g, situation, current.Context, config)
	if _, follows := follow.Inherited(); s.Pinned && follows || !s.Pinned && source.AsksKcm(user) {
		s.ReadRole = g.ReadRole(situation, user)
	}
	if !s.Pinned && s.Access == policy.ReadOnly {
		current.Identity = cmp.Or(s.ReadRole.Name, "the read role")
	}
	s.Identity = cmp.Or(current.Identity, current.User)
	if account := selector.Account(&current.Context); account != "" {
		s.Identity = cmp.Or(current.Identity, "the ambient credentials") + " in " + account
	} else if current.Auth != "" {
		s.Identity += " (" + current.Auth + ")"
	}
	s.Login = loginOf(c, current.Context, config)
	return nil
}

// loginOf returns what is known of the end of a context's login, or nil.
func loginOf(c *invocation, of merge.Context, config *api.Config) *loginStatus {
	if login, ok := awsauth.LoginOf(c.Context, config.AuthInfos[of.User]); ok {
		return &loginStatus{login.Name, login.Expires, login.Renewable, login.Command}
	} else if !of.CertExpiry.IsZero() {
		return &loginStatus{Name: "certificate", Expires: of.CertExpiry}
	}
	return nil
}

func (s *status) addOthers(t *terminal.Terminal, config *api.Config) error {
	sessions, err := access.OnProtected(t)
	if err != nil {
		return err
	}
	g, err := t.Guard()
	if err != nil {
		return err
	}
	for _, o := range sessions {
		s.Terminals = append(s.Terminals, terminalStatus{o.Process, ttyOf(o.Process), o.Context.Name, o.Command, o.Here, accessOf(g, o.Situation, o.Context, config)})
	}
	unlocks, err := unlock.All()
	for _, u := range unlocks {
		scope := "another terminal"
		if u.Terminal == unlock.Everyone {
			scope = "global"
		} else if u.Reaches(t.Pin.Caller().Terminals) {
			scope = "this terminal"
		}
		s.Unlocks = append(s.Unlocks, unlockStatus{u.Context, u.Unlock, scope})
	}
	s.Terminals, s.Unlocks = orEmpty(s.Terminals), orEmpty(s.Unlocks)
	return err
}

// ttyOf returns a process's terminal, such as pts/3, or "".
func ttyOf(pid int) string {
	info, _ := process.Describe(pid)
	return strings.TrimPrefix(info.Terminal, "/dev/")
}
