package events

import (
	"maps"
	"slices"
	"strings"
)

// Position is how far a reader has come, and what it has been told. It survives
// rotation. The zero Position is before the oldest row.
type Position struct {
	// The last row read, and where in its file it starts.
	Seq    uint64 `json:"seq"`
	ID     string `json:"id,omitempty"`
	Hash   Hash   `json:"hash"`
	Offset int64  `json:"offset"`
	// Passed has the sizes of the files before that one, by name.
	Passed map[string]int64 `json:"passed,omitempty"`

	Told   []Fault `json:"told,omitempty"`
	Losses Losses  `json:"losses,omitempty"`
	// Warned has the ids of the standing warnings that the reader has heard.
	Warned []string `json:"warned,omitempty"`

	filter *timeFilter // Set by [Log.SinceOnly], for one reading.
}

func (p *Position) moveTo(v *view, l *line) {
	p.Seq, p.ID, p.Hash, p.Offset = l.row.Seq, strings.Clone(l.row.ID), l.hash, l.offset
	p.Passed = make(map[string]int64, l.file)
	for _, file := range v.files[:l.file] {
		p.Passed[file.name()] = file.info.Size()
	}
}

// locate finds the position's row, if the cheap checks show nothing amiss up to
// there: the files before it have their sizes, and the row has its hash.
func (p *Position) locate(v *view) (line, bool) {
	at := place{offset: p.Offset}
	for ; at.file < len(v.files); at.file++ {
		size, passed := p.Passed[v.files[at.file].name()]
		if !passed {
			break
		}
		if size != v.files[at.file].info.Size() {
			return line{}, false
		}
	}
	if at.file < len(p.Passed) && !p.onlyRetentionTook(v, at.file) || p.Seq == 0 || p.Offset < 0 {
		return line{}, false
	}
	found, ok := v.rowFrom(at)
	return found, ok && found.place == at && found.hash == p.Hash
}

// onlyRetentionTook reports whether the passed files that are gone were the
// oldest, and were due to go.
func (p *Position) onlyRetentionTook(v *view, left int) bool {
	names := slices.Sorted(maps.Keys(p.Passed))
	if left > 0 && names[len(names)-left] != v.files[0].name() {
		return false
	}
	oldest, ok := v.rowFrom(place{})
	return ok && oldest.row.Seq <= v.tip.First
}

// belongsTo reports whether the position came from this log, and not from one
// that was there before.
func (p *Position) belongsTo(v *view) bool {
	if found := v.seek(p.Seq); found.row.Seq == p.Seq {
		return found.row.ID == p.ID
	}
	return p.Seq <= v.tip.Seq
}
