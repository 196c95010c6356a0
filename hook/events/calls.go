package events

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// callIndex is the set of calls that have a row: a hash table in a sparse file.
// Each level is four times the one before, and a key lies in the first level
// whose bucket had room. So it never rehashes, and a look-up among a million
// calls is three small reads.
type callIndex struct {
	file   *os.File
	bucket [bucketBytes]byte
}

const (
	keyBytes     = 8
	bucketBytes  = 64 * keyBytes
	firstBuckets = 1024
	maxLevels    = 10
)

// find reports whether the key is there, and if not, where it belongs.
func (x *callIndex) find(key CallKey) (found bool, free int64, err error) {
	want := max(uint64(key), 1) // Zero marks a free slot.
	levelStart, buckets := int64(0), uint64(firstBuckets)
	for range maxLevels {
		start := levelStart + int64(want%buckets)*bucketBytes
		n, err := x.file.ReadAt(x.bucket[:], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, 0, err
		}
		clear(x.bucket[n:])
		for slot := 0; slot < bucketBytes; slot += keyBytes {
			switch binary.BigEndian.Uint64(x.bucket[slot:]) {
			case want:
				return true, 0, nil
			case 0:
				return false, start + int64(slot), nil
			}
		}
		levelStart += int64(buckets) * bucketBytes
		buckets *= 4
	}
	return false, 0, errors.New("the index of calls is damaged; delete " + x.file.Name())
}

// add reports whether the key is new.
func (x *callIndex) add(key CallKey) (bool, error) {
	found, free, err := x.find(key)
	if found || err != nil {
		return false, err
	}
	_, err = x.file.WriteAt(binary.BigEndian.AppendUint64(nil, max(uint64(key), 1)), free)
	return true, err
}

// Known reports, for each key, whether the log has a row for that call. It takes
// no lock, so the answer may be out of date at once.
func (l *Log) Known(keys []CallKey) []bool {
	known := make([]bool, len(keys))
	file, err := os.Open(l.callsPath())
	if err != nil {
		return known
	}
	defer file.Close()
	index := callIndex{file: file}
	for i, key := range keys {
		known[i], _, _ = index.find(key) // The writer reports a damaged index.
	}
	return known
}

func (l *Log) callsPath() string { return l.settings.StatePath("calls") }
