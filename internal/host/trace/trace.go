// Package trace carries the lines of --verbose from where things happen to where
// they are printed. Users attach them to bug reports, so a line never holds a
// header, a body, a query, a program's arguments or its output.
package trace

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"
)

type printerKey struct{}

// With returns a context whose lines go to print, which must be safe for concurrent use.
func With(ctx context.Context, print func(line string)) context.Context {
	return context.WithValue(ctx, printerKey{}, print)
}

// On reports whether anyone reads the lines.
func On(ctx context.Context) bool { return ctx.Value(printerKey{}) != nil }

// Printf adds a line.
func Printf(ctx context.Context, format string, args ...any) {
	if print, ok := ctx.Value(printerKey{}).(func(string)); ok {
		print(fmt.Sprintf(format, args...))
	}
}

// Done adds a line for a step that began at start and has just ended.
func Done(ctx context.Context, start time.Time, step, result string) {
	Printf(ctx, "%s: %s (%d ms)", step, result, time.Since(start).Milliseconds())
}

// Ran adds a line for a program that began at start and has ended, or could not start.
func Ran(ctx context.Context, start time.Time, cmd *exec.Cmd) {
	result := "did not start"
	if cmd.ProcessState != nil {
		result = cmd.ProcessState.String()
	}
	Done(ctx, start, "run "+filepath.Base(cmd.Path), result)
}

// A Transport adds a line for each request whose context is traced.
type Transport struct {
	// Next sends the request. It defaults to [http.DefaultTransport].
	Next http.RoundTripper
	// Describe names a request. The default is its method, host and path.
	Describe func(*http.Request) string
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	start := time.Now()
	resp, err := t.next().RoundTrip(req)
	ctx := req.Context()
	if !On(ctx) {
		return resp, err
	}
	call := req.Method + " " + req.URL.Host + req.URL.Path
	if t.Describe != nil {
		call = t.Describe(req)
	}
	if err != nil {
		Done(ctx, start, call, err.Error())
		return resp, err
	}
	result := fmt.Sprint(resp.StatusCode, " ", http.StatusText(resp.StatusCode))
	// A cloud's support asks for this.
	if id := cmp.Or(resp.Header.Get("X-Amzn-Requestid"), resp.Header.Get("X-Ms-Request-Id")); id != "" {
		result += ", request " + id
	}
	Done(ctx, start, call, result)
	return resp, nil
}

// CloseIdleConnections is for [http.Client.CloseIdleConnections].
func (t Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.next()}).CloseIdleConnections()
}

func (t Transport) next() http.RoundTripper {
	if t.Next == nil {
		return http.DefaultTransport
	}
	return t.Next
}
