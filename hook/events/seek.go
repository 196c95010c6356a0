package events

import "sort"

// rowFrom returns the first row that starts at a place or after it.
func (v *view) rowFrom(at place) (line, bool) {
	for found, err := range v.lines(at) {
		if err != nil {
			break
		}
		if found.kind == rowLine {
			return *found, true
		}
	}
	return line{}, false
}

// seek bisects to the last row whose seq is at most seq. If there is none, it
// returns the zero line, whose place is the start of the log.
func (v *view) seek(seq uint64) line {
	var best line
	isPast := func(at place) bool {
		found, ok := v.rowFrom(at)
		if !ok || found.row.Seq > seq {
			return true
		}
		best = found
		return false
	}
	file := sort.Search(len(v.files), func(i int) bool { return isPast(place{file: i}) }) - 1
	if file < 0 {
		return best
	}
	const step = 128 // Shorter than any row, so none is stepped over.
	sort.Search(int(v.files[file].info.Size()/step)+1, func(i int) bool {
		return best.row.Seq == seq || isPast(place{file, int64(i) * step})
	})
	return best
}

// Last returns the position before the newest count rows.
func (l *Log) Last(count uint64) Position {
	l.settle()
	return l.positionAt(func(end tip) uint64 { return end.Seq - min(end.Seq, count) })
}

// positionAt falls back to the start, where Read will meet any error again.
func (l *Log) positionAt(pick func(tip) uint64) Position {
	v, err := l.look()
	if err != nil {
		return Position{}
	}
	defer v.close()
	var position Position
	if found := v.seek(pick(v.tip)); found.kind == rowLine {
		position.moveTo(v, &found)
	}
	return position
}
