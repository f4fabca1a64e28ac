package ssm

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/websocket"
)

// A header begins each message of a data channel. It is big-endian.
type header struct {
	// Length counts the fields before PayloadLength.
	Length                     uint32
	Type                       [32]byte
	Version                    uint32
	Created, Sequence, Flags   uint64
	ID                         [16]byte
	Digest                     [32]byte
	PayloadType, PayloadLength uint32
}

// The types of payload.
const (
	payloadData, payloadFlag                                 = 1, 10
	payloadHandshake, payloadHandshakeReply, payloadComplete = 5, 6, 7
)

// A frame begins each piece of the smux protocol, by which the plugin puts many
// connections into the data. It is little-endian.
type frame struct {
	Version, Command uint8
	Length           uint16
	Stream           uint32
}

const frameOpen, frameClose, frameData = 0, 1, 2

// A channel is the agent's end of one session.
type channel struct {
	socket     *websocket.Conn
	parameters map[string][]string
	silent     atomic.Bool

	mu   sync.Mutex
	sent uint64
}

func (c *channel) send(kind string, payloadType uint32, payload []byte) {
	if c.silent.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h := header{
		Length: uint32(binary.Size(header{}) - 4), Version: 1, Created: uint64(time.Now().UnixMilli()), ID: [16]byte{1},
		Digest: sha256.Sum256(payload), PayloadType: payloadType, PayloadLength: uint32(len(payload)),
	}
	copy(h.Type[:], fmt.Sprintf("%-32s", kind))
	if kind == "output_stream_data" {
		h.Sequence = c.sent
		c.sent++
	}
	message, _ := binary.Append(nil, binary.BigEndian, h)
	_ = websocket.Message.Send(c.socket, append(message, payload...)) // run notices the end
}

func (c *channel) output(payloadType uint32, payload []byte) {
	c.send("output_stream_data", payloadType, payload)
}

func (c *channel) run() {
	c.output(payloadHandshake, fmt.Appendf(nil, `{"AgentVersion": "3.3.0.0", "RequestedClientActions": [{"ActionType": "SessionType",
		"ActionParameters": {"SessionType": "Port", "Properties": {"type": "LocalPortForwarding", "localPortNumber": %q}}}]}`,
		c.parameters["localPortNumber"][0]))
	frames, data := io.Pipe()
	defer data.Close()
	go c.forward(frames)
	for expected := uint64(0); ; {
		var (
			message []byte
			h       header
		)
		if websocket.Message.Receive(c.socket, &message) != nil {
			return
		}
		size, err := binary.Decode(message, binary.BigEndian, &h)
		if err != nil || !bytes.HasPrefix(h.Type[:], []byte("input_stream_data")) || h.Sequence > expected {
			continue
		}
		c.send("acknowledge", 0, fmt.Appendf(nil, `{"AcknowledgedMessageSequenceNumber": %d}`, h.Sequence))
		if h.Sequence < expected {
			continue // it was sent again
		}
		expected++
		switch h.PayloadType {
		case payloadHandshakeReply:
			c.output(payloadComplete, []byte("{}"))
		case payloadData:
			_, _ = data.Write(message[size:])
		}
	}
}

// forward makes a connection for each stream.
func (c *channel) forward(frames io.Reader) {
	streams := map[uint32]net.Conn{}
	defer func() {
		for _, conn := range streams {
			_ = conn.Close()
		}
	}()
	for {
		var f frame
		if binary.Read(frames, binary.LittleEndian, &f) != nil {
			return
		}
		body := make([]byte, f.Length)
		if _, err := io.ReadFull(frames, body); err != nil {
			return
		}
		switch conn := streams[f.Stream]; {
		case f.Command == frameOpen:
			if conn = c.open(f.Stream); conn != nil {
				streams[f.Stream] = conn
			}
		case conn != nil && f.Command == frameData:
			_, _ = conn.Write(body)
		case conn != nil && f.Command == frameClose:
			_ = conn.Close()
		}
	}
}

func (c *channel) open(stream uint32) net.Conn {
	sendFrame := func(command uint8, body []byte) {
		head, _ := binary.Append(nil, binary.LittleEndian, frame{1, command, uint16(len(body)), stream})
		c.output(payloadData, append(head, body...))
	}
	var conn net.Conn
	if host := c.parameters["host"][0]; net.ParseIP(host).IsLoopback() {
		conn, _ = net.Dial("tcp", net.JoinHostPort(host, c.parameters["portNumber"][0]))
	}
	if conn == nil {
		const cannotConnect = 3
		c.output(payloadFlag, binary.BigEndian.AppendUint32(nil, cannotConnect))
		sendFrame(frameClose, nil)
		return nil
	}
	go func() {
		defer sendFrame(frameClose, nil)
		for buffer := make([]byte, 1024); ; {
			n, err := conn.Read(buffer)
			if err != nil {
				return
			}
			sendFrame(frameData, buffer[:n])
		}
	}()
	return conn
}
