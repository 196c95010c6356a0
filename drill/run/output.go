package run

import (
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/hook/relay/process"
)

const (
	// maxEarlyBytes bounds the output that waits for the settings. Past it, the defaults judge.
	maxEarlyBytes = 512 << 10
	// maxRecentLog bounds the stderr that is kept for a session whose first event is still in the other pipe.
	maxRecentLog = 256 << 10
	// maxHeard bounds the rows that are kept, so that another log can be given them if the first one fails.
	// A flood of refusals waits for the log to take them, but not past floodTimeout.
	maxHeard     = 8000
	floodTimeout = 2 * time.Second
)

// output decodes what the command prints. Short of a flood it never waits for a disk. It is safe for concurrent use.
type output struct {
	// filling is signalled when rows come faster than ticks take them away.
	filling chan struct{}

	mu             sync.Mutex
	listener       host.Listener
	stdout, stderr jsonl.Splitter
	early          []func() // Nil once the settings are known.
	earlyBytes     int
	recentLog      []byte
	recentLogAt    time.Time
	midLine        bool // Whether our stderr was left in the middle of a line.
	broken         bool

	sessions map[string]*host.Host
	heard    []heard
	dropped  int  // From the front of heard.
	taken    int  // How many the log has dealt with.
	stalled  bool // Whether it has let a flood wait in vain.
	lost     int
}

// heard is a refusal from the output.
type heard struct {
	hook.Judged
	host *host.Host
	at   time.Time
}

func newOutput(u *running, folder string) *output {
	o := &output{filling: make(chan struct{}, 1), early: []func(){}, sessions: map[string]*host.Host{}}
	o.listener = host.Listener{
		Recorder: hook.NewRecorder(u.Home.Live(u.problem).Unknown().Fixed(), u.problem),
		Hosts:    u.family.mayPrintEvents(), Folder: folder, Began: u.began, Refused: o.hear,
		Opened: func(h *host.Host, session string) {
			o.sessions[session] = h
			signal(u.family.wake)
			o.stderr.Write(o.recentLog)
			o.recentLog = nil
		},
	}
	o.stderr = jsonl.Splitter{Text: o.listener.ReadLog, WantsText: o.listener.WantsLog}
	o.stdout = jsonl.Splitter{Text: o.listener.ReadLog, WantsText: o.listener.WantsLog, Object: o.listener.ReadEvent}
	return o
}

func (o *output) copy(streams process.Streams) {
	if streams.Out != nil {
		go streams.Out.Copy(func(chunk []byte) { o.observe(chunk, o.stdout.Write, streams.Err == nil) })
	}
	if streams.Err != nil {
		go streams.Err.Copy(func(chunk []byte) { o.observe(chunk, o.readLog, true) })
	}
}

func (o *output) observe(chunk []byte, read func([]byte), onStderr bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaitRoom()
	if onStderr {
		o.midLine = chunk[len(chunk)-1] != '\n'
	}
	if len(o.listener.Hosts) == 0 {
		return
	}
	if o.early != nil && o.earlyBytes < maxEarlyBytes {
		held := slices.Clone(chunk)
		o.early, o.earlyBytes = append(o.early, func() { read(held) }), o.earlyBytes+len(held)
		return
	}
	o.readEarly()
	o.guarded(func() { read(chunk) })
}

// awaitRoom needs mu, and lets go of it meanwhile.
func (o *output) awaitRoom() {
	for start := time.Now(); o.waiting() > maxHeard/2 && !o.stalled; {
		signal(o.filling)
		o.mu.Unlock()
		time.Sleep(time.Millisecond)
		o.mu.Lock()
		o.stalled = time.Since(start) > floodTimeout
	}
}

func (o *output) readLog(chunk []byte) {
	if o.listener.WantsLog() {
		o.stderr.Write(chunk)
		return
	}
	if len(o.recentLog) > maxRecentLog {
		o.recentLog = slices.Delete(o.recentLog, 0, len(o.recentLog)-maxRecentLog/2)
	}
	o.recentLog, o.recentLogAt = append(o.recentLog, chunk...), time.Now()
}

// guarded keeps a bug in a decoder from ending the agent. The panic's value could quote a call.
func (o *output) guarded(decode func()) {
	defer func() { o.broken = recover() != nil || o.broken }()
	if !o.broken {
		decode()
	}
}

func (o *output) readEarly() {
	for _, read := range o.early {
		o.guarded(read)
	}
	o.early = nil
}

// judgeWith sets the recorder whose settings are in force.
func (o *output) judgeWith(recorder *hook.Recorder) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.listener.Recorder = recorder
	o.readEarly()
}

func (o *output) tick(last bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.recentLogAt) > 2*time.Second {
		o.recentLog = o.recentLog[:0]
	}
	o.guarded(func() {
		if last {
			o.stdout.End()
			o.stderr.End()
		}
		o.listener.Tick(last)
	})
}

// hear makes room, if it must, by forgetting the rows that the log has.
func (o *output) hear(h *host.Host, judged hook.Judged) {
	if len(o.heard) >= maxHeard && o.taken > o.dropped {
		o.heard, o.dropped = slices.Delete(o.heard, 0, o.taken-o.dropped), o.taken
	}
	if len(o.heard) >= maxHeard && o.stalled {
		o.lost++
		return
	}
	if o.heard = append(o.heard, heard{judged, h, time.Now()}); o.isFilling() {
		signal(o.filling)
	}
}

func (o *output) waiting() int    { return o.dropped + len(o.heard) - o.taken }
func (o *output) isFilling() bool { return o.waiting() > maxHeard/8 }

// since returns the sessions, the rows after a count, and the count to go on from. Unless all are
// asked for, the newest wait a tick, so that a transcript or a relay can be first with more to say.
func (o *output) since(count int, all bool) (sessions map[string]*host.Host, rows []heard, next int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.taken = max(count, o.dropped); count < o.dropped {
		o.lost += o.dropped - count
	}
	o.stalled, rows = false, o.heard[o.taken-o.dropped:]
	if fresh := slices.IndexFunc(rows, func(h heard) bool { return time.Since(h.at) < tick }); fresh >= 0 && !all && !o.isFilling() {
		rows = rows[:fresh]
	}
	return maps.Clone(o.sessions), slices.Clone(rows), o.taken + len(rows)
}

// gaps says what of the output may have gone unseen. The key is nil for what is no one host's.
func (o *output) gaps() map[*host.Host]events.Warning {
	o.mu.Lock()
	defer o.mu.Unlock()
	gaps := o.listener.Gaps(!isTerminal(os.Stderr))
	switch {
	case o.broken:
		gaps[nil] = events.Warning{What: "the command's output was read only in part, so a refusal may be missing", Fix: "this is a bug in tripwire"}
	case o.lost > 0:
		gaps[nil] = events.Warning{What: events.Plural(o.lost, "refusal") + " of this run could not be written in time", Fix: "keep the log on a faster disk"}
	}
	return gaps
}

// lineBreak returns what must come before our own words, so that they start a line.
func (o *output) lineBreak() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.midLine {
		return "\n"
	}
	return ""
}
