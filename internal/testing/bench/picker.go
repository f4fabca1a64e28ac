//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"kcm/internal/testing/testenv"
)

func (b *bench) picker() {
	heading("The picker", "Contexts", "First frame", "Keystroke")
	for _, contexts := range []int{2000, 20000} {
		b.within(func(env *testenv.Env) {
			must(os.WriteFile(env.Kubeconfig, kubeconfig(contexts), 0o600))
			output(env.Command("kcm", "current"))
			var frames, keys []time.Duration
			for start := time.Now(); len(frames) < 5 || time.Since(start) < b.budget; {
				frame, typed := openPicker(env)
				frames, keys = append(frames, frame), append(keys, typed...)
			}
			line(fmt.Sprint(contexts), span(median(frames)), span(median(keys)))
		})
	}
}

// openPicker times the process up to its first list, and each key up to its echo.
func openPicker(env *testenv.Env) (frame time.Duration, keys []time.Duration) {
	cmd, start := env.Command("kcm"), time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 40})
	must(err)
	defer terminal.Close()
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	await := func(text string) {
		var seen []byte
		for buf := make([]byte, 64<<10); !strings.Contains(ansi.Strip(string(seen)), text); {
			n, err := terminal.Read(buf)
			must(err)
			seen = append(seen, buf[:n]...)
		}
	}
	await("service-0")
	frame = time.Since(start)
	const query = "service-19"
	for i := range query {
		time.Sleep(50 * time.Millisecond)
		start = time.Now()
		_, err := terminal.WriteString(query[i : i+1])
		must(err)
		await("❯ " + query[:i+1])
		keys = append(keys, time.Since(start))
	}
	_, err = terminal.WriteString("\x03")
	must(err)
	_ = cmd.Wait() // it exits 130
	return frame, keys
}
