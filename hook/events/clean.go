package events

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits on the text in a row, in characters.
const (
	MaxName = 80
	MaxWhy  = 160
)

const unknown = "unknown"

var identifier = func() (allowed [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/" {
		allowed[c] = true
	}
	return allowed
}()

// IsName reports whether name can be stored as it is.
func IsName(name string) bool {
	for i := range len(name) {
		if !identifier[name[i]] {
			return false
		}
	}
	return len(name) <= MaxName
}

// Name keeps a name that a model may have chosen to 80 identifier characters.
// One that lost anything but spaces ends in a hash of the whole, so that two
// names stay two.
func Name(name string) string {
	if IsName(name) {
		return name
	}
	if spaced := strings.ReplaceAll(name, " ", "_"); IsName(spaced) {
		return spaced
	}
	suffix := "-" + hashOf([]byte(name)).String()[:8]
	kept := make([]byte, 0, MaxName)
	for _, c := range name {
		if len(kept) == MaxName-len(suffix) {
			break
		}
		if c >= utf8.RuneSelf || !identifier[c] {
			c = '_'
		}
		kept = append(kept, byte(c))
	}
	return string(kept) + suffix
}

// Line makes text one printable line of at most 160 characters.
func Line(text string) string { return lineWithin(text, MaxWhy) }

func lineWithin(text string, limit int) string {
	if isLine(text) {
		return text
	}
	kept := make([]rune, 0, limit)
	for _, c := range text {
		if len(kept) == limit {
			kept[limit-1] = '…'
			break
		}
		if !unicode.IsPrint(c) {
			c = ' '
		}
		kept = append(kept, c)
	}
	return strings.TrimSpace(string(kept))
}

func isLine(text string) bool {
	length := 0
	for _, c := range text {
		length++
		if plain := c >= ' ' && c <= '~'; length > MaxWhy || !plain && c != '…' {
			return false
		}
	}
	return true
}

func (r *Row) clean() {
	for i := range Fields {
		field := &Fields[i]
		text := field.Text(r)
		if *text = field.clean(*text); *text == "" && field.required {
			*text = unknown
		}
	}
	const year9999 = 253370764800
	if seconds := r.Time.Unix(); seconds < 0 || seconds > year9999 {
		r.Time = time.Unix(0, 0).UTC() // No format could write it.
	}
}

// Cleaned returns the row as the log would store it, sharing no memory with
// the message that it was made from.
func (r Row) Cleaned() Row {
	r.clean()
	return r.Clone()
}

// Clone returns a row that shares no memory with the block of the log that it
// was read from. Keep clones, or each kept row pins its block.
func (r *Row) Clone() Row {
	clone := *r
	for i := range Fields {
		text := Fields[i].Text(&clone)
		*text = strings.Clone(*text)
	}
	clone.stored = strings.Clone(r.stored)
	return clone
}
