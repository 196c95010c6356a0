package triage

import "time"

// The rules that look at a kind's past.
const (
	newAfterDays = 7 // A kind is new after so long without a row. Its daily mean is over the same days.

	familiarDays, familiarWithin = 3, 30

	risingRows, risingFactor = 20, 10
)

// maxKindDays is enough for 270 kinds on each of 30 days.
const maxKindDays = 8192

const secondsPerDay = 24 * 60 * 60

// kindDay is one kind on one local day, and a moment in that day.
type kindDay struct {
	kind   uint64
	day    int64
	second uint32
}

func kindDayOf(kind *Kind, at time.Time) kindDay {
	_, offset := at.Local().Zone()
	seconds := max(at.Unix()+int64(offset), 0)
	return kindDay{kind.hash(), seconds / secondsPerDay, uint32(seconds % secondsPerDay)}
}

// key stands for the kind, so many days earlier.
func (d kindDay) key(daysBefore int64) uint64 {
	const spread = 0x9e3779b97f4a7c15 // It keeps one kind's days clear of a similar kind's.
	return d.kind + uint64(d.day-daysBefore)*spread
}

// dayCount is what is known of one kind on one day.
type dayCount struct {
	rows       uint32
	lastSecond uint32
	risingAt   uint32 // The count at which the kind is rising, once rows has reached risingRows.
}

// baselines count rows by kind and day. Since each day stands alone, a row from
// long ago or far ahead disturbs no other.
type baselines struct{ bounded[uint64, dayCount] }

func newBaselines() baselines { return baselines{newBounded[uint64, dayCount](maxKindDays)} }

func (b *baselines) before(d kindDay, days int64) dayCount {
	count, _ := b.get(d.key(days))
	return count
}

// add counts a row. It reports whether the row is the first of a new kind, and
// whether it is the one that makes its kind rising.
func (b *baselines) add(d kindDay) (isNew, rising bool) {
	today := b.before(d, 0)
	isNew = today.rows == 0 && !b.seenLately(d)
	today.rows++
	today.lastSecond = max(today.lastSecond, d.second)
	if today.rows == risingRows {
		today.risingAt = max(risingRows, b.timesMean(d, risingFactor))
	}
	b.put(d.key(0), today)
	return isNew, today.rows == today.risingAt
}

func (b *baselines) seenLately(d kindDay) bool {
	for days := int64(1); days <= newAfterDays; days++ {
		if count := b.before(d, days); count.rows > 0 {
			return days < newAfterDays || count.lastSecond >= d.second
		}
	}
	return false
}

// timesMean returns a multiple of the kind's daily mean, rounded up.
func (b *baselines) timesMean(d kindDay, factor uint32) uint32 {
	var rows uint32
	for days := int64(1); days <= newAfterDays; days++ {
		rows += b.before(d, days).rows
	}
	return (factor*rows + newAfterDays - 1) / newAfterDays
}

func (b *baselines) familiar(d kindDay) bool {
	seen := 0
	for days := int64(1); days <= familiarWithin && seen < familiarDays; days++ {
		if b.before(d, days).rows > 0 {
			seen++
		}
	}
	return seen == familiarDays
}
