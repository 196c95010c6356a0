package events

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"unsafe"
)

const (
	firstBlockBytes = 1 << 10 // Most reads want one row, or a few.
	blockBytes      = 128 << 10
	maxLineBytes    = 32 << 20 // A real row is under 2 KiB.
	blocksInFlight  = 4
)

type lineKind uint8

const (
	junkLine lineKind = iota
	tornLine          // The start of a row whose write was cut short.
	rowLine
)

type line struct {
	place
	kind lineKind
	hash Hash
	row  Row
}

// block is whole lines of one file.
type block struct {
	place
	data []byte
}

// lines yields every line from a place on; each is valid until the next.
// Large blocks are parsed and hashed ahead, on other cores.
func (v *view) lines(from place) iter.Seq2[*line, error] {
	return func(yield func(*line, error) bool) {
		var ahead []chan []line
		var spare []line
		large := 0
		drain := func(keep int) bool {
			for ; len(ahead) > keep; ahead = ahead[1:] {
				spare = <-ahead[0]
				for i := range spare {
					if !yield(&spare[i], nil) {
						return false
					}
				}
			}
			return true
		}
		for b, err := range v.blocks(from) {
			if err != nil {
				_ = drain(0) && yield(nil, err)
				return
			}
			parsed, into, keep := make(chan []line, 1), spare[:0], 0
			ahead, spare = append(ahead, parsed), nil
			if len(b.data) > blockBytes/2 && len(b.data) <= blockBytes {
				// What is read ahead is wasted if the reader stops, so it grows with what the reader took.
				large++
				keep = min(large/2, blocksInFlight)
				go func() { parsed <- b.parse(into) }()
			} else {
				parsed <- b.parse(into)
			}
			if !drain(keep) {
				return
			}
		}
		drain(0)
	}
}

func (b block) parse(lines []line) []line {
	at := b.place
	for raw := range bytes.Lines(b.data) {
		start := at
		at.offset += int64(len(raw))
		// An editor's byte order mark and line ends change no row.
		trimmed := bytes.TrimPrefix(bytes.TrimRight(raw, "\r\n"), []byte("\uFEFF"))
		if len(trimmed) == 0 {
			continue
		}
		lines = append(lines, line{place: start})
		parsed := &lines[len(lines)-1]
		text := unsafe.String(&trimmed[0], len(trimmed)) // A block is never written again.
		switch {
		case parsed.row.parse(text):
			parsed.kind, parsed.hash = rowLine, hashOf(trimmed)
		case raw[len(raw)-1] != '\n':
			lines = lines[:len(lines)-1] // It is still being written.
		case strings.HasPrefix(text, "{") && !strings.HasSuffix(text, "}"):
			parsed.kind = tornLine
		}
	}
	return lines
}

func (v *view) blocks(from place) iter.Seq2[block, error] {
	return func(yield func(block, error) bool) {
		size := int64(firstBlockBytes)
		readFile := func(at place) bool {
			file, release, err := v.open(at.file)
			if err != nil {
				yield(block{}, err)
				return false
			}
			defer release()
			for end := v.files[at.file].info.Size(); at.offset < end; size = min(size*2, blockBytes) {
				data, next, err := readLines(file, at.offset, end, size)
				if !yield(block{at, data}, err) || err != nil {
					return false
				}
				at.offset = next
			}
			return true
		}
		for at := from; at.file < len(v.files) && readFile(at); {
			at = place{file: at.file + 1}
		}
	}
}

// readLines reads about size bytes of whole lines, and at least one line.
// One that is past the limit comes back as a short line of junk.
func readLines(file io.ReaderAt, start, end, size int64) (data []byte, next int64, err error) {
	for next = start; ; {
		data = make([]byte, min(size, end-next))
		n, err := file.ReadAt(data, next)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		last := n < len(data) || next+int64(n) == end
		data = data[:n]
		switch cut := bytes.LastIndexByte(data, '\n') + 1; {
		case next > start && cut > 0:
			return []byte("?\n"), next + int64(bytes.IndexByte(data, '\n')) + 1, nil
		case next > start && last:
			return []byte("?\n"), end, nil
		case last:
			return data, end, nil
		case cut > 0:
			return data[:cut], start + int64(cut), nil
		case size < maxLineBytes:
			size = min(size*4, maxLineBytes)
		default:
			next += size
		}
	}
}
