//go:build unix && !linux

package guard

func (m machine) testTunnel() { m.t.Skip("the test's SSH server needs Linux's namespaces") }
