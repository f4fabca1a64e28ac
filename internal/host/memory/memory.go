// Package memory keeps kcm within the memory that it may use. Go cannot recover when
// that runs out, so the heap is watched, and kcm stops with a message just before.
package memory

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"kcm/internal/text/hint"
)

const (
	// small is an amount that any process can have.
	small = 64 << 20
	// ceiling holds where the system names no lower limit.
	ceiling = 8 << 30
)

// Room returns how many bytes the heap may take. A quarter of the limit is left
// for the program itself and for gaps in the heap.
var Room = sync.OnceValue(func() int64 { return max(systemLimit(ceiling)/4*3, small) })

// Short returns the error for work that does not fit in [Room].
func Short() error {
	err := fmt.Errorf("not enough memory: this needs more than the %d MiB that kcm may use", Room()>>20)
	return hint.With(err, "check that the input is what you meant; if so, split it, or raise the memory limit")
}

// Watch makes the garbage collector keep the heap within [Room], and a large heap close
// to what is in use. Left alone, it lets the heap grow to twice that. If what is in use
// fills the room, Watch calls stop, which must end the program.
func Watch(stop func(error)) {
	const roomy = 450 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64())
	if live > Room() {
		stop(Short())
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(min(Room(), max(roomy, live/4*5)))
	}
	runtime.AddCleanup(new(*int), Watch, stop) // runs after the next collection
}
