// Package standin is a loopback stand-in for the parts of AWS that kcm calls.
// Tests, the demo and the benchmark use it; it is never linked into kcm.
//
// It knows a caller by access key and session token, and takes the region from
// the signature's scope. It does not recompute signatures.
//
// It doubles as the HTTP proxy of whatever runs against it: a request for any
// other host is refused and recorded, never forwarded.
package standin

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	// URL is the endpoint of every service, and the proxy's address.
	URL string
	// Host is the host and port of URL.
	Host string

	http *http.Server
	mux  *http.ServeMux

	mu       sync.Mutex
	accounts map[string]*Account
	keys     map[string]Key
	roles    map[string]Role
	clusters map[scope]map[string]Cluster
	center   identityCenter
	// management is the account that every account's organisation is run from.
	management string
	faults     []*Fault
	latency    time.Duration
	throttle   float64
	dice       *rand.Rand
	pageSize   int
	serial     int
	calls      map[string]int
	strays     []string
	// silentRegion hangs up after silence.
	silentRegion string
	silence      time.Duration
}

// Start listens on a free loopback port. The server begins with
// [DefaultAccount], [DefaultKey] and no clusters.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the AWS stand-in: %w", err)
	}
	s := &Server{
		Host:     listener.Addr().String(),
		URL:      "http://" + listener.Addr().String(),
		mux:      http.NewServeMux(),
		accounts: map[string]*Account{},
		keys:     map[string]Key{},
		roles:    map[string]Role{},
		clusters: map[scope]map[string]Cluster{},
		calls:    map[string]int{},
	}
	s.AddKey(DefaultKey)
	s.mux.HandleFunc("GET /clusters", s.silenced(s.signed("ListClusters", s.listClusters)))
	s.mux.HandleFunc("GET /clusters/{cluster}", s.silenced(s.signed("DescribeCluster", s.describeCluster)))
	s.mux.HandleFunc("POST /listRegions", s.signed("ListRegions", s.listRegions))
	s.mux.HandleFunc("POST /{$}", s.serveRoot)
	s.mountIdentityCenter()
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() { _ = s.http.Close() }

// Handle mounts another service. The pattern is that of [http.ServeMux].
func (s *Server) Handle(pattern string, h http.Handler) { s.mux.Handle(pattern, h) }

// SetLatency delays each AWS call.
func (s *Server) SetLatency(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latency = d
}

// SetThrottle answers a share of AWS calls, from 0 to 1, with the service's
// throttling error.
func (s *Server) SetThrottle(share float64, seed uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttle, s.dice = share, rand.New(rand.NewPCG(seed, seed))
}

// SetPageSize caps every paged answer. Zero restores the services' own limits.
func (s *Server) SetPageSize(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageSize = n
}

// Calls counts the requests for an action such as "AssumeRole", refused ones
// included. The empty action counts all of them.
func (s *Server) Calls(action string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[action]
}

// ResetCalls sets every count to zero.
func (s *Server) ResetCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.calls)
}

// Strays returns the requests that were meant for another host.
func (s *Server) Strays() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.strays)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.Host != s.Host {
		s.mu.Lock()
		s.strays = append(s.strays, r.Method+" "+r.Host)
		s.mu.Unlock()
		http.Error(w, "the stand-in forwards nothing", http.StatusForbidden)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// A call is one request to an AWS action.
type call struct {
	*http.Request
	w      http.ResponseWriter
	action string
	// query marks the XML protocol of STS.
	query bool
	// key and region are set for a signed call.
	key    Key
	region string
}

// signed wraps an action that needs credentials. It runs with s.mu held.
func (s *Server) signed(action string, serve func(*call)) http.HandlerFunc {
	return s.unsigned(action, func(c *call) {
		if s.authenticate(c) && !s.faulted(c) {
			serve(c)
		}
	})
}

// unsigned wraps an action with counting, latency and throttling. It runs with
// s.mu held.
func (s *Server) unsigned(action string, serve func(*call)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, w: w, action: action, query: r.PostForm.Has("Action")}
		s.mu.Lock()
		s.calls[action]++
		s.calls[""]++
		latency := s.latency
		throttled := s.throttle > 0 && s.dice.Float64() < s.throttle || s.overLimit(c)
		s.mu.Unlock()
		if latency > 0 {
			select {
			case <-time.After(latency):
			case <-r.Context().Done():
				return
			}
		}
		switch {
		case throttled && c.query:
			c.fail(http.StatusBadRequest, "Throttling", "Rate exceeded")
		case throttled:
			c.fail(http.StatusTooManyRequests, "TooManyRequestsException", "Too Many Requests")
		default:
			s.mu.Lock()
			defer s.mu.Unlock()
			serve(c)
		}
	}
}

func (s *Server) authenticate(c *call) bool {
	_, credential, _ := strings.Cut(c.Header.Get("Authorization"), "Credential=")
	parts := strings.Split(credential, "/")
	if len(parts) < 4 {
		c.fail(http.StatusForbidden, "MissingAuthenticationToken", "Missing Authentication Token")
		return false
	}
	key, known := s.keys[parts[0]]
	c.key, c.region = key, parts[2]
	switch {
	// AWS gives one answer for bad keys and for a region that is not enabled.
	case !known || key.Token != c.Header.Get("X-Amz-Security-Token") || !s.accounts[key.Account()].reaches(c):
		c.fail(http.StatusForbidden, c.code("InvalidClientTokenId", "UnrecognizedClientException"),
			"The security token included in the request is invalid.")
	case !key.Expires.IsZero() && key.Expires.Before(time.Now()):
		c.fail(http.StatusForbidden, c.code("ExpiredToken", "ExpiredTokenException"),
			"The security token included in the request is expired")
	default:
		return true
	}
	return false
}

// code picks the spelling of an error code for the call's protocol.
func (c *call) code(query, other string) string {
	if c.query {
		return query
	}
	return other
}

func (c *call) fail(status int, code, message string) {
	if c.query {
		c.w.Header().Set("Content-Type", "text/xml")
		c.w.WriteHeader(status)
		_, _ = fmt.Fprintf(c.w, "<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>",
			code, escape(message))
		return
	}
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("X-Amzn-Errortype", code)
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(map[string]string{"__type": code, "message": message})
}

func reply[T any](c *call, body T) {
	c.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(c.w).Encode(body)
}

// decode reads a JSON body, and answers the call itself if it cannot.
func decode[T any](c *call, body *T) bool {
	if err := json.NewDecoder(c.Body).Decode(body); err != nil {
		c.fail(http.StatusBadRequest, "SerializationException", err.Error())
		return false
	}
	return true
}

func escape(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s))
	return b.String()
}

// page cuts the page that token names, and returns the next one's token.
func page[T any](s *Server, items []T, token string, asked, limit int) ([]T, string) {
	start, _ := strconv.Atoi(token)
	start = min(max(start, 0), len(items))
	end := start + min(cmp.Or(max(asked, 0), limit), cmp.Or(s.pageSize, limit), limit)
	if end >= len(items) {
		return append([]T{}, items[start:]...), ""
	}
	return items[start:end], strconv.Itoa(end)
}
