// Package quietterm keeps Bubble Tea from questioning the terminal at start-up.
//
// Bubble Tea's init function asks the terminal for its background colour. If
// the terminal does not answer, every command stalls for five seconds and reads
// away what the user typed ahead. It asks nothing when TERM is "dumb", so this
// package sets that first, and main calls [Restore].
//
// Go initialises the ready package whose import path sorts first. This one is
// ready once os is, and sorts before os/signal, which Bubble Tea waits for.
// It must therefore import nothing but os.
package quietterm

import "os"

var term, wasSet = os.LookupEnv("TERM")

// Setenv and Unsetenv fail only on a malformed name or value, which a variable
// read from the environment cannot have.

func init() {
	_ = os.Setenv("TERM", "dumb")
}

// Restore gives TERM the value that the process started with. Call it before
// anything reads TERM or starts another program.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
