package skim

import (
	"bytes"
	"io"
	"strings"
)

const (
	maxEndBytes  = 4 << 10 // Kept from the end of a long string, at least.
	contextBytes = 1 << 10 // Kept on each side of a landmark.
	gapMark      = " … "
)

// fieldBuffer copies one field's value, within its limit. Of a long string in a
// condensed field it keeps the start, the end, and what is near a landmark.
type fieldBuffer struct {
	value    *value // Nil while a value is passed over.
	node     *node
	newSpill func() io.Writer // Nil unless the field is spilled.

	startRoom int    // How much more of the string's start fits.
	endBytes  int    // How much of its end to keep.
	window    []byte // What came after the start, and is neither kept nor dropped yet.
	gap       bool   // Something was dropped just before the window.
	long      bool
	landmarks []string
}

func (b *fieldBuffer) room() int { return b.node.limit - len(b.value.raw) }

func (b *fieldBuffer) keep(data []byte) {
	if b.value == nil {
		return
	}
	v, fits := b.value, min(len(data), max(b.room(), 0))
	v.raw = append(v.raw, data[:fits]...)
	if fits < len(data) {
		v.clipped = true
		b.spill(data[fits:])
	}
}

func (b *fieldBuffer) spill(excess []byte) {
	if b.newSpill == nil {
		return
	}
	if b.value.spill == nil {
		b.value.spill = b.newSpill()
		_, _ = b.value.spill.Write(b.value.raw)
	}
	_, _ = b.value.spill.Write(excess)
}

// openString gives each string a quarter of what is left, so that there is
// always room for the next.
func (b *fieldBuffer) openString() {
	if b.value != nil {
		b.startRoom = max(b.room()/4, 64)
		b.endBytes = min(maxEndBytes, b.startRoom/4)
		b.window, b.gap, b.long = b.window[:0], false, false
	}
}

func (b *fieldBuffer) keepText(text []byte, landmarks func() []string) {
	if b.value == nil || !b.node.condense {
		b.keep(text)
		return
	}
	n := min(len(text), b.startRoom)
	b.keep(text[:n])
	b.startRoom, text = b.startRoom-n, text[n:]
	if len(text) == 0 {
		return
	}
	if !b.long {
		b.long, b.landmarks = true, nil
		if landmarks != nil {
			b.landmarks = landmarks()
		}
	}
	if len(b.landmarks) == 0 && len(text) > 2*b.endBytes {
		b.drop(len(b.window))
		text = text[len(text)-b.endBytes:]
	}
	b.window = append(b.window, text...)
	b.slide()
}

// slide moves what is near a landmark from the window to the value, and drops
// the rest but for its end.
func (b *fieldBuffer) slide() {
	for len(b.window) > 2*b.endBytes {
		at := b.firstLandmark()
		if at < 0 {
			b.drop(len(b.window) - b.endBytes)
			return
		}
		if at > contextBytes {
			b.drop(at - contextBytes)
			at = contextBytes
		}
		if at+contextBytes > len(b.window) {
			return
		}
		b.flush(at + contextBytes)
	}
}

func (b *fieldBuffer) firstLandmark() int {
	first := -1
	if b.room() > b.node.limit/4 {
		for _, landmark := range b.landmarks {
			if b.straddledBy(landmark) {
				return 0
			}
			if at := bytes.Index(b.window, []byte(landmark)); at >= 0 && (first < 0 || at < first) {
				first = at
			}
		}
	}
	return first
}

// straddledBy reports whether a landmark starts in what was kept and ends in the window.
func (b *fieldBuffer) straddledBy(landmark string) bool {
	raw, reach := b.value.raw, len(landmark)-1
	seam := string(raw[max(len(raw)-reach, 0):]) + string(b.window[:min(reach, len(b.window))])
	return !b.gap && strings.Contains(seam, landmark)
}

func (b *fieldBuffer) drop(n int) {
	b.window = append(b.window[:0], b.window[n:]...)
	b.gap, b.value.clipped = true, true
}

// flush keeps the first n bytes of the window. Across a gap it cuts both sides
// clear of any escape, so that the string stays valid JSON.
func (b *fieldBuffer) flush(n int) {
	piece := b.window[:n]
	if b.gap {
		raw := b.value.raw
		tail := max(len(raw)-len(`\u000`), 0)
		if open := bytes.LastIndexByte(raw[tail:], '\\'); open >= 0 {
			b.value.raw = bytes.TrimRight(raw[:tail+open], `\`)
		}
		b.keep([]byte(gapMark))
		piece = bytes.TrimLeft(piece, `\`)
		piece = piece[min(1, len(piece)):]
	}
	b.keep(piece)
	// With nothing kept, the next piece may still start inside an escape.
	b.gap = b.gap && len(piece) == 0
	b.window = append(b.window[:0], b.window[n:]...)
}

func (b *fieldBuffer) closeString() {
	if b.value != nil && b.long {
		b.flush(len(b.window))
	}
	b.keep([]byte(`"`))
}
