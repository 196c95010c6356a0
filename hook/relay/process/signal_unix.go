//go:build unix

package process

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// suspendDelay lets a SIGCONT that closely follows a stop arrive before we suspend ourselves.
const suspendDelay = 50 * time.Millisecond

// passedSignals lists all that can be caught, but for those that this process
// causes by its own work, and that nothing tells from ones meant for the child.
func passedSignals() (signals []syscall.Signal) {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		switch sig {
		case unix.SIGKILL, unix.SIGSTOP:
		case unix.SIGCHLD, unix.SIGPIPE, unix.SIGURG, unix.SIGPROF:
		case 32, 33, 34: // Threads use these, and Go lets nobody catch them.
		default:
			signals = append(signals, sig)
		}
	}
	return signals
}

func suspends(sig os.Signal) bool {
	return sig == unix.SIGTSTP || sig == unix.SIGTTIN || sig == unix.SIGTTOU
}

func asksToEnd(sig os.Signal) bool {
	return slices.Contains([]os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}, sig)
}

// keepsDisposition reports whether a signal can be caught before the child
// starts. Catching one that we were told to ignore, as by nohup, would keep the
// child from inheriting that; and of those that suspend, Go does not say.
func keepsDisposition(sig syscall.Signal) bool { return !signal.Ignored(sig) && !suspends(sig) }

func catchSignals(caught chan<- os.Signal, wanted func(syscall.Signal) bool) {
	ignoreBrokenPipes()
	for _, sig := range passedSignals() {
		if wanted(sig) {
			signal.Notify(caught, sig)
		}
	}
}

// ignoreBrokenPipes makes a warning that nobody reads an error, and not our death.
// Unlike signal.Ignore, it does not pass to a child.
func ignoreBrokenPipes() { signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) }

// passSignals gives the child each signal that it has not had already, and
// suspends this process along with the child, so that a shell sees its job stop.
func (c *Child) passSignals(signals <-chan os.Signal, stops <-chan struct{}, w *witness) {
	var suspend <-chan time.Time
	askedToSuspend := false
	for {
		select {
		case sig := <-signals:
			c.pass(sig.(syscall.Signal), w)
			switch {
			case sig == unix.SIGCONT:
				suspend, askedToSuspend = nil, false
			case suspends(sig):
				askedToSuspend = true
			case asksToEnd(sig):
				c.stop()
			}
		case <-stops:
			suspend = time.After(suspendDelay)
		case <-suspend:
			// Whoever stopped only the child, as a debugger does, will continue only the child.
			if askedToSuspend || c.In == nil && term.IsTerminal(unix.Stdin) {
				_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
			}
		}
	}
}

func (c *Child) pass(sig syscall.Signal, w *witness) {
	switch {
	case !w.saw(sig):
		_ = c.process.Signal(sig)
	case unix.Getpgrp() == os.Getpid() && !isClosed(c.exited):
		// A child that has made itself a group would, in our place, have stayed in this one.
		_ = unix.Kill(-c.process.Pid, sig)
	}
}
