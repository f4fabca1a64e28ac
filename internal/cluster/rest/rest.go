// Package rest calls the JSON APIs of clouds, Rancher and Vault. A token goes only
// to the endpoint that it was meant for, and never into an error.
package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"kcm/internal/host/bounded"
	"kcm/internal/host/trace"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

const (
	// Parallel is how many requests a client has under way at once.
	Parallel = 32
	// MaxPages ends a list whose pages never do.
	MaxPages = 1000

	callTimeout = 30 * time.Second
	firstPause  = 100 * time.Millisecond
	// patience is the most that one call waits, in all, between attempts.
	patience = time.Minute
	// A throttled call is worth more attempts than a broken one.
	throttledAttempts, brokenAttempts = 8, 3
)

// A Client calls one endpoint.
type Client struct {
	base  *url.URL
	http  *http.Client
	slots chan struct{}
	// untrusted is that of the client's network.
	untrusted string
}

// New returns a client for an endpoint. setting names where that came from.
func New(endpoint, setting string) (*Client, error) { return Network{}.Client(endpoint, setting) }

// Client is [New] over this network.
func (n Network) Client(endpoint, setting string) (*Client, error) {
	base, err := url.Parse(endpoint)
	if err != nil || !isSafe(base) {
		return nil, hint.With(fmt.Errorf("%s is %q, which is not an HTTPS address", setting, secret.URL(endpoint)),
			"it must begin with https://, or with http:// for this machine only")
	}
	client := &http.Client{Transport: trace.Transport{Next: n.Transport()}, CheckRedirect: n.checkRedirect, Timeout: callTimeout}
	return &Client{base, client, make(chan struct{}, Parallel), n.untrusted}, nil
}

// Close drops the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// URL returns the address of a path under the endpoint.
func (c *Client) URL(path string, query url.Values) string {
	u := *c.base
	u.Path, u.RawPath, u.RawQuery = strings.TrimSuffix(u.Path, "/")+path, "", query.Encode()
	return u.String()
}

func origin(u *url.URL) string {
	return strings.ToLower(u.Scheme + "://" + strings.TrimSuffix(u.Host, ":443"))
}

// A Login is what a request presents.
type Login struct {
	Token string
	// Header holds further fields.
	Header map[string]string
}

// Call sends a request without a body, and decodes the JSON object that comes
// back. It tries again after throttling and faults that may pass, so the request
// must be safe to repeat. The address must be at the client's endpoint.
func Call[T any](ctx context.Context, c *Client, login Login, method, address string) (*T, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, fmt.Errorf("%s gave a link that is not an address", c.base.Host)
	}
	if origin(req.URL) != origin(c.base) {
		return nil, hint.With(fmt.Errorf("%s gave a link to another host, %q, which was not followed", c.base.Host, origin(req.URL)),
			"a token goes only to its own endpoint; check any proxy or endpoint override")
	}
	if login.Token != "" {
		req.Header.Set("Authorization", "Bearer "+login.Token)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "kcm")
	for name, value := range login.Header {
		req.Header.Set(name, value)
	}
	body, err := c.persist(req, login.Token)
	if err != nil {
		return nil, err
	}
	var (
		answer *T
		failed struct{ Error *struct{} }
	)
	if json.Unmarshal(body, &answer) != nil || answer == nil || json.Unmarshal(body, &failed) != nil || failed.Error != nil {
		return nil, hint.With(fmt.Errorf("the answer from %s is not what its API documents", c.base.Host),
			"check any proxy or endpoint override")
	}
	return answer, nil
}

func (c *Client) persist(req *http.Request, token string) ([]byte, error) {
	ctx, waited := req.Context(), time.Duration(0)
	select {
	case c.slots <- struct{}{}:
		// A waiting call keeps its slot, so throttling slows the whole client.
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for attempt := 1; ; attempt++ {
		body, err := c.send(req, token)
		if err == nil {
			return body, nil
		}
		attempts, pause := brokenAttempts, firstPause<<(attempt-1)
		pause = pause/2 + rand.N(pause)
		if e, ok := errors.AsType[*Error](err); ok {
			attempts, pause = e.attempts(), max(pause, e.retryAfter)
		} else if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
			attempts = 1
		}
		if waited += pause; ctx.Err() == nil && (attempt >= attempts || waited > patience) {
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) send(req *http.Request, token string) ([]byte, error) {
	resp, err := c.http.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && c.untrusted != "" {
		return nil, hint.With(fmt.Errorf("%s is not trusted: %w", c.base.Host, err), "%s", c.untrusted)
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot reach %s: %w", c.base.Host, err), "check the network, and HTTPS_PROXY if you need a proxy")
	}
	defer resp.Body.Close()
	body, err := bounded.All(resp.Body, bounded.Limit)
	if resp.StatusCode != http.StatusOK {
		return nil, refusal(resp, body, token)
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the answer from %s: %w", c.base.Host, err), "try again")
	}
	return body, nil
}

// An Error is an answer other than 200.
type Error struct {
	Status int
	// Code is the API's own word for the fault, such as "SERVICE_DISABLED".
	Code string
	// Body is the answer as it came. It is not safe to print.
	Body string

	message    string
	retryAfter time.Duration
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%s)", e.message, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, e.Code)))
}

// Hint is the remedy for faults that are alike in every API.
func (e *Error) Hint() string {
	if e.attempts() > 1 {
		return "the service is busy or failing; try again later"
	}
	if e.Status/100 == 3 {
		return "kcm did not take the login there; use the HTTPS address of the server itself"
	}
	return ""
}

func (e *Error) attempts() int {
	switch {
	case e.Status == http.StatusTooManyRequests, e.Code == "RATE_LIMIT_EXCEEDED":
		return throttledAttempts
	case e.Status >= http.StatusInternalServerError:
		return brokenAttempts
	}
	return 1
}

// Refusal returns the API's answer in err, or the zero Error.
func Refusal(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return *e
	}
	return Error{}
}

func refusal(resp *http.Response, body []byte, token string) *Error {
	// Azure's code is a word. Google's is a number, and its words come apart.
	var answer struct {
		Error struct {
			Code, Message, Status string
			Details               []struct{ Reason string }
		}
		// These are Rancher's and Vault's.
		Message string
		Errors  []string
	}
	_ = json.Unmarshal(body, &answer) // What fits is filled in all the same.
	code := cmp.Or(answer.Error.Code, answer.Error.Status)
	for _, detail := range answer.Error.Details {
		code = cmp.Or(detail.Reason, code)
	}
	said := cmp.Or(answer.Error.Message, answer.Message, strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " "))
	message := cmp.Or(secret.Message(said, token), strings.ToLower(http.StatusText(resp.StatusCode)))
	seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32)
	return &Error{resp.StatusCode, secret.Message(code, token), string(body), message, time.Duration(seconds) * time.Second}
}
