//go:build !unix

package testterm

import "os/exec"

func control(*exec.Cmd) {}
