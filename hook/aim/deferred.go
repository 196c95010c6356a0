package aim

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	// promptBytes is how much text a Deferred sifts as it comes. It is too little to fill a batch.
	promptBytes = 16 << 10
	blockBytes  = 64 << 10
)

// Deferred is a condenser for a writer that must not be kept waiting. File
// contents are skipped as they come, but a long command or script is only held,
// compressed, until its aim is asked for. Once its room is used up, Write makes
// more by sifting the oldest part.
//
// One goroutine writes. After that, it is safe for concurrent use.
type Deferred struct {
	condenser *condenser
	room      int
	blocks    [][]byte // Compressed, oldest first.
	held      int      // Their size.
	open      []byte   // What follows them.
	scratch   []byte
	shapes    int // Those that the sieve held when writing ended.
	condensed func() string
}

// NewDeferred returns a Deferred for the arguments of one call, which holds about room bytes at most.
func (c *Classifier) NewDeferred(room int) *Deferred {
	d := &Deferred{condenser: c.condenserFor(Call{}), room: room}
	d.condensed = sync.OnceValue(d.condense)
	return d
}

// Write takes the next bytes of the arguments. It never fails.
func (d *Deferred) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, promptBytes) {
		if d.condenser.sifted < promptBytes || d.room <= 0 {
			d.condenser.scanner.scan(piece)
			continue
		}
		d.open = append(d.open, piece...)
		if len(d.open) >= blockBytes {
			d.closeBlock()
		}
	}
	d.shapes = len(d.condenser.sieve.seen)
	return len(p), nil
}

func (d *Deferred) closeBlock() {
	//nolint:staticcheck // Its successor probes the CPU at every start of the program, hooks included.
	d.scratch = s2.Encode(d.scratch[:cap(d.scratch)], d.open)
	d.blocks, d.held, d.open = append(d.blocks, slices.Clone(d.scratch)), d.held+len(d.scratch), d.open[:0]
	for d.held > d.room {
		d.sift(d.blocks[0])
		d.held -= len(d.blocks[0])
		d.blocks[0], d.blocks = nil, d.blocks[1:]
	}
}

func (d *Deferred) sift(block []byte) {
	d.scratch, _ = s2.Decode(d.scratch[:cap(d.scratch)], block) // It is our own.
	d.condenser.scanner.scan(d.scratch)
}

// Size returns about how much memory the work that was put off takes. If it
// is zero, String is quick. A nil Deferred takes none.
func (d *Deferred) Size() int {
	const bytesPerShape = 80
	if d == nil || d.held+len(d.open) == 0 {
		return 0
	}
	return d.held + 3*blockBytes + bytesPerShape*d.shapes
}

// String ends the arguments, and returns what to give as [Call.Arguments] in their place.
func (d *Deferred) String() string { return d.condensed() }

func (d *Deferred) condense() string {
	defer func() { _ = recover() }() // A bug costs the call only its aim.
	for _, block := range d.blocks {
		d.sift(block)
	}
	d.condenser.scanner.scan(d.open)
	return d.condenser.String()
}
