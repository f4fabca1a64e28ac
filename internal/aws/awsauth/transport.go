package awsauth

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"kcm/internal/text/hint"
)

const (
	dialTimeout, callTimeout = 10 * time.Second, 30 * time.Second
	idleConnections          = 512
)

// httpClient returns the client that trusts a CA bundle, or the system's roots.
// Left alone, the SDK gives each service client a connection pool of its own.
func (l *Loader) httpClient(bundle string) (*http.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if client := l.clients[bundle]; client != nil {
		return client, nil
	}
	transport := awshttp.NewBuildableClient().GetTransport()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	if bundle != "" {
		pem, err := os.ReadFile(bundle)
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if err == nil && !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no PEM certificate", bundle)
		}
		if err != nil {
			return nil, hint.With(fmt.Errorf("cannot use the CA bundle: %w", err), "correct AWS_CA_BUNDLE, or ca_bundle in the profile")
		}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if l.clients == nil {
		l.clients = map[string]*http.Client{}
	}
	l.clients[bundle] = &http.Client{Transport: transport, Timeout: callTimeout, CheckRedirect: stay}
	return l.clients[bundle], nil
}

// Close drops the loader's connections.
func (l *Loader) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, client := range l.clients {
		client.CloseIdleConnections()
	}
}
