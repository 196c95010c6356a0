// Package run is `tripwire run`: it runs an agent in this process's place, finds
// what that agent was refused, and tells of it before the machine can vanish.
//
// The agent's output is only copied and decoded. All that touches a disk or the
// network happens beside it, under a deadline. docs/ci.md is the manual.
package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/drill/run/ci"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/relay/process"
	"github.com/agent-tripwire/tripwire/hook/runs"
	"github.com/agent-tripwire/tripwire/settings"
)

const (
	// tick is how often the run looks for new rows.
	tick = 250 * time.Millisecond
	// startTimeout is the longest that the agent waits for a look at the log and the transcripts,
	// and tempTimeout for the temporary folder, without which nothing beneath the run can reach it.
	startTimeout, tempTimeout = 50 * time.Millisecond, 500 * time.Millisecond
	// stopGrace is how long an agent gets to end after a signal, before what is known so far is delivered.
	stopGrace = time.Second
)

// Run is one command, and what to do with its refusals.
type Run struct {
	Command []string
	Home    settings.Home
	Hosts   []*host.Host
	Job     ci.Job
	// Destinations are told as well as those in the config.
	Destinations []settings.Destination
	// RowsPath, if it is set, is the file that gets the run's rows.
	RowsPath string
	InboxOf  func(*settings.Settings) digest.Inbox
	Stderr   io.Writer
}

// running is a Run under way.
type running struct {
	Run
	began    time.Time
	self     *runs.Run // Valid once registered is closed.
	above    runs.Runs
	started  atomic.Bool
	family   *family
	output   *output
	baseline func() *host.Baseline

	registered chan struct{}
	unregister func()

	mu       sync.Mutex
	problems []string // Said after the digest.
}

// Do returns when the agent has ended and all has been said. The error is that of starting it.
func (r Run) Do() (process.Exit, Result, error) {
	folder, _ := os.Getwd() // Without it, rows have no project.
	u := &running{Run: r, began: time.Now(), above: runs.Above(), registered: make(chan struct{})}
	u.self = &runs.Run{Name: runs.NewName(), Home: r.Home, Project: r.Job.Repository}
	u.family = newFamily(r.Hosts, r.Command, folder)
	u.output = newOutput(u, folder)
	u.baseline = sync.OnceValue(func() *host.Baseline { return host.TakeBaseline(r.Hosts, u.began) })
	go u.register()
	defer func() { within(tempTimeout, func() { <-u.registered; u.unregister() }) }()

	opened := sync.OnceValue(u.openLedger)
	within(tempTimeout, func() { <-u.registered })
	var ready sync.WaitGroup
	ready.Go(func() { opened() })
	ready.Go(func() { u.baseline() })
	within(startTimeout, ready.Wait)

	runs.Export(u.self.Name)
	u.started.Store(true)
	child, err := process.Start(r.Command, relayed())
	if err != nil {
		return process.Exit{}, Result{}, err
	}
	u.output.copy(child.Streams)
	ctx, end := context.WithCancel(context.Background())
	go u.family.watch(ctx)
	var exit process.Exit
	go func() {
		defer end()
		exit = child.Wait()
	}()
	result := u.follow(ctx, child, opened())
	if child.Outlived() {
		u.leaveStreams(child)
	}
	return exit, result, nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// relayed leaves the agent its stdin, and any terminal.
func relayed() process.Relayed {
	out, errOut := os.Stdout.Stat()
	log, errLog := os.Stderr.Stat()
	if errOut == nil && errLog == nil && os.SameFile(out, log) && !isTerminal(os.Stdout) {
		return process.Relayed{Out: true, ErrInOut: true}
	}
	return process.Relayed{Out: !isTerminal(os.Stdout), Err: !isTerminal(os.Stderr)}
}

func (u *running) register() {
	defer close(u.registered)
	var err error
	if u.unregister, err = u.self.Open(); err != nil {
		u.unregister = func() {}
		u.problem(fmt.Errorf("rows from relays and `record` beneath this run may be missing from it: %w", err))
	}
}

// ownFolder returns the run itself, once what is beneath it can reach it.
func (u *running) ownFolder() runs.Runs {
	select {
	case <-u.registered:
		return runs.Runs{u.self}
	default:
		return nil
	}
}

// follow keeps the ledger up to date until ctx ends, and then concludes.
func (u *running) follow(ctx context.Context, child *process.Child, l *ledger) Result {
	ticker, stopping := time.NewTicker(tick), child.Stopping()
	defer ticker.Stop()
	var graceOver <-chan time.Time
	for {
		select {
		case <-ticker.C:
			u.output.tick(false)
			l = u.update(l, false)
			l.alert()
		case <-u.output.filling:
			l = u.update(l, false)
		case <-stopping:
			stopping, graceOver = nil, time.After(stopGrace)
		case <-graceOver: // Whoever sent the signal may kill us next.
			l = u.update(l, true)
			l.saveRows()
			l.deliverAll(child.Stopping(), nil)
		case <-ctx.Done():
			u.output.tick(true)
			return u.conclude(u.update(l, true), child.Stopping())
		}
	}
}

// leaveStreams lets a job that the agent left behind go on writing, as it could without us.
func (u *running) leaveStreams(child *process.Child) {
	if err := child.HandOver([]string{"/bin/sh", "-c", "cat <&5 >&2 & exec cat <&4"}, nil); err != nil {
		fmt.Fprintf(u.Stderr, "tripwire: cannot go on copying for what the command left running: %v\n", err)
	}
}

// problem keeps a fault of our own until the agent has ended.
func (u *running) problem(err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.problems = append(u.problems, err.Error())
}

var (
	errHangs = errors.New("it does not answer")
	errBug   = errors.New("this is a bug in tripwire")
)

// inTime returns what work does, or errHangs. Work that is too slow is left to go on,
// and a panic in it does not end this process, on which the agent's output depends.
func inTime[T any](timeout time.Duration, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		ended := outcome{err: errBug}
		defer func() {
			_ = recover() // Its value could quote a call.
			done <- ended
		}()
		ended.value, ended.err = work()
	}()
	select {
	case ended := <-done:
		return ended.value, ended.err
	case <-time.After(timeout):
		return *new(T), errHangs
	}
}

// within is inTime for work with no result. It reports whether that ended.
func within(timeout time.Duration, work func()) bool {
	ended, _ := inTime(timeout, func() (bool, error) { work(); return true, nil })
	return ended
}

// signal wakes whoever waits on a channel with room for one, and never waits itself.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
