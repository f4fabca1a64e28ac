package gate

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
)

// An Origin is the pin that a client has read.
type Origin struct {
	policy.Caller
	// Files are the real kubeconfigs, and SettingsFiles the settings.
	Files         []string `json:"files,omitempty"`
	SettingsFiles []string `json:"settingsFiles,omitempty"`
	// NoColour says that the client's terminal wants plain text.
	NoColour bool `json:"noColour,omitempty"`
}

// A token is the content of a local token.
type token struct {
	Target   Target    `json:"target"`
	Origin   Origin    `json:"origin"`
	Upstream upstream  `json:"upstream"`
	Bearer   string    `json:"bearer,omitempty"`
	Expires  time.Time `json:"expires"`
}

// A client is a local token, opened and ready for use.
type client struct {
	token
	// command is the process that ran the plugin, or zero if that is not known.
	command   process.ID
	sandboxed bool
	presented string
	prefix    string
	server    *url.URL
	// transport returns the way to the real server.
	transport func() (http.RoundTripper, error)
}

// maxClients bounds the opened tokens that the gate keeps. Each kubectl has its own.
const maxClients = 256

// clients opens local tokens, and spares a client's later requests that work.
type clients struct {
	id         *Identity
	transports transports

	mu   sync.Mutex
	open map[string]*client
}

// find returns the client that presents a token, or nil if that is no current one of this gate's.
func (all *clients) find(presented string) *client {
	presented, sandboxed := resolveSandbox(presented)
	all.mu.Lock()
	c := all.open[presented]
	all.mu.Unlock()
	if c == nil {
		if c = all.add(presented, sandboxed); c == nil {
			return nil
		}
	}
	if time.Now().After(c.Expires) || c.sandboxed && c.command.Gone() {
		return nil
	}
	return c
}

func (all *clients) add(presented string, sandboxed bool) *client {
	sealed, command, ok := ready.SplitCommand(presented)
	t, err := openToken(all.id, sealed)
	if !ok || err != nil {
		return nil
	}
	c := &client{token: t, command: command, sandboxed: sandboxed, presented: strings.Clone(presented), prefix: t.Target.prefix()}
	c.Origin.Restrictions = t.Target.Restrictions.And(t.Origin.Restrictions)
	if c.server, err = url.Parse(t.Upstream.Server); err != nil {
		return nil
	}
	c.transport = sync.OnceValues(func() (http.RoundTripper, error) { return all.transports.get(t.Upstream, false) })

	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open == nil || len(all.open) >= maxClients {
		all.open = map[string]*client{}
	}
	all.open[c.presented] = c
	return c
}
