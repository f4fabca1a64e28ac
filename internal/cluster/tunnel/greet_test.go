package tunnel

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestOnlyALinkThatCarriesNothingIsDead(t *testing.T) {
	for name, c := range map[string]struct {
		server func(net.Conn, *link)
		answer string
		dead   bool
	}{
		"it answers":  {func(c net.Conn, _ *link) { _, _ = io.WriteString(c, "hi") }, "hi", false},
		"it is quiet": {func(net.Conn, *link) { time.Sleep(time.Minute) }, "", true},
		"it hangs up": {func(net.Conn, *link) {}, "", true},
		"the server is down": {func(_ net.Conn, l *link) {
			_, _ = io.WriteString(&l.output, "channel 2: open failed")
		}, "", false},
		"another connection keeps it busy": {func(c net.Conn, l *link) {
			for range 10 {
				time.Sleep(silenceLimit / 3)
				l.heard.Add(1)
			}
			_, _ = io.WriteString(c, "hi")
		}, "hi", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			l := &link{}
			go func() {
				defer far.Close()
				_, _ = io.ReadFull(far, make([]byte, len("hello")))
				c.server(far, l)
			}()
			answer, err := (&linkConn{near, l}).greet([]byte("hello"))
			if string(answer) != c.answer || errors.Is(err, errDead) != c.dead {
				t.Errorf("%s: got %q and %v", name, answer, err)
			}
			time.Sleep(time.Hour) // for the server to end; this clock is not real
		})
	}
}

func TestAHelloThatComesInPiecesIsReadWhole(t *testing.T) {
	const record = "\x16\x03\x01\x00\x03abc"
	hello, err := readHello(bufio.NewReader(iotest.OneByteReader(strings.NewReader(record + "next"))))
	if string(hello) != record || err != nil {
		t.Errorf("got %q and %v", hello, err)
	}
}
