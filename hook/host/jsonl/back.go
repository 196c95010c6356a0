package jsonl

import (
	"bytes"
	"iter"
)

// A search goes as far back as it must, but all the searches of one pass share a
// budget, so that a file of results without requests still takes linear time.
const (
	firstBlockBytes = 4 << 10 // What is sought is nearly always in the line before.
	minSearchBytes  = 64 << 10
	searchBudget    = 256 << 20
	budgetPerByte   = 8
)

// Back yields the earlier lines that hold a text, whole and newest first. Each is
// valid until the next search.
func (t *Transcript) Back(text string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		budget := searchBudget + budgetPerByte*(t.Line.Offset-t.start) - t.searched
		floor := max(t.Line.Offset-max(budget, minSearchBytes), 0)
		for end := t.Line.Offset; text != ""; {
			at := t.lastIndex([]byte(text), floor, end)
			if at < 0 {
				return
			}
			end = t.lastIndex([]byte("\n"), 0, at) + 1
			t.back.start(t.file, end, firstBlockBytes)
			if line, err := t.back.next(); err != nil || !yield(t.Whole(line)) {
				return
			}
		}
	}
}

// lastIndex returns the offset of the last text between from and to, or -1.
func (t *Transcript) lastIndex(text []byte, from, to int64) int64 {
	if t.block == nil {
		t.block = make([]byte, blockBytes)
	}
	overlap := int64(len(text) - 1)
	for size := int64(firstBlockBytes); to-from > overlap && overlap < firstBlockBytes/2; size = min(2*size, blockBytes) {
		start := max(to-size, from)
		n, _ := t.file.ReadAt(t.block[:to-start], start) // What cannot be read holds nothing.
		t.searched += to - start
		if at := lastIn(t.block[:n], text); at >= 0 {
			return start + int64(at)
		}
		if to = start + overlap; start == from {
			break
		}
	}
	return -1
}

// lastIn is [bytes.LastIndex] for a text that is rare. Searching forwards is many times faster.
func lastIn(block, text []byte) (last int) {
	for last = -1; ; {
		next := bytes.Index(block[last+1:], text)
		if next < 0 {
			return last
		}
		last += 1 + next
	}
}
