//go:build unix

package process

import (
	"encoding/binary"
	"strings"
)

// splitAtNUL splits strings that each end in a NUL byte.
func splitAtNUL(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, "\x00"), "\x00")
}

// parseProcargs reads the answer of macOS to kern.procargs2: the number of arguments, the
// program's path, padding, the arguments and the variables. It is built on every Unix, so
// that it is tested on Linux too.
func parseProcargs(answer []byte) (args, variables []string) {
	if len(answer) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(answer[4:]), "\x00")
	words := splitAtNUL(strings.TrimLeft(rest, "\x00"))
	count := min(int(binary.NativeEndian.Uint32(answer)), len(words))
	for _, word := range words[count:] {
		if word != "" {
			variables = append(variables, word)
		}
	}
	return words[:count], variables
}
