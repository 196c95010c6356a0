package digest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// A baseline file is the engine as it was at one place in the log, so that a
// reader need not go through old rows to assess new ones. Each reader has one,
// since each is at a place of its own. It is a cache: a checksum, the position
// as a line of JSON, and a snapshot.
func (in Inbox) baselinePath(reader Reader) string {
	return in.Settings.StatePath("baselines", string(reader))
}

// The baselines of those who have no mark. A baseline cannot go back, so those who
// start before the newest rows do not share one with those who start after them.
const (
	unmarked Reader = "unmarked"
	peeking  Reader = "peeking"
)

// engineAt returns an engine that has seen the rows up to a position, and
// whether that took reading some. Where those rows cannot be found it returns
// a new one, to which every kind is new.
func (in Inbox) engineAt(reader Reader, at events.Position, rules triage.Rules) (engine *triage.Engine, rebuilt bool) {
	if at.Seq == 0 {
		return triage.New(rules), false
	}
	engine, from := in.loadBaseline(reader, rules)
	if from.Seq == at.Seq && from.ID == at.ID {
		return engine, false
	}
	if from.Seq >= at.Seq {
		engine, from = triage.New(rules), events.Position{}
	}
	reading, err := in.Log().Read(from, func(row *events.Row) bool {
		if row.Seq <= at.Seq {
			engine.Assess(row)
		}
		return row.Seq <= at.Seq
	})
	if err != nil || reading.Next.ID != at.ID {
		return triage.New(rules), false
	}
	return engine, true
}

func (in Inbox) loadBaseline(reader Reader, rules triage.Rules) (*triage.Engine, events.Position) {
	data, intact := readChecked(in.baselinePath(reader))
	line, snapshot, _ := bytes.Cut(data, []byte("\n"))
	var at events.Position
	if intact && json.Unmarshal(line, &at) == nil {
		if engine, err := triage.Restore(snapshot, rules); err == nil {
			return engine, at
		}
	}
	return triage.New(rules), events.Position{}
}

func readChecked(path string) (data []byte, intact bool) {
	const maxBytes = 64 << 20
	file, err := store.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < crc32.Size || info.Size() > maxBytes {
		return nil, false
	}
	data = make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data[crc32.Size:], err == nil && binary.BigEndian.Uint32(data) == crc32.ChecksumIEEE(data[crc32.Size:])
}

// saveBaseline may fail: the next reading then takes longer.
func (in Inbox) saveBaseline(reader Reader, engine *triage.Engine, at events.Position) {
	line, _ := json.Marshal(at)
	data := engine.AppendSnapshot(append(append(make([]byte, crc32.Size), line...), '\n'), time.Now())
	binary.BigEndian.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:]))
	_ = store.ReplaceCache(in.baselinePath(reader), data)
}
