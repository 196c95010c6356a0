package sqlite

import (
	"encoding/json"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// maxUnfinished is far more than a host has under way at once. The oldest give way.
const maxUnfinished = 512

// checkpoint is a place in a table. Its size does not depend on the number of sessions.
type checkpoint struct {
	// Anchors are rows that were read: the last, and before it ever fewer. SQLite
	// gives the rowids of deleted rows out again, but never one below a row that is
	// still there. So all is read up to the newest anchor that is in its place.
	Anchors    []anchor `json:"anchors,omitempty"`
	Unfinished []int64  `json:"unfinished,omitempty"`
	// Only, if it is set, is the one row to read. The rest are other sessions', or later.
	Only int64 `json:"only,omitempty"`
}

type anchor struct {
	RowID int64  `json:"row"`
	Key   uint32 `json:"key"` // A hash.
}

func anchorOf(row Row, key []string) anchor {
	a := anchor{RowID: row.Int("rowid")}
	for _, column := range key {
		a.Key = crc32.Update(a.Key, crc32.IEEETable, []byte(row.Text(column)))
	}
	return a
}

func decodeCheckpoint(from host.Checkpoint) (c checkpoint) {
	if json.Unmarshal(from, &c) != nil {
		return checkpoint{}
	}
	return c
}

func (c checkpoint) encode() host.Checkpoint {
	data, _ := json.Marshal(c)
	return data
}

// last returns the rowid up to which all was read.
func (c checkpoint) last() int64 {
	if len(c.Anchors) == 0 {
		return 0
	}
	return c.Anchors[len(c.Anchors)-1].RowID
}

// upTo goes back to the newest anchor that is still in its place.
func (c checkpoint) upTo(isInPlace func(anchor) bool) checkpoint {
	for len(c.Anchors) > 0 && !isInPlace(c.Anchors[len(c.Anchors)-1]) {
		c.Anchors = c.Anchors[:len(c.Anchors)-1]
	}
	c.Unfinished = slices.DeleteFunc(c.Unfinished, func(id int64) bool { return id > c.last() })
	return c
}

// advance adds an anchor, and keeps the oldest for each power of two of distance from it.
func (c *checkpoint) advance(to anchor) {
	scale := func(a anchor) int { return bits.Len(uint(to.RowID - a.RowID)) }
	c.Anchors = slices.CompactFunc(append(c.Anchors, to), func(a, b anchor) bool { return scale(a) == scale(b) })
}

func (c *checkpoint) addUnfinished(rowID int64) {
	c.Unfinished = append(c.Unfinished[max(len(c.Unfinished)-maxUnfinished+1, 0):], rowID)
}
