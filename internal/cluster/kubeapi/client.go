package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"kcm/internal/host/trace"
	"kcm/internal/text/secret"

	"k8s.io/client-go/rest"
)

const (
	// DefaultTimeout is the limit of a client that sets none.
	DefaultTimeout = 10 * time.Second
	maxAnswer      = 64 << 20
)

// A Client calls one API server. It runs a credential plugin once and keeps the
// answer until that expires. Its methods are safe for concurrent use.
type Client struct {
	// Config is not changed.
	Config *rest.Config
	// Timeout limits each call. Allow for a person if Stdin is set.
	Timeout time.Duration

	// Stdin, if it is a terminal, lets a credential plugin prompt, and Stderr
	// shows what a plugin says. By default a plugin is kept off the terminal,
	// and its last words go into the error.
	Stdin  *os.File
	Stderr io.Writer
	// KeepTerminal lets a plugin open the terminal itself while Stdin is a pipe.
	KeepTerminal bool

	once sync.Once
	// turn guards conn. Unlike a mutex, it can be waited for with a time limit.
	turn chan struct{}
	conn *connection
}

type connection struct {
	http    *http.Client
	server  *url.URL
	expires time.Time
	// secrets are removed from whatever the server says.
	secrets []string
}

func (c *Client) timeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

func (c *Client) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.timeout())
}

// takeTurn fails only after a real wait, so that a plugin is not blamed for time that
// ran out elsewhere.
func (c *Client) takeTurn(ctx context.Context) bool {
	c.once.Do(func() { c.turn = make(chan struct{}, 1) })
	select {
	case c.turn <- struct{}{}:
		return true
	default:
	}
	select {
	case c.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// LogIn returns a copy of Config with the plugin's credential in place of the plugin,
// and when that credential expires, or zero. Only ctx limits its time.
func (c *Client) LogIn(ctx context.Context) (*rest.Config, time.Time, error) {
	// rest.CopyConfig writes to the plugin's settings, which are the caller's.
	config := *c.Config
	config.ExecProvider = nil
	if !usesPlugin(c.Config) {
		return &config, time.Time{}, nil
	}
	status, err := c.runPlugin(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	config.BearerToken = status.Token
	if status.Cert != "" {
		config.CertData, config.KeyData = []byte(status.Cert), []byte(status.Key)
	}
	return &config, status.Expires, nil
}

func (c *Client) connect(ctx context.Context) (*connection, error) {
	if !c.takeTurn(ctx) {
		return nil, c.interrupted(ctx, ErrPlugin, checkLogin, "the credential plugin")
	}
	defer func() { <-c.turn }()
	if c.conn != nil && (c.conn.expires.IsZero() || time.Now().Before(c.conn.expires)) {
		return c.conn, nil
	}

	config, expires, err := c.LogIn(ctx)
	if err != nil {
		return nil, err
	}
	config.UserAgent = cmp.Or(config.UserAgent, "kcm")
	conn := &connection{expires: expires}
	conn.secrets = []string{config.BearerToken, config.Password}

	if conn.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		// The library's message quotes the address, which can hold a password.
		return nil, fail(ErrConfig, runDoctor, "the server's address is not a URL")
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fail(ErrConfig, runDoctor, "the context cannot be used: %s", secret.Message(err.Error(), conn.secrets...))
	}
	conn.http = &http.Client{
		Transport: trace.Transport{Next: transport},
		// The transport would send the credential on to wherever a redirect leads.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c.conn = conn
	return conn, nil
}

type request struct {
	path   string
	query  url.Values
	accept string
	// action completes "not allowed to".
	action string
	// kinds, if any, are those that a true answer can have. A proxy's login page
	// must not pass for an empty list.
	kinds []string
}

func get[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer, none T
	conn, err := c.connect(ctx)
	if err != nil {
		return none, err
	}
	u := conn.server.JoinPath(r.path)
	u.RawQuery = r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return none, fail(ErrConfig, runDoctor, "the server's address is not a URL")
	}
	req.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	resp, err := conn.http.Do(req)
	if err != nil {
		return none, c.transportError(ctx, conn, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	switch {
	case err != nil:
		return none, c.transportError(ctx, conn, err)
	case len(body) > maxAnswer:
		return none, fail(ErrUnreachable, checkAddress, "%s sent more than %d MiB", conn.server.Host, maxAnswer>>20)
	case resp.StatusCode != http.StatusOK:
		return none, statusError(conn, r, resp.StatusCode, body)
	}

	// A decoding error is not passed on, as it can quote a Secret.
	var head struct {
		Kind string `json:"kind"`
	}
	if json.Unmarshal(body, &head) != nil || r.kinds != nil && !slices.Contains(r.kinds, head.Kind) || json.Unmarshal(body, &answer) != nil {
		return none, fail(ErrUnreachable, checkAddress, "%s does not answer like a Kubernetes API server", conn.server.Host)
	}
	return answer, nil
}
