package events

import (
	"errors"
	"maps"
	"slices"
)

// Reading is what [Log.Read] found besides the rows.
type Reading struct {
	// Next is where to read from once the rows and faults have been delivered.
	Next Position
	Head Head
	// Faults and Warnings are those that the position had not been told of.
	Faults   []Fault
	Warnings []Warning
	Backlog  Backlog
	// More is set if visit stopped the reading.
	More bool
}

// Read calls visit with each row after a position, oldest first, until visit
// returns false; that row is then still unread. A row is valid only during the
// call: keep a [Row.Clone].
//
// It costs what is new. It checks the unread rows, the row at the position, the
// head and the sizes of the files, and reads everything only if those are amiss.
func (l *Log) Read(from Position, visit func(*Row) bool) (Reading, error) {
	r := Reading{Next: from, Backlog: l.settle()}
	r.Next.Told, r.Next.filter = slices.Clone(from.Told), nil
	var err error
	if from.filter != nil {
		err = l.readFiltered(&r, from.filter, visit)
	} else {
		err = l.readOn(&r, visit)
	}
	r.tell(l.verified()...)
	r.warn(l.Warnings(), from.Warned)

	r.Next.Losses = l.Losses()
	for _, kind := range slices.Sorted(maps.Keys(r.Next.Losses)) {
		count := r.Next.Losses[kind]
		if told := from.Losses[kind]; told <= count { // Otherwise the counter began again.
			count -= told
		}
		if count > 0 {
			r.Faults = append(r.Faults, Fault{Kind: FaultKind(kind), Count: count})
		}
	}
	return r, err
}

// tell passes on the faults that this reader has not heard of.
func (r *Reading) tell(faults ...Fault) {
	for _, fault := range faults {
		if !slices.Contains(r.Next.Told, fault) {
			r.Faults = append(r.Faults, fault)
			r.Next.Told = append(r.Next.Told, fault)
		}
	}
}

// readOn takes a new view whenever a rotation overtakes it.
func (l *Log) readOn(r *Reading, visit func(*Row) bool) error {
	err := errMoved
	for tries := 0; errors.Is(err, errMoved) && tries < 100; tries++ {
		err = l.readView(r, visit)
	}
	return err
}

func (l *Log) readView(r *Reading, visit func(*Row) bool) error {
	v, err := l.look()
	if err != nil {
		return err
	}
	defer v.close()
	r.Head = v.tip.head()

	links := chain{tip: v.tip}
	last, located := r.Next.locate(v)
	if located {
		links.standOn(last.row.Seq, last.hash)
	} else {
		last = line{}
		r.startOver(v)
	}
	// Once rows are unread, all that follow are, whatever seq they claim.
	start, alreadyRead, unread := last, r.Next.Seq, located
	defer func() {
		if last.kind == rowLine {
			r.Next.moveTo(v, &last)
		}
		r.tell(links.found()...)
	}()

	for line, err := range v.lines(start.place) {
		if err != nil {
			if !unread {
				last.kind = junkLine // Do not move back among rows that were read before.
			}
			return err
		}
		if located && line.place == start.place {
			continue
		}
		if line.kind == rowLine {
			unread = unread || line.row.Seq > alreadyRead
			if unread && !visit(&line.row) {
				r.More = true
				return nil
			}
			last = *line
		}
		links.follow(line)
	}
	links.end()
	return nil
}

// startOver is for a reader that must go through the whole log, because it is
// new or its row is not where it was. It says what went before the oldest row.
func (r *Reading) startOver(v *view) {
	if !r.Next.belongsTo(v) {
		r.Faults = append(r.Faults, Fault{Kind: Replaced, Seq: r.Next.Seq})
		r.Next = Position{}
	}
	first := v.tip.First
	if oldest, ok := v.rowFrom(place{}); ok {
		first = min(first, oldest.row.Seq)
	}
	if next := r.Next.Seq + 1; next < first {
		r.tell(Fault{Kind: Expired, Seq: next, Count: first - next})
	}
}
