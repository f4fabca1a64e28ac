// Package ssm stands in for AWS Systems Manager and for the agent on an instance,
// closely enough that the real session-manager-plugin forwards ports through it.
// It dials loopback addresses only.
package ssm

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/websocket"

	"kcm/internal/testing/testenv"
)

// An Instance is a machine with the agent.
type Instance struct {
	ID      string
	Tags    map[string]string
	Offline bool
}

// A Session is what a StartSession call asked for.
type Session struct {
	Target, DocumentName string
	Parameters           map[string][]string
	// Key is the ID of the access key that signed the call, for Region.
	Key, Region string `json:"-"`
	Terminated  bool   `json:"-"`

	token string
}

// A Service is a running stand-in. Its methods are safe for concurrent use.
type Service struct {
	host      string
	instances []Instance

	mu        sync.Mutex
	sessions  []Session
	channels  []*channel
	throttled int
}

// Start adds the service to env's AWS stand-in.
func Start(env *testenv.Env, instances ...Instance) *Service {
	s := &Service{host: env.AWS.Host, instances: instances}
	env.AWS.Handle("POST /ssm/", http.HandlerFunc(s.serve))
	env.AWS.Handle("GET /ssm/channel/{session}", websocket.Server{Handler: s.connect})
	env.Set("AWS_ENDPOINT_URL_SSM", env.AWS.URL+"/ssm/")
	return s
}

// Sessions returns those that were started, oldest first.
func (s *Service) Sessions() []Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sessions)
}

// TimeOut ends every session, as AWS does with an idle one.
func (s *Service) TimeOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.channels {
		c.send("channel_closed", 0, []byte(`{"Output": "Your session timed out due to inactivity and has been terminated."}`))
	}
	s.channels = nil
}

// Silence makes the agent of every session stop answering, with its socket left open.
func (s *Service) Silence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.channels {
		c.silent.Store(true)
	}
}

// Drop closes the socket of every session. None can be resumed, as when the keys
// that the plugin was started with have expired.
func (s *Service) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.channels {
		_ = c.socket.Close()
	}
	s.channels = nil
}

// Throttle refuses the next calls.
func (s *Service) Throttle(calls int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttled = calls
}

type request struct {
	Session
	SessionID string `json:"SessionId"`
	NextToken string
	Filters   []struct {
		Key    string
		Values []string
	}
}

type object = map[string]any

func (s *Service) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var in request
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential, "/")
	answer := object{"__type": "InvalidAction"}
	if s.throttled > 0 {
		s.throttled--
		answer = object{"__type": "ThrottlingException", "Message": "Rate exceeded"}
	} else if err := json.NewDecoder(r.Body).Decode(&in); err == nil && len(scope) > 3 && scope[3] == "ssm" {
		in.Key, in.Region = scope[0], scope[2]
		switch r.Header.Get("X-Amz-Target") {
		case "AmazonSSM.DescribeInstanceInformation":
			answer = s.describe(in)
		case "AmazonSSM.StartSession":
			answer = s.start(in.Session)
		case "AmazonSSM.ResumeSession":
			answer = object{"__type": "ExpiredTokenException"}
		case "AmazonSSM.TerminateSession":
			if n, err := strconv.Atoi(in.SessionID); err == nil && n < len(s.sessions) {
				s.sessions[n].Terminated, answer = true, object{"SessionId": in.SessionID}
			}
		}
	}
	if answer["__type"] != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// describe gives one instance a page.
func (s *Service) describe(in request) object {
	if len(in.Filters) != 1 || !strings.HasPrefix(in.Filters[0].Key, "tag:") {
		return object{"__type": "InvalidFilterKey"}
	}
	matches := slices.DeleteFunc(slices.Clone(s.instances), func(i Instance) bool {
		return !slices.Contains(in.Filters[0].Values, i.Tags[strings.TrimPrefix(in.Filters[0].Key, "tag:")])
	})
	at, _ := strconv.Atoi(in.NextToken)
	if at >= len(matches) {
		return object{"InstanceInformationList": []object{}}
	}
	status := "Online"
	if matches[at].Offline {
		status = "ConnectionLost"
	}
	return object{"NextToken": strconv.Itoa(at + 1), "InstanceInformationList": []object{{"InstanceId": matches[at].ID, "PingStatus": status}}}
}

func (s *Service) start(session Session) object {
	if !slices.ContainsFunc(s.instances, func(i Instance) bool { return i.ID == session.Target && !i.Offline }) {
		return object{"__type": "TargetNotConnected", "Message": session.Target + " is not connected."}
	}
	if session.DocumentName != "AWS-StartPortForwardingSessionToRemoteHost" {
		return object{"__type": "InvalidDocument"}
	}
	for _, name := range []string{"host", "portNumber", "localPortNumber"} {
		if len(session.Parameters[name]) != 1 {
			return object{"__type": "InvalidParameters", "Message": name}
		}
	}
	id := strconv.Itoa(len(s.sessions))
	session.token = rand.Text()
	s.sessions = append(s.sessions, session)
	return object{"SessionId": id, "TokenValue": session.token, "StreamUrl": "ws://" + s.host + "/ssm/channel/" + id}
}

func (s *Service) connect(socket *websocket.Conn) {
	var greeting struct{ TokenValue string }
	n, err := strconv.Atoi(socket.Request().PathValue("session"))
	if err != nil || websocket.JSON.Receive(socket, &greeting) != nil {
		return
	}
	sessions := s.Sessions()
	if n >= len(sessions) || sessions[n].token != greeting.TokenValue {
		return
	}
	c := &channel{socket: socket, parameters: sessions[n].Parameters}
	s.mu.Lock()
	s.channels = append(s.channels, c)
	s.mu.Unlock()
	c.run()
}
