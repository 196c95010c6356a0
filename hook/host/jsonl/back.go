package jsonl

import (
	"iter"
	"unsafe"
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
			at := t.lastIndex(text, floor, end)
			if at < 0 {
				return
			}
			end = t.lastIndex("\n", 0, at) + 1
			if line, err := t.lineAt(end); err != nil || !yield(line) {
				return
			}
		}
	}
}

// maxRequests is more calls than a model mostly makes at once.
const maxRequests = 8

// NoteRequest says that the line in hand asks for a call.
func (t *Transcript) NoteRequest() {
	copy(t.requests[1:], t.requests[:])
	t.requests[0] = Line{Offset: t.Line.Offset, size: t.Line.size}
}

// Requests is [Transcript.Back] for the id of a call. It first tries the last few
// lines that were noted, which spares it all that was written while the call ran.
func (t *Transcript) Requests(id string) iter.Seq[Line] {
	quoted := `"` + id + `"`
	return func(yield func(Line) bool) {
		for _, noted := range t.requests {
			// A file of results without requests must not read one huge line for each.
			if noted.size == 0 || noted.size > minSearchBytes {
				break
			}
			if line, err := t.lineAt(noted.Offset); err == nil && Mentions(line.Text, quoted) && !yield(line) {
				return
			}
		}
		t.Back(quoted)(yield)
	}
}

func (t *Transcript) lineAt(offset int64) (Line, error) {
	t.back.start(t.file, offset, firstBlockBytes)
	line, err := t.back.next()
	return t.Whole(line), err
}

// lastIndex returns the offset of the last text between from and to, or -1.
func (t *Transcript) lastIndex(text string, from, to int64) int64 {
	if t.block == nil {
		t.block = make([]byte, blockBytes)
	}
	overlap := int64(len(text) - 1)
	for size := int64(firstBlockBytes); to-from > overlap && overlap < firstBlockBytes/2; size = min(2*size, blockBytes) {
		start := max(to-size, from)
		n, _ := t.file.ReadAt(t.block[:to-start], start) // What cannot be read holds nothing.
		t.searched += to - start
		if at := lastIn(unsafe.String(&t.block[0], n), text); at >= 0 {
			return start + int64(at)
		}
		if to = start + overlap; start == from {
			break
		}
	}
	return -1
}

// lastIn is [strings.LastIndex] for a text that is rare. Searching forwards is many times faster.
func lastIn(block, text string) (last int) {
	for last = -1; ; {
		next := index(block[last+1:], text)
		if next < 0 {
			return last
		}
		last += 1 + next
	}
}
