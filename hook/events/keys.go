package events

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// keyTable is a set of keys: a hash table in a sparse file. Each level is four
// times the one before, and a key lies in the first level whose bucket had room.
// So it never rehashes, and a look-up among a million keys is three small reads.
type keyTable struct {
	path   string
	file   *os.File // Nil while the table is empty.
	bucket [bucketBytes]byte
}

const (
	keyBytes     = 8
	bucketBytes  = 64 * keyBytes
	firstBuckets = 1024
	maxLevels    = 10
)

// open leaves a table that has no key yet closed, so that asking it costs nothing.
func (t *keyTable) open(path string, flag int) error {
	t.path, t.file = path, nil
	info, err := os.Stat(path)
	if err == nil && info.Size() > 0 {
		t.file, err = os.OpenFile(path, flag, 0)
	}
	return ignoreMissing(err)
}

// find reports whether the key is there, and if not, where it belongs.
func (t *keyTable) find(key CallKey) (found bool, free int64, err error) {
	want := max(uint64(key), 1) // Zero marks a free slot.
	if t.file == nil {
		return false, int64(want%firstBuckets) * bucketBytes, nil
	}
	levelStart, buckets := int64(0), uint64(firstBuckets)
	for range maxLevels {
		start := levelStart + int64(want%buckets)*bucketBytes
		n, err := t.file.ReadAt(t.bucket[:], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, 0, err
		}
		clear(t.bucket[n:])
		for slot := 0; slot < bucketBytes; slot += keyBytes {
			switch binary.BigEndian.Uint64(t.bucket[slot:]) {
			case want:
				return true, 0, nil
			case 0:
				return false, start + int64(slot), nil
			}
		}
		levelStart += int64(buckets) * bucketBytes
		buckets *= 4
	}
	return false, 0, errors.New("the index of calls is damaged; delete " + t.path)
}

// add reports whether the key is new.
func (t *keyTable) add(key CallKey) (bool, error) {
	found, free, err := t.find(key)
	if err == nil && t.file == nil {
		t.file, err = openPrivate(t.path, 0)
	}
	if found || err != nil {
		return false, err
	}
	_, err = t.file.WriteAt(binary.BigEndian.AppendUint64(nil, max(uint64(key), 1)), free)
	return true, err
}
