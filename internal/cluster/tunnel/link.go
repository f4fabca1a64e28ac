package tunnel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/host/background"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text/hint"
	"kcm/internal/text/secret"
)

const (
	openTimeout = 30 * time.Second
	// promptTimeout replaces it where a person may have to answer.
	promptTimeout = 5 * time.Minute
	probeTimeout  = 10 * time.Second
	pollInterval  = 10 * time.Millisecond
)

// A link is a running forwarder.
type link struct {
	address string
	stop    context.CancelFunc
	output  tail
	// heard counts the reads that brought bytes from the server, on any connection.
	heard atomic.Int64
	// ended is closed once the program has ended, and err is set by then. cleaned is
	// closed after that.
	ended, cleaned chan struct{}
	err            error
}

// openLink returns a link through which the server has answered. It lasts until it
// drops or life ends.
func openLink(life context.Context, h hop, call route.Call, prompts openssh.Prompts) (*link, error) {
	timeout := openTimeout
	if prompts != "" {
		timeout = promptTimeout
	}
	ctx, cancel := context.WithTimeout(life, timeout)
	defer cancel()
	l, err := startLink(ctx, life, h, call, prompts)
	if err != nil {
		return nil, err
	}
	conn, err := l.firstConnection(ctx)
	if err == nil {
		err = l.probe(ctx, conn, call.To)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func startLink(ctx, life context.Context, h hop, call route.Call, prompts openssh.Prompts) (*link, error) {
	spare, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	address := spare.Addr().(*net.TCPAddr)
	if err := spare.Close(); err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(life)
	f, err := h.forwarder(ctx, life, call, address.Port, prompts)
	if err != nil {
		stop()
		return nil, err
	}
	l := &link{address: address.String(), stop: stop, ended: make(chan struct{}), cleaned: make(chan struct{})}
	f.cmd.Stdout, f.cmd.Stderr = &l.output, &l.output
	go func() {
		err := background.RunChild(f.cmd)
		l.err = f.explain(err, l.output.String())
		close(l.ended)
		f.cleanUp()
		close(l.cleaned)
	}()
	return l, nil
}

func (l *link) close() {
	l.stop()
	<-l.cleaned
}

func (l *link) dial() (*linkConn, error) {
	conn, err := net.DialTimeout("tcp", l.address, probeTimeout)
	if err != nil {
		return nil, err
	}
	return &linkConn{conn, l}, nil
}

// firstConnection waits for the forwarder to listen, which it does once it has logged in.
func (l *link) firstConnection(ctx context.Context) (net.Conn, error) {
	for {
		if conn, err := l.dial(); err == nil {
			return conn, nil
		}
		select {
		case <-l.ended:
			return nil, l.err
		case <-ctx.Done():
			err := errors.New(strings.TrimSpace("it did not answer in time. " + secret.Message(l.output.String())))
			return nil, hint.With(err, "check the network, and that the hop is running")
		case <-time.After(pollInterval):
		}
	}
}

// probe checks that the hop reaches the server. A forwarder accepts a connection
// either way, so a client would see no more than "EOF". The handshake trusts nobody
// and sends nothing: any certificate or alert shows that a server is there.
func (l *link) probe(ctx context.Context, conn net.Conn, to string) error {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	said := len(l.output.String())
	host, _, _ := net.SplitHostPort(to) // checkRoute has read it
	err := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: x509.NewCertPool()}).HandshakeContext(ctx)
	if _, answered := errors.AsType[*tls.CertificateVerificationError](err); answered {
		return nil
	}
	const remedy = "check that the cluster is running, and that its firewall admits the hop"
	if ctx.Err() != nil {
		return hint.With(fmt.Errorf("%s does not answer from there", to), remedy)
	}
	// A server may also hang up on a name that it does not know, so only the
	// forwarder's own words count as a failure.
	if words := l.complaint(said); words != "" {
		return hint.With(fmt.Errorf("it cannot reach %s: %s", to, secret.Message(words)), remedy)
	}
	return nil
}

// complaint returns what the forwarder says of a connection that has just ended, if it
// could not reach the server. said is the length of its output before that connection.
func (l *link) complaint(said int) string {
	time.Sleep(200 * time.Millisecond)
	output := l.output.String()
	if words := output[min(said, len(output)):]; strings.Contains(words, "failed") {
		return words
	}
	return ""
}

// A tail keeps the end of a program's output.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(b []byte) (int, error) {
	const limit = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, b...)
	t.kept = t.kept[max(len(t.kept)-limit, 0):]
	return len(b), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}
