package process

import "golang.org/x/sys/unix"

func widenPipe(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeBytes) }

// lastSignal takes in the real-time signals.
const lastSignal = 64
