package gate

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kcm/internal/guard/approval"
	"kcm/internal/guard/change"
	"kcm/internal/guard/gate/ready"
	"kcm/internal/guard/policy"
	"kcm/internal/host/process"
)

// A notebook is a server that notes each request, and answers with the object that it was sent.
type notebook struct {
	mu    sync.Mutex
	lines []string
}

func (n *notebook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, strings.TrimSpace(r.Method+" "+r.URL.RawQuery+string(body)))
	if len(body) == 0 {
		body = []byte("{}")
	}
	_, _ = w.Write(body)
}

func (n *notebook) take() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	lines := n.lines
	n.lines = nil
	return lines
}

// answerAtDesk gives each question the next answer that is sent to it, if one is there.
func answerAtDesk(t *testing.T) chan<- approval.Answer {
	closeDesk, err := approval.OpenDesk(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	answers := make(chan approval.Answer, 1)
	var desk sync.WaitGroup
	desk.Go(func() {
		defer closeDesk()
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			// In the other order, an answer could go to a question that has just been withdrawn.
			if len(answers) == 0 {
				continue
			}
			if open := approval.Waiting(); len(open) > 0 {
				if _, err := open[0].Answer(<-answers); err != nil {
					t.Error(err)
				}
			}
		}
	})
	t.Cleanup(desk.Wait)
	return answers
}

func TestAHeldWriteIsSentOnlyAfterAYes(t *testing.T) {
	var server notebook
	r, _ := newQuickRig(t, server.ServeHTTP)
	defer func(usual time.Duration) { approval.Patience = usual }(approval.Patience)
	program := func(pid int) caller {
		info, _ := process.Describe(pid)
		c := r.at(policy.Approve)
		// With a terminal, the question would go to whoever runs this test.
		if info.Terminal == "" {
			c.token = ready.WithCommand(c.token, info.ID)
		}
		return c
	}
	one, other := program(os.Getpid()), program(os.Getppid())
	check := func(c caller, refusal string) {
		t.Helper()
		got := c.do(t, request{method: http.MethodPatch, path: pod, body: `{"a":1}`})
		if sent := slices.Contains(server.take(), `PATCH {"a":1}`); sent != (refusal == "") || got.refused() == sent || !strings.Contains(got.body, refusal) {
			t.Fatalf("want %q, got %v, sent: %t", refusal, got, sent)
		}
	}
	check(one, "nobody to ask")
	answers := answerAtDesk(t)
	for _, step := range []struct {
		by      caller
		answer  approval.Answer
		refusal string
	}{
		{one, approval.No, "was no"}, {one, approval.Yes, ""}, {one, "", "nobody answered"},
		{one, approval.All, ""}, {one, "", ""}, {other, "", "nobody answered"},
	} {
		if approval.Patience = 100 * time.Millisecond; step.answer != "" {
			approval.Patience = time.Minute
			answers <- step.answer
		}
		check(step.by, step.refusal)
	}
}

// whileAsked runs work once a question is open, and then gives the answers.
func whileAsked(t *testing.T, work func(), answers ...approval.Answer) {
	desk := answerAtDesk(t)
	go func() {
		for len(approval.Waiting()) == 0 && t.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		work()
		for _, answer := range answers {
			desk <- answer
		}
	}()
}

func TestAYesDoesNotCoverAnObjectThatWasReplacedMeanwhile(t *testing.T) {
	var generation, sent atomic.Int32
	r, _ := newQuickRig(t, func(w http.ResponseWriter, got *http.Request) {
		if got.Method == http.MethodDelete {
			sent.Add(1)
		}
		_, _ = fmt.Fprintf(w, `{"metadata":{"uid":"%d"}}`, generation.Load())
	})
	whileAsked(t, func() { generation.Add(1) }, approval.Yes, approval.No)
	if got := r.at(policy.Approve).do(t, request{method: http.MethodDelete, path: pod}); sent.Load() > 0 || !strings.Contains(got.body, "was no") {
		t.Errorf("got %v, and %d deletions", got, sent.Load())
	}
}

func TestAYesDoesNotCoverAClusterThatWasLockedMeanwhile(t *testing.T) {
	var server notebook
	r, env := newQuickRig(t, server.ServeHTTP)
	running := r.underRule(t, env, policy.Approve)
	whileAsked(t, func() { setRule(t, env, policy.Locked) }, approval.Yes)
	if got := running.do(t, request{method: http.MethodDelete, path: pod}); slices.Contains(server.take(), "DELETE") || !strings.Contains(got.body, "prod is locked") {
		t.Errorf("got %v", got)
	}
}

func TestAllCoversOneClusterForAWhile(t *testing.T) {
	var all commands
	on := func(cluster string) *command {
		return all.of(&client{token: token{Target: Target{Cluster: cluster}}, command: process.Self()})
	}
	on("prod").noteAnswer(approval.All, "", nil)
	if here, elsewhere := on("prod").isAllowed(change.Ref{}), on("other").isAllowed(change.Ref{}); !here || elsewhere {
		t.Errorf("allowed on its own cluster: %t; on another: %t", here, elsewhere)
	}
	if on("prod").allUntil = on("prod").allUntil.Add(-allLimit); on("prod").isAllowed(change.Ref{}) {
		t.Error("it outlasts its limit")
	}
}

func TestARecordedWriteCostsOneMoreRequest(t *testing.T) {
	var server notebook
	r, _ := newQuickRig(t, server.ServeHTTP)
	unlockFor(t, "here", time.Hour)
	for method, want := range map[string][]string{"GET": {"GET"}, "PATCH": {"GET", "PATCH"}, "DELETE": {"GET", "DELETE"}} {
		r.at(policy.ReadOnly).must(t, method, pod, "")
		if got := server.take(); !slices.Equal(got, want) {
			t.Errorf("%s sends %q", method, got)
		}
	}
}
