package awsauth

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"kcm/internal/text/hint"
)

const (
	dialTimeout, callTimeout = 10 * time.Second, 30 * time.Second
	idleConnections          = 512

	// A throttled call is worth more attempts than a broken one.
	throttledAttempts, brokenAttempts = 12, 3
	firstPause, longestPause          = 100 * time.Millisecond, 5 * time.Second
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

// newRetryer backs off when throttled. It has no retry budget: a large fleet
// would use that up and then fail calls that only need to wait.
func newRetryer(configuredAttempts int) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = cmp.Or(configuredAttempts, throttledAttempts)
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			timeout, ok := errors.AsType[net.Error](err)
			if ok && timeout.Timeout() || !throttled(err) && attempt >= cmp.Or(configuredAttempts, brokenAttempts) {
				return 0, err
			}
			pause := min(firstPause<<min(max(attempt-1, 0), 10), longestPause)
			return pause/2 + rand.N(pause/2), nil
		})
		o.Retryables = append(o.Retryables, retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
	})
}
