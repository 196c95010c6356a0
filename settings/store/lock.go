package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy means that another process held a lock for too long.
var ErrBusy = errors.New("another process holds the lock")

// Lock takes an exclusive lock on a file, which it creates if need be. It never
// waits for ever, because the holder may be a stopped process.
func Lock(ctx context.Context, path string, timeout time.Duration) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), DirMode); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(FileMode))
	locked, err := lock.TryLock()
	if !locked && err == nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, err = lock.TryLockContext(ctx, min(time.Millisecond+timeout/500, 50*time.Millisecond))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w %s", ErrBusy, path)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
