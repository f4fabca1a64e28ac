package testcluster

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience only bounds a hang. A start takes seconds on an idle machine.
const patience = 3 * time.Minute

type process struct {
	log    string
	exited chan struct{}
}

// start runs a program until the test ends, and shows its log if the test failed.
func (c *Cluster) start(t testing.TB, program string, args ...string) process {
	t.Helper()
	name := filepath.Base(program)
	log, err := os.CreateTemp(c.dir, name+"-*.log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := c.env.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := process{log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The log says more than the exit status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have exited already.
		<-p.exited
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, p.tail())
		}
	})
	return p
}

func (p process) tail() string {
	content, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(len(lines)-10, 0):], "\n")
}

// serve starts a program on free ports and waits until it is ready. Another
// process can take a port before the program does, so it tries a few times.
func (c *Cluster) serve(t testing.TB, program string, ports int, args func(ports []string) []string, ready func() bool) {
	t.Helper()
	for tries := 1; ; tries++ {
		p := c.start(t, program, args(freePorts(t, ports))...)
		if p.await(ready) {
			return
		}
		if tries == 5 || !strings.Contains(p.tail(), "address already in use") {
			t.Fatalf("%s did not become ready", filepath.Base(program))
		}
	}
}

func (p process) await(ready func() bool) bool {
	limit := time.After(patience)
	for !ready() {
		select {
		case <-p.exited:
			return false
		case <-limit:
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
	return true
}

func freePorts(t testing.TB, n int) []string {
	t.Helper()
	var ports []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		ports = append(ports, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func answers(client *http.Client, url string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
