// Package jsonl reads transcripts that a host appends JSON lines to, also once
// they are compressed. An adapter gives it a [Decoder], and gets a [host.Format].
//
// Its checkpoint is only an offset. A decoder that needs an earlier line, such as
// the request for a result, reads it again, so that no argument is ever stored.
package jsonl

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// Decoder begins one pass over a transcript. The function that it returns is
// given each new line, which is a JSON object and is valid until it returns.
type Decoder func(*Transcript) (readLine func(text string))

// Holds takes compressed and renamed copies too, but not what a host is still making.
func (Decoder) Holds(path string) bool {
	_, ending, found := strings.Cut(filepath.Base(path), ".jsonl")
	return found && (ending == "" || ending[0] == '.' && !strings.Contains(ending, ".tmp") && !strings.HasSuffix(ending, ".lock"))
}

// checkpoint is a place between two lines.
type checkpoint struct {
	Offset int64  `json:"offset"`
	Seal   uint32 `json:"seal"` // Of the bytes before Offset. It shows that the file was replaced or cut short.
}

func checkpointAt(file io.ReaderAt, offset int64) checkpoint {
	before := make([]byte, min(offset, 1<<10))
	n, _ := file.ReadAt(before, offset-int64(len(before))) // A short read gives another seal.
	sum := sha256.Sum256(before[:n])
	return checkpoint{offset, binary.BigEndian.Uint32(sum[:])}
}

func (c checkpoint) encode() host.Checkpoint {
	data, _ := json.Marshal(c)
	return data
}

func offsetOf(from host.Checkpoint, file io.ReaderAt) int64 {
	var c checkpoint
	if json.Unmarshal(from, &c) != nil || c.Offset < 0 || c != checkpointAt(file, c.Offset) {
		return 0
	}
	return c.Offset
}

// readers are kept from one transcript to the next, for their buffers.
var readers = sync.Pool{New: func() any { return new(lineReaders) }}

// Read implements [host.Format].
func (decode Decoder) Read(path string, from host.Checkpoint, to *host.Reading) (host.Checkpoint, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t := &Transcript{Reading: to, Path: path, file: file, lineReaders: readers.Get().(*lineReaders)}
	defer readers.Put(t.lineReaders)
	t.start = offsetOf(from, file)
	t.Line.Offset = t.start

	readLine := decode(t)
	t.main.start(file, t.start, blockBytes)
	for more := true; more; more = to.Advance(t.Line.size) {
		if t.Line, err = t.main.next(); err != nil {
			return nil, err
		}
		if !t.Line.ended {
			// A last line that lacks only its newline is heard now, and read again later.
			if json.Valid([]byte(t.Line.Text)) {
				t.counted = true
				t.understand(readLine)
			}
			to.Advance(t.Line.size)
			return t.Before(), nil
		}
		t.counted = false
		t.understand(readLine)
	}
	return checkpointAt(file, t.Line.end()).encode(), nil
}
