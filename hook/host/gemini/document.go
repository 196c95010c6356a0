package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const (
	headerBytes = 16 << 10
	windowBytes = 256 << 10
	// maxMessageBytes bounds the memory that a document takes, since one message is held at a time.
	maxMessageBytes = 64 << 20
	// writingTime is how long a document may be half written before it counts as torn.
	writingTime = time.Minute
)

var errLongMessage = fmt.Errorf("it holds a message over the limit of %d MiB", maxMessageBytes>>20)

// documents is the .json form of older releases: one object, written anew at each change.
type documents struct{}

func (documents) Holds(path string) bool { return filepath.Ext(path) == ".json" }

// checkpoint is the start of a message. Gemini changes only its own last one, so those before keep their places.
type checkpoint struct {
	Offset int64  `json:"offset"`
	Seal   uint32 `json:"seal"` // Of the message's first bytes, which hold its id.
}

// document is a file in the middle of one pass.
type document struct {
	file   *os.File
	offset int64  // Of the message in hand.
	window string // What has been read from there on. It is a part of buffer.
	buffer []byte
}

// documentPool keeps the buffers from one file to the next.
var documentPool = sync.Pool{New: func() any { return new(document) }}

// Read implements [host.Format].
func (documents) Read(path string, from host.Checkpoint, to *host.Reading) (host.Checkpoint, error) {
	file, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	d := documentPool.Get().(*document)
	defer documentPool.Put(d)
	*d = document{file: file, buffer: d.buffer}
	if _, err := d.fill(headerBytes); err != nil {
		return nil, err
	}
	messages := gjson.Get(d.window, "messages")
	if !messages.IsArray() {
		d.noteTorn(to)
		return from, nil
	}
	c := newChat(path, d.window[:messages.Index], to, d)
	var last checkpoint
	if json.Unmarshal(from, &last) == nil && last.Offset > 0 && last == d.checkpointAt(last.Offset) {
		d.offset, d.window = last.Offset, ""
	} else {
		d.skip(messages.Index + 1)
	}
	return d.readMessages(c)
}

func (d *document) readMessages(c *chat) (host.Checkpoint, error) {
	changing := d.offset // Where the message that may still change starts.
	for more := true; ; {
		message, err := d.next()
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			d.noteTorn(c.Reading)
			return d.checkpointAt(changing).encode(), nil
		case errors.Is(err, io.EOF):
			return d.checkpointAt(changing).encode(), nil
		case err != nil:
			return nil, err
		case !more:
			return d.Before(), nil
		}
		if message.Get("type").Str == "gemini" {
			changing = d.offset
		}
		if worth, understood := c.mayHoldCalls(message.Raw); !understood || worth && !c.readMessage(message, false) {
			c.NotUnderstood()
		}
		more = c.Advance(int64(len(message.Raw)))
		d.skip(len(message.Raw))
	}
}

// next moves to the next message. It returns io.EOF at the end of the list.
func (d *document) next() (gjson.Result, error) {
	for {
		d.skip(len(d.window) - len(strings.TrimLeft(d.window, ", \t\r\n")))
		if strings.HasPrefix(d.window, "]") {
			return gjson.Result{}, io.EOF
		}
		if d.window != "" && d.window[0] != '{' {
			return gjson.Result{}, io.ErrUnexpectedEOF
		}
		// A message that fills the window may go on beyond it.
		if message := gjson.Get(d.window, "..0"); len(message.Raw) < len(d.window) {
			return message, nil
		}
		if len(d.window) >= maxMessageBytes {
			return gjson.Result{}, errLongMessage
		}
		grew, err := d.fill(min(max(4*len(d.window), windowBytes), maxMessageBytes))
		if err != nil || !grew {
			return gjson.Result{}, cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
}

// fill extends the window to a size, or to the file's end.
func (d *document) fill(size int) (grew bool, err error) {
	if size > len(d.buffer) {
		d.buffer = make([]byte, size)
	}
	n, err := d.file.ReadAt(d.buffer[:size], d.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	grew, d.window = n > len(d.window), unsafe.String(&d.buffer[0], n)
	return grew, nil
}

func (d *document) skip(bytes int) { d.offset, d.window = d.offset+int64(bytes), d.window[bytes:] }

// noteTorn is for a document that stops short. One that is being written will be read again.
func (d *document) noteTorn(to *host.Reading) {
	if info, err := d.file.Stat(); err == nil && info.Size() > 0 && time.Since(info.ModTime()) > writingTime {
		to.NotUnderstood()
	}
}

func (d *document) checkpointAt(offset int64) checkpoint {
	var start [64]byte
	n, _ := d.file.ReadAt(start[:], offset) // A short read gives another seal.
	return checkpoint{offset, crc32.ChecksumIEEE(start[:n])}
}

func (c checkpoint) encode() host.Checkpoint {
	data, _ := json.Marshal(c)
	return data
}

// Before implements [host.Position].
func (d *document) Before() host.Checkpoint { return d.checkpointAt(d.offset).encode() }

// String implements [host.Position]. It reads the file up to the message in hand.
func (d *document) String() string { return jsonl.LineAt(d.file, d.offset) }
