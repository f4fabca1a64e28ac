package tui

import (
	"fmt"
	"io"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
)

// Both benchmarks end with the bytes for the terminal. With 2,000 contexts the
// first frame should take under 50 ms and a keystroke under 16 ms.

func opened(b *testing.B, p Picker) *session {
	s := &session{model: newModel(b.Context(), p, size{200, 60}), screen: screen{out: io.Discard}}
	s.model.openContexts()
	s.View()
	return s
}

func BenchmarkFirstFrame(b *testing.B) {
	for _, n := range []int{200, 2000, 20000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			p := largeFleet(n)
			for b.Loop() {
				opened(b, p).model.cancel()
			}
		})
	}
}

// BenchmarkKeystroke types a query's last letter and erases it, in turn.
func BenchmarkKeystroke(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		for _, tt := range [][2]string{{"all-match", "e"}, {"three-words", "ledger eu prod"}, {"abbreviation", "eesd"}} {
			b.Run(fmt.Sprint(n, "/", tt[0]), func(b *testing.B) {
				p, query := largeFleet(n), tt[1]
				p.Query = query[:len(query)-1]
				s := opened(b, p)
				keys := []tea.KeyMsg{{Type: tea.KeyRunes, Runes: []rune(query[len(query)-1:])}, {Type: tea.KeyBackspace}}
				for i := 0; b.Loop(); i++ {
					s.Update(keys[i%2])
					s.View()
				}
			})
		}
	}
}
