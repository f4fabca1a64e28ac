package tunnel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// silenceLimit is how long a link may bring no byte at all after a client's hello. It
// leaves time to open another within the ten seconds that kubectl allows a handshake.
const silenceLimit = 3 * time.Second

// errDead is for a link whose forwarder still accepts connections, but carries nothing.
// That is what a laptop's sleep leaves, or a session that cannot be resumed.
var errDead = errors.New("no bytes come back")

// A linkConn is one connection through a link.
type linkConn struct {
	net.Conn
	link *link
}

func (c *linkConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.link.heard.Add(1)
	}
	return n, err
}

// readHello returns the first TLS record of a client. It holds no request, so it can be
// sent a second time.
func readHello(client *bufio.Reader) ([]byte, error) {
	const headerSize, handshake = 5, 22
	header, err := client.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	size := client.Buffered()
	if header[0] == handshake {
		size = headerSize + int(binary.BigEndian.Uint16(header[3:]))
	}
	hello := make([]byte, size)
	_, err = io.ReadFull(client, hello)
	return hello, err
}

// greet sends a client's hello, and returns the first bytes of the answer. A link that
// is only busy, or that reports a server which is down, gives another error than errDead.
func (c *linkConn) greet(hello []byte) ([]byte, error) {
	said := len(c.link.output.String())
	_, _ = c.Write(hello) // the read reports a closed connection
	answer := make([]byte, 4<<10)
	for {
		heard := c.link.heard.Load()
		_ = c.SetReadDeadline(time.Now().Add(silenceLimit))
		n, err := c.Read(answer)
		silent := errors.Is(err, os.ErrDeadlineExceeded)
		switch {
		case n > 0:
			return answer[:n], c.SetReadDeadline(time.Time{})
		case c.link.heard.Load() == heard && (silent || c.link.complaint(said) == ""):
			return nil, errDead
		case !silent:
			return nil, err
		}
	}
}
