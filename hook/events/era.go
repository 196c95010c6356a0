package events

import (
	"os"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Era numbers the generations of the calls that were found in transcripts.
//
// The index cannot tell which of those can still come back. So at each turn of
// retention it retires them all, and the transcripts that are left are read again,
// which carries their calls into the new era. The next turn drops the rest.
type Era uint32

func (l *Log) eraPath() string     { return l.settings.StatePath("calls-era.json") }
func (l *Log) carriedPath() string { return l.settings.StatePath("calls-carried.json") }

// Era returns the current one. A transcript that was last read from its start in an earlier era must be read again.
func (l *Log) Era() Era {
	era, _ := store.Load[Era](l.eraPath()) // The first has no file.
	return era
}

func (l *Log) carried() Era {
	era, _ := store.Load[Era](l.carriedPath())
	return era
}

// NoteCarried says that every transcript has been read from its start in an era.
// Until that is said, the era goes on and no call of a transcript is forgotten.
func (l *Log) NoteCarried(era Era) {
	if era != l.carried() {
		_ = store.Save(l.carriedPath(), era)
	}
}

// beginEra needs the lock, and the index closed. If any step fails, calls only last longer.
func (l *Log) beginEra() {
	if len(l.spooled()) > 0 {
		return // The calls that were carried may still be there.
	}
	era, lasting := l.Era(), l.settings.StatePath(lastingCalls)
	if era == l.carried() && store.Save(l.eraPath(), era+1) == nil && os.Rename(lasting, l.settings.StatePath(retiredCalls)) == nil {
		_ = os.WriteFile(lasting, nil, store.FileMode) // Without it, the next writer builds the index again.
	}
}
