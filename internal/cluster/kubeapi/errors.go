package kubeapi

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"kcm/internal/text"
	"kcm/internal/text/secret"
)

// Every failed call is one of these for [errors.Is], unless the caller cancelled
// it or gave a malformed name. The error itself is one line with the particulars,
// and has a hint.
var (
	// ErrConfig means that the context's own settings cannot be used.
	ErrConfig = errors.New("unusable settings")
	// ErrPlugin means that the credential plugin is missing, failed or hung.
	ErrPlugin = errors.New("credential plugin failed")
	// ErrUnreachable means that no working API server answered in time.
	ErrUnreachable = errors.New("unreachable")
	// ErrUntrusted means that the server's certificate did not pass.
	ErrUntrusted = errors.New("untrusted")
	// ErrUnauthorised means that the server does not know who is calling.
	ErrUnauthorised = errors.New("unauthorised")
	// ErrForbidden means that it does, and refuses.
	ErrForbidden = errors.New("forbidden")
	// ErrNotFound means that the API server itself says the object is absent.
	ErrNotFound = errors.New("not found")
)

const (
	runDoctor    = `run "kcm doctor"`
	checkNetwork = "check the network, VPN and proxy, and that the cluster still exists"
	checkAddress = `check the context's server address; "kcm sync" renews it for a synced cluster`
	checkTrust   = `if the cluster was rebuilt, "kcm sync" fetches its new certificate authority`
	checkLogin   = "log in again, and check that this identity has access to the cluster"
)

type failure struct {
	kind          error
	cause, remedy string
}

func (f failure) Error() string { return f.cause }
func (f failure) Hint() string  { return f.remedy }
func (f failure) Unwrap() error { return f.kind }

func fail(kind error, remedy, format string, args ...any) error {
	return failure{kind, text.Safe(fmt.Sprintf(format, args...)), text.Safe(remedy)}
}

// interrupted explains the end of ctx while waiting for who.
func (c *Client) interrupted(ctx context.Context, kind error, remedy, who string) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return fail(kind, remedy, "%s did not answer within %v", who, c.timeout())
}

func (c *Client) transportError(ctx context.Context, conn *connection, err error) error {
	host := conn.server.Host
	if ctx.Err() != nil {
		return c.interrupted(ctx, ErrUnreachable, checkNetwork, host)
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fail(ErrUntrusted, checkTrust, "%s is not trusted: %v", host, e.Err)
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		// crypto/tls gives an alert from the other side no type of its own.
		if e.Op == "remote error" && strings.Contains(e.Err.Error(), "certificate") {
			return fail(ErrUnauthorised, checkLogin, "%s refused the client certificate: %v", host, e.Err)
		}
		if e.Op == "dial" {
			err = e.Err
		}
	}
	return fail(ErrUnreachable, checkNetwork, "cannot reach %s: %s", host, secret.Message(err.Error(), conn.secrets...))
}

func statusError(conn *connection, r request, code int, body []byte) error {
	var status struct {
		Kind    string `json:"kind"`
		Message string `json:"message"`
		Details struct {
			Name string `json:"name"`
		} `json:"details"`
	}
	fromAPI := json.Unmarshal(body, &status) == nil && status.Kind == "Status"
	host := conn.server.Host
	switch {
	case code == http.StatusUnauthorized:
		return fail(ErrUnauthorised, checkLogin, "%s refused the credential", host)
	case fromAPI && code == http.StatusForbidden && strings.Contains(status.Message, `"system:anonymous"`):
		return fail(ErrUnauthorised, checkLogin, "%s got no credential that it knows", host)
	case fromAPI && code == http.StatusForbidden:
		return fail(ErrForbidden, `run "kubectl auth can-i --list" to see what this identity may do`, "not allowed to %s", r.action)
	case fromAPI && code == http.StatusNotFound && status.Details.Name != "":
		// An unknown path is a 404 too, but names no object.
		return fail(ErrNotFound, runDoctor, "cannot %s: not found", r.action)
	case fromAPI && code != http.StatusNotFound:
		return fail(ErrUnreachable, "try again later", "%s answered %d: %s", host, code, secret.Message(status.Message, conn.secrets...))
	}
	return fail(ErrUnreachable, checkAddress, "%s answered %d %s", host, code, http.StatusText(code))
}
