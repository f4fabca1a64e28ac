// Package memory says how much memory this process may use. Go cannot recover
// when it runs out, so large input is measured against that before it is parsed.
package memory

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"kcm/internal/text/hint"
)

const (
	// small is an amount that any process can have, so nothing is looked up for it.
	small = 64 << 20
	// ceiling holds where the system names no lower limit.
	ceiling = 8 << 30
)

// ErrShort is the error for input that would not fit.
var ErrShort = errors.New("not enough memory")

// Room returns how many bytes the heap may take. A quarter of the limit is left
// for the program itself and for gaps in the heap.
var Room = sync.OnceValue(func() int64 { return max(systemLimit(ceiling)/4*3, small) })

// Need fails with [ErrShort] if so many bytes would not fit.
func Need(bytes int64) error {
	if bytes <= small || bytes <= Room() {
		return nil
	}
	err := fmt.Errorf("%w to read it: it needs more than the %d MiB that kcm may use", ErrShort, Room()>>20)
	return hint.With(err, "check that this is the input you meant; if so, split it, or raise the memory limit")
}

// LimitCollector makes the garbage collector keep the heap within [Room], and a large
// heap close to what is in use. Left alone, it lets the heap grow to twice that.
func LimitCollector() {
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveHeap(struct{}{})
	}
}

// followLiveHeap sets the limit, and has itself called again after the next collection.
func followLiveHeap(struct{}) {
	const roomy = 450 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(min(Room(), max(roomy, int64(live[0].Value.Uint64())/4*5)))
	runtime.AddCleanup(new(*int), followLiveHeap, struct{}{})
}
