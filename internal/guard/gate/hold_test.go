package gate

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kcm/internal/guard/approval"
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
			if open := approval.Waiting(); len(open) > 0 && len(answers) > 0 {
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
