package gate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"kcm/internal/guard/gate/ready"
	"kcm/internal/host/background"
)

const (
	// idleLimit is longer than [ready.TokenLife], so a client that comes back after the gate
	// has exited runs the plugin again, which starts another.
	idleLimit = 15 * time.Minute
	// drainLimit is how long a replaced gate goes on serving the streams that it has.
	drainLimit   = 12 * time.Hour
	pollInterval = 200 * time.Millisecond
)

// What the gate tells the plugin that starts it. Anything else is an error's text.
const (
	reportReady     = "ready"
	reportPortTaken = "port taken"
)

// Serve runs the gate on a port until it is idle, or its record is removed.
// It writes one line to report, and closes it.
func Serve(ctx context.Context, port int, report io.WriteCloser) error {
	d, err := listen(ctx, port)
	switch {
	case err == nil:
		fmt.Fprintln(report, reportReady)
	case errors.Is(err, errPortTaken):
		fmt.Fprintln(report, reportPortTaken)
	default:
		fmt.Fprintln(report, err)
	}
	_ = report.Close() // the plugin may have gone
	if err != nil {
		return err
	}
	d.run(ctx, idleLimit)
	return nil
}

// A daemon is a gate that holds its port.
type daemon struct {
	slot     background.Slot
	proxy    *proxy
	listener net.Listener
	release  func()
	// active counts requests, upgraded ones included, which net/http does not.
	active   atomic.Int64
	lastUsed atomic.Int64
}

var errPortTaken = errors.New("another program has the gate's port")

func listen(ctx context.Context, port int) (*daemon, error) {
	slot, build := ready.Slot(port), ready.Build()
	id, err := readIdentity()
	if err != nil {
		return nil, err
	}
	key, err := x509.ParseECPrivateKey(id.CertificateKey)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", ready.IdentityPath(), err)
	}
	release, err := slot.Claim(ctx, patience)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		release()
		return nil, fmt.Errorf("%w: %w", errPortTaken, err)
	}
	if err := ready.RecordFormat.SaveUnflushed(slot.RecordPath(), ready.Record{Process: os.Getpid(), Build: build}); err != nil {
		defer release()
		return nil, errors.Join(err, listener.Close())
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{id.Certificate}, PrivateKey: key}},
		// On loopback a connection is cheap, and HTTP/2 only adds work to each request.
		NextProtos: []string{"http/1.1"},
		// Each kubectl makes a new connection, and this curve makes that the cheapest.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256},
	}
	return &daemon{slot: slot, proxy: newProxy(id), listener: tls.NewListener(listener, config), release: release}, nil
}

func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.active.Add(1)
	defer func() {
		d.lastUsed.Store(time.Now().UnixNano())
		d.active.Add(-1)
	}()
	d.proxy.ServeHTTP(w, r)
}

func (d *daemon) run(ctx context.Context, idle time.Duration) {
	server := &http.Server{Handler: d, ErrorLog: silent, ReadHeaderTimeout: 30 * time.Second}
	defer server.Close()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = server.Serve(d.listener) // it ends when the listener does
	}()
	for ctx.Err() == nil && d.isWanted(idle) {
		select {
		case <-stopped:
			d.release()
			return
		case <-time.After(pollInterval):
		}
	}

	// A successor can have the port at once. Open streams go on here, under the same checks.
	go func() { _ = server.Shutdown(ctx) }()
	<-stopped
	d.release()
	for deadline := time.Now().Add(drainLimit); ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
		if _, err := os.Stat(ready.IdentityPath()); err != nil || d.active.Load() == 0 {
			return
		}
	}
}

// isWanted reports whether nobody has asked this gate to leave, and a client has used it
// or been sent to it lately.
func (d *daemon) isWanted(idle time.Duration) bool {
	return d.slot.Wanted() && (d.active.Load() > 0 || !d.slot.Idle(time.Unix(0, d.lastUsed.Load()), idle))
}
