//go:build unix

package guard

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"time"

	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// kubelet stands in for a node. Its logs never end, and a command or a forwarded port
// sends back what it is sent.
func kubelet(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/containerLogs/") {
		fmt.Fprintln(w, "first line")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"v4.channel.k8s.io", "portforward.k8s.io"}); err != nil {
		return
	}
	opened := make(chan httpstream.Stream, 8)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(s httpstream.Stream, accepted <-chan struct{}) error {
		go func() {
			<-accepted
			opened <- s
		}()
		return nil
	})
	if conn == nil {
		return
	}
	defer conn.Close()
	streams := map[string]httpstream.Stream{}
	for streams["error"] == nil || streams["data"] == nil && (streams["stdin"] == nil || streams["stdout"] == nil || streams["stderr"] == nil) {
		select {
		case s := <-opened:
			streams[s.Headers().Get("streamType")] = s
		case <-conn.CloseChan():
			return
		}
	}
	// The client sees any failure here as a missing answer.
	if data := streams["data"]; data != nil {
		_, _ = io.Copy(data, data)
		return
	}
	_, _ = io.Copy(streams["stdout"], streams["stdin"])
	fmt.Fprint(streams["error"], `{"status":"Success"}`)
	for _, s := range streams {
		_ = s.Close()
	}
	<-conn.CloseChan()
}

func (m machine) addRunningPod() {
	node := httptest.NewTLSServer(http.HandlerFunc(kubelet))
	m.t.Cleanup(func() {
		node.CloseClientConnections()
		node.Close()
	})
	objects := m.Write(m.t, "pod.yaml", fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: node}, status: {
  addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: node, containers: [{name: c, image: i}]}}
`, node.Listener.Addr().(*net.TCPAddr).Port))
	for _, args := range [][]string{
		{"create", "-f", objects},
		{"patch", "pod", "web", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Running"}}`},
	} {
		if r := m.admin(args...); r.Code != 0 {
			m.t.Fatal(r)
		}
	}
}

func (m machine) testStreams() {
	m.addRunningPod()
	m.protect("read-only")
	term := m.open()
	term.works("kcm use prod")
	term.works("kubectl logs -f web >log 2>&1 &")
	m.awaitFile("log", "first line")

	connections := []string{"exec -i web -- cat", "attach -i web", "port-forward web :80", "get --raw /api/v1/nodes/node/proxy/pods"}
	for _, websockets := range []string{"true", "false"} {
		term.works(fmt.Sprintf("export KUBECTL_REMOTE_COMMAND_WEBSOCKETS=%s KUBECTL_PORT_FORWARD_WEBSOCKETS=%[1]s", websockets))
		for _, line := range connections {
			term.fails("kubectl "+line, "kcm unlock prod")
		}
		term.works("kcm unlock --yes")
		term.works("echo echoed | kubectl exec -i web -- cat", "echoed")

		output := "forward-" + websockets
		term.works("kubectl port-forward --address 127.0.0.1 web :80 >" + output + " 2>&1 &")
		address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(m.awaitFile(output, "-> 80"))
		conn, err := net.Dial("tcp", address)
		if err != nil {
			m.t.Fatal(err)
		}
		defer conn.Close()
		if err := conn.SetDeadline(time.Now().Add(30 * time.Second)); err != nil {
			m.t.Fatal(err)
		}
		fmt.Fprint(conn, "ping")
		if _, err := io.ReadFull(conn, make([]byte, len("ping"))); err != nil {
			m.t.Fatal(err)
		}
		term.works("kcm lock")
		m.awaitFile(output, "lost connection to pod")
	}
	// The log needed no unlock, so it is still being followed.
	term.works("jobs -r", "kubectl logs")
}
