package events

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"strings"
)

// Head names the newest row. Notifications carry it off the machine, because
// whoever can edit the log can also rebuild its chain.
type Head struct {
	Seq  uint64
	Hash string // The first characters of the row's hash.
}

const shortHash = 12

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.Seq, h.Hash) }

// MarshalText implements [encoding.TextMarshaler].
func (h Head) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// ParseHead reads a head as a notification quotes it.
func ParseHead(text string) (Head, error) {
	number, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	seq, err := strconv.ParseUint(number, 10, 64)
	if _, notHex := hex.DecodeString(hash); err != nil || notHex != nil || len(hash) < 8 {
		return Head{}, errors.New("a head is written SEQ:HASH, such as 42:9f2c41d7e0b3")
	}
	return Head{Seq: seq, Hash: hash}, nil
}

// tip is the writers' record of where the log ends. The next row chains to it
// and not to the file, so rows cut from the end stay missing for all to see.
type tip struct {
	Seq    uint64
	Hash   Hash
	Size   int64  // Of the live file.
	First  uint64 // The oldest row that retention has left.
	Newest int64  // No row of the last group is later. See [rowsPerGroup].
}

func (t tip) head() Head { return Head{Seq: t.Seq, Hash: t.Hash.String()[:shortHash]} }

func (l *Log) tipPath() string { return l.settings.StatePath("head") }

// encode has a fixed size, so the file is overwritten in place: one write,
// which needs no free space and which a kill cannot tear.
func (t tip) encode() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, t) // All of its fields have a fixed size.
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (l *Log) readTip() (tip, bool) {
	// A read can overlap a write, which the checksum shows.
	for range 3 {
		var t tip
		data, err := os.ReadFile(l.tipPath())
		if err == nil {
			_, err = binary.Decode(data, binary.BigEndian, &t)
		}
		if err != nil {
			break
		}
		if strings.HasPrefix(string(data), string(t.encode())) {
			return t, true
		}
	}
	return tip{First: 1}, false
}

// Head returns the head that the log had when this was its newest row.
func (r *Row) Head() Head { return tip{Seq: r.Seq, Hash: hashOf(r.AppendJSON(nil))}.head() }
