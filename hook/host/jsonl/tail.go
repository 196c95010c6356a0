package jsonl

import (
	"context"
	"time"

	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Tail returns the last bytes of a transcript, and nothing if it cannot be read.
func Tail(path string, size int64) string {
	file, err := store.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	tail := make([]byte, min(size, info.Size()))
	n, _ := file.ReadAt(tail, info.Size()-int64(len(tail)))
	return string(tail[:n])
}

// Await returns once the end of a transcript passes a test, or after a timeout. It reads only when the file has changed.
func Await(ctx context.Context, path string, timeout time.Duration, written func(tail string) bool) {
	const tailBytes = 256 << 10
	var seen store.Stamp
	host.Poll(ctx, timeout, func() bool {
		last := seen
		seen = store.StampOf(path)
		return seen != last && written(Tail(path, tailBytes))
	})
}
