package relay

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// resolveCached is RESOLVE_CACHED, of Linux 5.12.
const resolveCached = 0x20

// cachedVersion asks the kernel's cache about a file, and never the disk. It
// reports false if the cache does not know.
func cachedVersion(path string) (version, bool) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolveCached})
	if err != nil {
		return version{}, errors.Is(err, unix.ENOENT)
	}
	defer unix.Close(fd)
	var info unix.Statx_t
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_CTIME, &info)
	return version{info.Ino, time.Unix(info.Ctime.Sec, int64(info.Ctime.Nsec))}, err == nil
}
