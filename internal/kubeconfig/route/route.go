// Package route defines how a kubeconfig entry spells a tunnel. Kubeconfigs store
// this form, so it cannot change. The package imports nothing slow, because it is
// read at every kubectl call.
package route

import (
	"slices"
	"strconv"
	"strings"
)

// The exec variables that hold a static credential. A client that finds one in its
// usual field runs no plugin, and so would never open the tunnel.
const (
	VariablePrefix = "KCM_CLIENT_"

	Token     = VariablePrefix + "TOKEN"
	TokenFile = VariablePrefix + "TOKEN_FILE"
	// Cert and Key are PEM in base64.
	Cert     = VariablePrefix + "CERT"
	CertFile = VariablePrefix + "CERT_FILE"
	Key      = VariablePrefix + "KEY"
	KeyFile  = VariablePrefix + "KEY_FILE"
)

const proxyPrefix, proxySuffix = "http://127.0.0.1:", "/kcm-tunnel"

// A Route leads from a loopback port through one hop to one API server.
type Route struct {
	// Via is the hop, such as ssh://bastion.
	Via string `json:"via"`
	// To is the server's host and port, as the hop sees them.
	To   string `json:"to"`
	Port int    `json:"port"`
}

// Address returns where the tunnel listens.
func (r Route) Address() string { return "127.0.0.1:" + strconv.Itoa(r.Port) }

// ProxyURL returns the cluster entry's proxy-url. Clients ignore its path, which
// tells it from a proxy of the user's.
func (r Route) ProxyURL() string { return proxyPrefix + strconv.Itoa(r.Port) + proxySuffix }

// IsProxyURL reports whether a proxy-url is that of some route.
func IsProxyURL(url string) bool {
	return strings.HasPrefix(url, proxyPrefix) && strings.HasSuffix(url, proxySuffix)
}

// An Origin says what named a hop, and so what may take it away again.
type Origin string

// The origins.
const (
	ByUser     Origin = ""
	ByRule     Origin = "rule"
	ByProvider Origin = "provider"
)

// A Call is what a tunnelled user entry asks of kcm.
type Call struct {
	Route
	By Origin
	// Plugin is the command line of the entry's own credential plugin, if it has one.
	Plugin []string
}

// Args returns kcm's arguments.
func (c Call) Args() []string {
	args := []string{"tunnel", "connect", "--via", c.Via, "--to", c.To, "--port", strconv.Itoa(c.Port)}
	if c.By != ByUser {
		args = append(args, "--by", string(c.By))
	}
	if len(c.Plugin) > 0 {
		args = append(append(args, "--"), c.Plugin...)
	}
	return args
}

// Parse is the reverse of [Call.Args]. It accepts no other spelling.
func Parse(args []string) (Call, bool) {
	if len(args) < 8 || args[0] != "tunnel" {
		return Call{}, false
	}
	port, err := strconv.Atoi(args[7])
	if err != nil {
		return Call{}, false
	}
	c := Call{Route: Route{Via: args[3], To: args[5], Port: port}}
	rest := args[8:]
	if len(rest) > 1 && rest[0] == "--by" {
		c.By, rest = Origin(rest[1]), rest[2:]
	}
	if len(rest) > 1 {
		c.Plugin = slices.Clone(rest[1:])
	}
	return c, slices.Equal(c.Args(), args)
}
