package host

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"path/filepath"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// cursor is the place in one transcript, and what it takes to go on from there.
// It holds offsets in place of calls, so that no argument is ever stored. Losing
// one costs only time, since the log keeps one row per call.
type cursor struct {
	Offset int64  `json:"offset"`
	Seal   uint32 `json:"seal"` // Of the bytes before Offset. It shows that the file was replaced.
	// Unreadable means that the last try to read it failed, and was counted.
	Unreadable bool `json:"unreadable,omitempty"`

	Session   string `json:"session,omitempty"`
	Agent     string `json:"agent,omitempty"`
	ForkedAt  int64  `json:"forked_at,omitempty"` // In Unix milliseconds.
	Sandboxed bool   `json:"sandboxed,omitempty"`

	// Recent are the offsets of the last lines that a result may refer to.
	Recent []int64 `json:"recent,omitempty"`
	// Awaited has one of those offsets for each MCP call that has no result yet.
	Awaited []int64 `json:"awaited,omitempty"`
}

func (h *Host) cursorDir(s *settings.Settings) string { return s.StatePath("transcripts", h.Name) }

func cursorName(transcript string) string {
	sum := sha256.Sum256([]byte(filepath.Clean(transcript)))
	return hex.EncodeToString(sum[:12])
}

func (h *Host) cursorPath(s *settings.Settings, transcript string) string {
	return filepath.Join(h.cursorDir(s), cursorName(transcript))
}

// loadCursor returns the start of the transcript if there is no sound cursor.
func loadCursor(path string) cursor {
	var c cursor
	if data, err := store.ReadText(path); err != nil || json.Unmarshal(data, &c) != nil || c.Offset < 0 {
		return cursor{}
	}
	return c
}

func (c cursor) save(path string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return store.ReplaceCache(path, data)
}

func sealAt(file io.ReaderAt, offset int64) uint32 {
	before := make([]byte, min(offset, 1<<10))
	n, _ := file.ReadAt(before, offset-int64(len(before))) // A short read gives another seal.
	sum := sha256.Sum256(before[:n])
	return binary.BigEndian.Uint32(sum[:])
}
