package yamledit

import (
	"io"

	"kcm/internal/host/memory"
)

// These are bytes of memory at the peak of the costliest command, as measured: it
// holds the trees of this package and of clientcmd, a new version, and their diff.
const (
	perValue = 700
	perLine  = 200
	perByte  = 10
	// perEscape is for a byte that takes six in JSON, through which clientcmd reads YAML.
	perEscape = 40
)

// CheckMemory fails if reading the YAML or JSON in src could use up the memory.
// It takes no memory itself, and little time.
func CheckMemory(src []byte) error {
	text, err := Text(src)
	if err != nil {
		return err
	}
	var m meter
	return m.add(text)
}

// A meter adds up what a text costs, from the characters that can start a value.
// It also counts those inside quotes, so it errs on the high side.
type meter struct {
	source io.Reader
	cost   int64
	err    error
	last   byte
	paired bool // a colon has counted the values since the last comma
}

// Read stops the YAML library before it has built more than fits.
func (m *meter) Read(b []byte) (int, error) {
	n, err := m.source.Read(b)
	if m.err = m.add(b[:n]); m.err != nil {
		return 0, m.err
	}
	return n, err
}

func (m *meter) add(text []byte) error {
	m.cost += perByte * int64(len(text))
	for _, c := range text {
		switch c {
		case '\n', '\r':
			m.cost += perLine
			m.addIndicator()
		case ' ', '\t':
			m.addIndicator()
		case ':':
			if m.last == '"' || m.last == '\'' { // JSON needs no space after it
				m.cost, m.paired, c = m.cost+2*perValue, true, 0
			}
		case ',':
			if !m.paired {
				m.cost += 2 * perValue
			}
			m.paired = false
		case '[', '{':
			m.cost, m.paired = m.cost+perValue, false
		case '<', '>', '&', '\\':
			m.cost += perEscape
		}
		m.last = c
	}
	return memory.Need(m.cost)
}

// addIndicator counts a character that means something only before white space.
func (m *meter) addIndicator() {
	switch m.last {
	case ':', '?':
		m.cost, m.paired = m.cost+2*perValue, true
	case '-':
		m.cost += 2 * perValue // an item can become a whole entry, however short it is
	}
}
