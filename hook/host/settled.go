package host

import (
	"hash/crc32"
	"os"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// settled is what a whole scan saw and left read. The next one loads only the
// shards whose transcripts are no longer just those.
type settled struct {
	Day string     `json:"day"`
	Era events.Era `json:"era"`
	// Sums stand for each shard's transcripts, at their versions.
	Sums [shardCount]uint32 `json:"sums"`
}

// settledAs returns what is settled once all of these transcripts are read.
func (p *places) settledAs(transcripts []transcript) settled {
	s := settled{Day: time.Now().Format(time.DateOnly), Era: p.era()}
	for _, t := range transcripts {
		s.Sums[shardOf(t.path)] += crc32.Update(uint32(t.version)+uint32(t.host.Store.Revision), crc32.IEEETable, []byte(t.path))
	}
	return s
}

// isStale reports true once a day, so that every place is looked at.
func (s *settled) isStale(now *settled) bool { return s.Day != now.Day || s.Era != now.Era }

// covers reports whether a shard's transcripts are read as they are now.
func (s *settled) covers(id shardID, now *settled) bool {
	return !s.isStale(now) && s.Sums[id] == now.Sums[id]
}

func (p *places) settledPath() string { return p.settings.StatePath("places", "settled") }

func (p *places) loadSettled() settled {
	s, _ := store.Load[settled](p.settledPath()) // Without it, every shard is loaded.
	return s
}

// saveSettled may fail, which costs only time. With no transcript it leaves no file.
func (p *places) saveSettled(s settled) {
	if s.Sums == [shardCount]uint32{} {
		_ = os.Remove(p.settledPath())
		return
	}
	_ = store.SaveCache(p.settledPath(), s)
}
