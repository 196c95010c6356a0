package events

import (
	"encoding/binary"
	"os"
	"time"
)

// Rows are not in order of time: scan adds old ones, and a wrong clock adds
// future ones. So the times file has one number for each group of rows, which
// no row in the group is later than. It is in Unix milliseconds, and zero if unknown.
const rowsPerGroup = 128

// minGroupsSkipped is where a jump costs less than reading on.
const minGroupsSkipped = 4

func (l *Log) timesPath() string { return l.settings.StatePath("times") }

// noteLatest records the time for the group that ends at seq. It may fail: a gap
// in the file only means more reading.
func (l *Log) noteLatest(seq uint64, latest int64) {
	if file, err := openPrivate(l.timesPath(), 0); err == nil {
		_, _ = file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(latest)), int64(seq/rowsPerGroup)*8)
		_ = file.Close()
	}
}

// groupTimes is the content of the times file.
type groupTimes []byte

// latest returns the time for the group that ends at seq.
func (g groupTimes) latest(seq uint64) int64 {
	if at := seq / rowsPerGroup * 8; at+8 <= uint64(len(g)) {
		return int64(binary.BigEndian.Uint64(g[at:]))
	}
	return 0
}

// seqRange is the rows after one seq, up to and with another.
type seqRange struct{ after, through uint64 }

// olderThan returns the runs of rows, up to end, that are known to be older than t.
func (g groupTimes) olderThan(t time.Time, end uint64) []seqRange {
	var runs []seqRange
	limit := t.UnixMilli()
	for seq := uint64(rowsPerGroup); seq <= min(end, uint64(len(g))/8*rowsPerGroup); seq += rowsPerGroup {
		switch latest := g.latest(seq); {
		case latest == 0 || latest >= limit:
		case len(runs) > 0 && runs[len(runs)-1].through == seq-rowsPerGroup:
			runs[len(runs)-1].through = seq
		default:
			runs = append(runs, seqRange{seq - rowsPerGroup, seq})
		}
	}
	return runs
}

// timeFilter lets one reading pass over rows that are too old for it.
type timeFilter struct {
	times groupTimes
	older []seqRange
}

// Since returns a position before every row of time t or later. Older rows may follow it too.
func (l *Log) Since(t time.Time) Position {
	position := l.SinceOnly(t)
	position.filter = nil
	return position
}

// SinceOnly is [Log.Since] for a reader that has no use for older rows: the
// next [Log.Read] passes over most of those that lie between newer ones.
func (l *Log) SinceOnly(t time.Time) Position {
	times, _ := os.ReadFile(l.timesPath()) // Without it, every row is read.
	filter := &timeFilter{times: times}
	position := l.positionAt(func(end tip) uint64 {
		filter.older = filter.times.olderThan(t, end.Seq)
		if len(filter.older) == 0 || filter.older[0].after > 0 {
			return 0
		}
		return filter.older[0].through
	})
	position.filter = filter
	return position
}

// readFiltered is readOn with jumps.
func (l *Log) readFiltered(r *Reading, filter *timeFilter, visit func(*Row) bool) error {
	visit = l.correctingTimes(filter.times, visit)
	for _, run := range filter.older {
		if run.through <= r.Next.Seq || run.through-run.after < minGroupsSkipped*rowsPerGroup {
			continue
		}
		reached := false
		err := l.readOn(r, func(row *Row) bool {
			reached = row.Seq > run.after
			return !reached && visit(row)
		})
		if err != nil || !reached {
			return err
		}
		if past := l.positionAt(func(tip) uint64 { return run.through }); past.Seq > r.Next.Seq {
			past.Told = r.Next.Told
			r.Next = past
		}
		r.More = false
	}
	return l.readOn(r, visit)
}

// correctingTimes wraps visit, and gives each group that is read whole its exact
// time. That fills gaps, and mends the file of a release that noted the latest
// time in the whole log, so such groups are read only once.
func (l *Log) correctingTimes(times groupTimes, visit func(*Row) bool) func(*Row) bool {
	var next uint64
	var latest int64
	return func(row *Row) bool {
		if row.Seq%rowsPerGroup == 1 {
			next, latest = row.Seq, 0
		}
		if row.Seq == next {
			next, latest = next+1, max(latest, row.Time.UnixMilli())
			if row.Seq%rowsPerGroup == 0 && latest != times.latest(row.Seq) {
				l.noteLatest(row.Seq, latest)
			}
		}
		return visit(row)
	}
}
