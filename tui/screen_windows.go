package tui

import (
	"os"

	"github.com/muesli/termenv"
)

// enableEscapes makes a console act on escape sequences instead of showing them.
func enableEscapes(f *os.File) bool {
	_, err := termenv.EnableVirtualTerminalProcessing(termenv.NewOutput(f))
	return err == nil
}
