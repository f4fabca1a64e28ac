package awsauth

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"kcm/internal/host/bounded"
	"kcm/internal/host/trace"
	"kcm/internal/host/xdg"
	"kcm/internal/text/decode"
	"kcm/internal/text/hint"
)

const (
	dialTimeout, callTimeout = 10 * time.Second, 30 * time.Second
	idleConnections          = 512
)

// httpClient returns the client that trusts a CA bundle, or the system's roots.
// Left alone, the SDK gives each service client a connection pool of its own.
func (l *Loader) httpClient(bundle string) *http.Client {
	l.mu.Lock()
	defer l.mu.Unlock()
	if client := l.clients[bundle]; client != nil {
		return client
	}
	t := transport{Transport: awshttp.NewBuildableClient().GetTransport()}
	t.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	if bundle != "" {
		t.TLSClientConfig.RootCAs, t.badBundle = readBundle(xdg.ExpandHome(bundle))
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if l.clients == nil {
		l.clients = map[string]*http.Client{}
	}
	l.clients[bundle] = &http.Client{
		Transport: trace.Transport{Next: t, Describe: describeCall}, Timeout: callTimeout, CheckRedirect: stay,
	}
	return l.clients[bundle]
}

func readBundle(path string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	pem, err := bounded.File(path)
	if err == nil && !roots.AppendCertsFromPEM(decode.Text(pem)) {
		err = fmt.Errorf("%s holds no PEM certificate", path)
	}
	if err != nil {
		err = fmt.Errorf("cannot use the CA bundle: %w", err)
		return roots, hint.With(err, "correct AWS_CA_BUNDLE, ca_bundle in the profile, or REQUESTS_CA_BUNDLE")
	}
	return roots, nil
}

// A transport reports a bad CA bundle only to a call that needs one. A token that
// is signed with plain keys makes no call.
type transport struct {
	*http.Transport
	badBundle error
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.badBundle != nil && req.URL.Scheme == "https" {
		return nil, sourceError{t.badBundle}
	}
	return t.Transport.RoundTrip(req)
}

// describeCall names a call for --verbose. It leaves out the path, which for a
// container's credentials is a secret, unless that names a cluster.
func describeCall(req *http.Request) string {
	ctx, query := req.Context(), req.URL.Query()
	words := []string{awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx)}
	if cluster, ok := strings.CutPrefix(req.URL.Path, "/clusters/"); ok {
		words = append(words, cluster)
	}
	words = append(words, query.Get("account_id"), query.Get("role_name"))
	if region := awsmiddleware.GetRegion(ctx); region != "" {
		words = append(words, "in", region)
	}
	words = append(words, "at", req.URL.Host)
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// Close drops the loader's connections.
func (l *Loader) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, client := range l.clients {
		client.CloseIdleConnections()
	}
}
