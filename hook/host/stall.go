package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// stallTimeout is how long a file system may give no sign of life.
const stallTimeout = 3 * time.Second

var errStalled = errors.New("its file system does not answer")

// stalled has each path on which a goroutine is stuck. Nothing can end such a
// goroutine, so no second one is sent after it.
var stalled sync.Map

// unlessStalled runs work, which raises progress as it goes. If that stands
// still, as on a dead network mount, it returns errStalled and leaves work behind.
func unlessStalled[T any](path string, work func(progress *atomic.Int64) T) (result T, err error) {
	if _, stuck := stalled.Load(path); stuck {
		return result, errStalled
	}
	var progress atomic.Int64
	done := make(chan T, 1)
	go func() { done <- work(&progress) }()
	for seen := int64(0); ; seen = progress.Load() {
		select {
		case result = <-done:
			return result, nil
		case <-time.After(stallTimeout):
		}
		if progress.Load() == seen {
			break
		}
	}
	stalled.Store(path, true)
	go func() {
		<-done
		stalled.Delete(path)
	}()
	return result, errStalled
}

// whileItAnswers raises progress for as long as a file answers, until stop is called. That
// tells work that is busy with one huge record from work that hangs. Since a cache may
// answer for a dead mount, it does so only for a minute.
func whileItAnswers(path string, progress *atomic.Int64) (stop func()) {
	const interval = stallTimeout / 3
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	first := time.AfterFunc(interval, func() {
		for ; ctx.Err() == nil; time.Sleep(interval) {
			// Not Open: closing a file would drop the locks that SQLite holds on it.
			if _, err := os.Stat(path); err == nil {
				progress.Add(1)
			}
		}
	})
	return func() {
		first.Stop()
		cancel()
	}
}

// askUnlessStalled is for one quick question about a path. The folder is the key,
// so that its other files are not waited for in turn.
func askUnlessStalled[T any](path string, ask func(string) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	got, err := unlessStalled(filepath.Dir(path), func(*atomic.Int64) answer {
		value, err := ask(path)
		return answer{value, err}
	})
	return got.value, cmp.Or(err, got.err)
}

// isGone reports whether a path is known not to exist.
func isGone(path string) bool {
	_, err := askUnlessStalled(path, os.Stat)
	return errors.Is(err, fs.ErrNotExist)
}
