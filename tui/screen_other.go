//go:build !windows

package tui

import "os"

func enableEscapes(*os.File) bool { return true }
