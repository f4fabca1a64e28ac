//go:build unix && !linux

package main

import "fmt"

func (*bench) tunnels() { fmt.Println("\nThe tunnel section is left out, since it needs Linux.") }
