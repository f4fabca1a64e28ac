package gate

import (
	"encoding/json"
	"net/http"
	"net/url"
	"sync"

	"k8s.io/client-go/rest"
)

// maxTransports bounds the pool, which grows when a plugin keeps issuing certificates.
const maxTransports = 512

// An upstream is how to reach a real API server. It names no file and no plugin, and
// depends on nothing in the gate's environment.
type upstream struct {
	Server      string                   `json:"server"`
	Proxy       string                   `json:"proxy,omitempty"`
	TLS         rest.TLSClientConfig     `json:"tls"`
	Username    string                   `json:"username,omitempty"`
	Password    string                   `json:"password,omitempty"`
	Impersonate rest.ImpersonationConfig `json:"impersonate,omitzero"`
}

// transports keeps connections to the real servers open between clients.
type transports struct {
	mu   sync.Mutex
	open map[string]http.RoundTripper
}

// get returns the transport to a server. An upgrade needs one that keeps to HTTP/1.1.
func (p *transports) get(u upstream, upgrade bool) (http.RoundTripper, error) {
	if upgrade {
		u.TLS.NextProtos = []string{"http/1.1"}
	}
	key, err := json.Marshal(u)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if transport, ok := p.open[string(key)]; ok {
		return transport, nil
	}
	var proxy *url.URL
	if u.Proxy != "" {
		if proxy, err = url.Parse(u.Proxy); err != nil {
			return nil, err
		}
	}
	transport, err := rest.TransportFor(&rest.Config{
		Host: u.Server, Proxy: http.ProxyURL(proxy), TLSClientConfig: u.TLS,
		Username: u.Username, Password: u.Password, Impersonate: u.Impersonate,
		// What the client asks to have compressed passes through as it is.
		DisableCompression: true,
	})
	if err != nil {
		return nil, err
	}
	if p.open == nil || len(p.open) >= maxTransports {
		p.open = map[string]http.RoundTripper{} // idle connections time out by themselves
	}
	p.open[string(key)] = transport
	return transport, nil
}
