//go:build !unix

package tui

import "os"

// waiting is not needed on Windows, where Bubble Tea reads the console's events.
func waiting(*os.File) bool { return false }
