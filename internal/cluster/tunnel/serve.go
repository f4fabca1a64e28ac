package tunnel

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"kcm/internal/cluster/tunnel/live"
	"kcm/internal/cluster/tunnel/openssh"
	"kcm/internal/host/background"
	"kcm/internal/host/disk"
	"kcm/internal/kubeconfig/route"
	"kcm/internal/text"
	"kcm/internal/text/hint"
)

// ServeCommand is the argument that makes kcm call [Serve].
const ServeCommand = "__tunnel"

const (
	watchInterval = 250 * time.Millisecond
	// retryPause keeps a client that retries quickly from flooding the hop with logins.
	retryPause = time.Second
)

// An order tells a new process what to serve.
type order struct {
	Call    route.Call
	Idle    time.Duration
	Client  int
	Prompts openssh.Prompts
}

// A server is the process behind one tunnel: a CONNECT proxy for one address.
type server struct {
	order
	hop  hop
	slot background.Slot

	// opening lets one connection at a time open the link. It guards the next three.
	opening  sync.Mutex
	link     *link
	failure  error
	failedAt time.Time

	mu          sync.Mutex
	connections int
	lastUsed    time.Time
}

// Serve reads an order from [Open], and runs that tunnel until it is idle, its
// record is deleted or ctx ends.
func Serve(ctx context.Context, input io.Reader) error {
	s := &server{lastUsed: time.Now()}
	err := json.NewDecoder(input).Decode(&s.order)
	if err != nil {
		return err
	}
	if s.hop, err = checkRoute(s.Call.Route); err != nil {
		return err
	}
	s.slot = live.Slot(s.Call.Port)
	release, err := s.slot.Claim(ctx, stopTimeout)
	if err != nil {
		return err
	}
	defer release()
	listener, err := net.Listen("tcp", s.Call.Address())
	if err != nil {
		return err
	}
	if err := s.record(live.Opening, nil).Save(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	// Only the first attempt can ask: the call that started it is gone after that.
	s.opening.Lock()
	s.count(+1)
	go func() {
		defer s.count(-1)
		defer s.opening.Unlock()
		s.open(ctx, s.Prompts)
	}()
	go s.accept(ctx, listener)
	s.watch(ctx)

	cancel()
	_ = disk.Remove(s.slot.RecordPath()) // "kcm tunnel stop" may have
	err = listener.Close()
	s.opening.Lock() // for good, so that nothing opens again
	if s.link != nil {
		s.link.close()
	}
	return err
}

// watch returns when the tunnel should end.
func (s *server) watch(ctx context.Context) {
	for ctx.Err() == nil && s.slot.Wanted() {
		s.mu.Lock()
		idle := s.connections == 0 && s.slot.Idle(s.lastUsed, s.Idle)
		s.mu.Unlock()
		if idle {
			return
		}
		time.Sleep(watchInterval)
	}
}

func (s *server) count(connections int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections += connections
	s.lastUsed = time.Now()
}

func (s *server) record(state live.State, failure error) live.Record {
	r := live.Record{Route: s.Call.Route, PID: os.Getpid(), State: state, Since: time.Now(), Idle: s.Idle, Client: s.Client}
	if failure != nil {
		r.Error, r.Hint = failure.Error(), hint.Of(failure)
	}
	return r
}

// setState must not bring back a record that was deleted to stop this process.
func (s *server) setState(state live.State, failure error) {
	if s.slot.Wanted() {
		_ = s.record(state, failure).Save() // a caller that waits for it times out
	}
}

// open replaces the link. The caller holds s.opening.
func (s *server) open(ctx context.Context, prompts openssh.Prompts) {
	if s.link != nil {
		s.link.close()
	}
	s.setState(live.Opening, nil)
	l, err := openLink(ctx, s.hop, s.Call, prompts)
	s.link, s.failure = l, nil
	if err != nil {
		s.failure, s.failedAt = err, time.Now()
		s.setState(live.Down, err)
		return
	}
	s.setState(live.Open, nil)
	go func() {
		<-l.ended
		s.opening.Lock()
		defer s.opening.Unlock()
		if s.link == l {
			s.setState(live.Down, nil)
		}
	}()
}

// dial connects to the server, and opens the link again if it has dropped or is
// the one that was found dead.
func (s *server) dial(ctx context.Context, dead *link) (*linkConn, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.link != nil && s.link != dead {
		select {
		case <-s.link.ended: // another program may have its port by now
		default:
			if conn, err := s.link.dial(); err == nil {
				return conn, nil
			}
		}
	}
	if s.failure == nil || time.Since(s.failedAt) > retryPause {
		s.open(ctx, "")
	}
	if s.failure != nil {
		return nil, s.failure
	}
	return s.link.dial()
}

func (s *server) accept(ctx context.Context, listener net.Listener) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(pollInterval) // out of descriptors, until a connection ends
			continue
		}
		s.count(+1)
		go func() {
			defer s.count(-1)
			defer client.Close()
			s.carry(ctx, client)
		}()
	}
}

// carry answers one CONNECT request.
func (s *server) carry(ctx context.Context, client net.Conn) {
	const maxRequest = 64 << 10
	_ = client.SetReadDeadline(time.Now().Add(openTimeout)) // the read reports a closed connection
	reader := bufio.NewReader(io.LimitReader(client, maxRequest))
	request, err := http.ReadRequest(reader)
	if err != nil {
		return
	}
	_ = client.SetReadDeadline(time.Time{})
	if request.Method != http.MethodConnect || !strings.EqualFold(request.Host, s.Call.To) {
		refuse(client, http.StatusForbidden, `this tunnel leads to another server; run "kcm tunnel apply"`)
		return
	}
	upstream, err := s.dial(ctx, nil)
	if err != nil {
		refuse(client, http.StatusBadGateway, cannotOpen(s.Call.Route, err).Error())
		return
	}
	defer upstream.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	hello, err := readHello(reader)
	if err != nil {
		return
	}
	answer, err := upstream.greet(hello)
	if errors.Is(err, errDead) {
		if upstream, err = s.dial(ctx, upstream.link); err != nil {
			return // the client's next attempt is told why
		}
		defer upstream.Close()
		answer, err = upstream.greet(hello)
	}
	if err != nil {
		return
	}
	// TLS has no use for half a connection, so the end of either side ends both.
	go func() {
		defer upstream.Close()
		if _, err := io.CopyN(upstream, reader, int64(reader.Buffered())); err == nil {
			_, _ = io.Copy(upstream, client)
		}
	}()
	_, _ = io.Copy(client, io.MultiReader(bytes.NewReader(answer), upstream))
}

// refuse puts the reason in the status line, which is all that Go's clients show.
func refuse(client io.Writer, status int, reason string) {
	fmt.Fprintf(client, "HTTP/1.1 %d kcm: %s\r\nContent-Length: 0\r\n\r\n", status, text.Safe(reason))
}
