//go:build unix && !linux

package main

import "fmt"

func (*bench) guard() { fmt.Println("\nThe guard section is left out, since it needs Linux.") }

func (*bench) requests() { fmt.Println("\nThe requests section is left out, since it needs Linux.") }
