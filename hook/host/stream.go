package host

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// Stream is how a host prints its session as JSON events when it runs headless.
type Stream struct {
	// Flags make it do so. They are named to someone whose run showed nothing.
	Flags string
	// IsAskedFor reports whether the words after the host's command make it do so.
	IsAskedFor func(args []string) bool
	// Opens returns the session that an event of this type begins, or "".
	Opens func(kind, event string) (session string)
	// NewDecoder is called at the first such event, which the decoder is given too.
	NewDecoder func(*Streaming) StreamDecoder
}

// StreamDecoder reads a host's events. They are valid only during the call, and some may be another host's.
type StreamDecoder interface {
	ReadEvent(kind, event string)
}

// LogDecoder is a StreamDecoder whose host tells of some refusals only in its log, on stderr.
type LogDecoder interface {
	ReadLog(line string)
	// Tick is called a few times a second, for what waits for its other half. That
	// may come earlier or later, since stdout and stderr are two pipes.
	Tick(last bool)
	// Unlogged returns the cause and the cure if that log leaves out something that matters.
	Unlogged() (cause, cure string)
}

// HasOption reports whether args give an option one of these values, as one word or as two.
func HasOption(args []string, option string, values ...string) bool {
	for i, arg := range args {
		value, joined := strings.CutPrefix(arg, option+"=")
		if joined && slices.Contains(values, value) || arg == option && i+1 < len(args) && slices.Contains(values, args[i+1]) {
			return true
		}
	}
	return false
}

// Streaming is one host's share of a command's output: what a [StreamDecoder] tells its calls to.
type Streaming struct {
	// WantsFailures asks for the calls that failed on their own too.
	WantsFailures bool
	// Clipped is set while the event in hand has lost the middles of its long strings.
	Clipped bool
	// Began is when the command was started.
	Began time.Time

	host     *Host
	listener *Listener
	decoder  StreamDecoder
	opened   map[string]bool
	barriers map[string]hook.Barriers // By session.
	requests [2][]byte                // The newer first.
	calls    int64
	unread   int
}

// HasOpened reports whether a session began in this output. An event of any other only looks like one.
func (s *Streaming) HasOpened(session string) bool { return s.opened[session] }

// HasBarriers reports whether anything was refused that a later call could go around.
func (s *Streaming) HasBarriers() bool { return len(s.barriers) > 0 }

// MayGoAround reports whether a request names something that was refused. If so, its success must be reported too.
func (s *Streaming) MayGoAround(request string) bool {
	for _, barriers := range s.barriers {
		if barriers.MayBeIn(request) {
			return true
		}
	}
	return false
}

// NotUnderstood counts one event that may hide a refusal.
func (s *Streaming) NotUnderstood() { s.unread++ }

// keptRequestBytes is the least that is kept of the newest requests.
const keptRequestBytes = 1 << 20

// Keep holds on to the event in hand, so that a request need be decoded only if its result matters.
func (s *Streaming) Keep(event string) {
	if len(s.requests[0]) > keptRequestBytes {
		s.requests = [2][]byte{s.requests[1][:0], s.requests[0]}
	}
	if s.requests[0] == nil {
		s.requests[0] = make([]byte, 0, 2*keptRequestBytes)
	}
	if s.requests[0] = append(s.requests[0], event...); s.Clipped {
		s.requests[0] = append(s.requests[0], ' ') // No event ends in one.
	}
	s.requests[0] = append(s.requests[0], '\n')
}

// Kept yields the kept events that name an id, the newest first, and whether each was clipped.
// They are valid until the next [Streaming.Keep].
func (s *Streaming) Kept(id string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		quoted := []byte(`"` + id + `"`)
		for _, rest := range s.requests {
			for at := bytes.LastIndex(rest, quoted); at >= 0; at = bytes.LastIndex(rest, quoted) {
				start := bytes.LastIndexByte(rest[:at], '\n') + 1
				event := unsafe.String(&rest[start], at-start+bytes.IndexByte(rest[at:], '\n'))
				if rest = rest[:start]; !yield(event, strings.HasSuffix(event, " ")) {
					return
				}
			}
		}
	}
}

// Report tells of one call that has ended, and reports whether it got a row. It fills in the source and the observer.
func (s *Streaming) Report(call Call) bool {
	l := s.listener
	s.calls++ // A stream tells of a call once, so a count tells apart those that share an id.
	call.Source, call.Observer, call.Occurrence = s.host.Name, events.ByStream, strconv.FormatInt(l.Began.UnixNano()+s.calls, 10)
	if call.Time.IsZero() {
		call.Time = time.Now()
	}
	if call.Folder == "" {
		call.Folder = l.Folder
	}
	barriers := s.barriers[call.Session]
	judged, refused := l.Recorder.Judge(&call.Call)
	if refused && hook.IsBarrier(&judged.Row) {
		s.barriers[strings.Clone(call.Session)] = l.Recorder.AddBarrier(barriers, &call.Call, judged)
	}
	if !refused && call.Succeeded && !call.Approved && len(barriers) > 0 {
		judged, refused = l.Recorder.WentAround(barriers, &call.Call)
	}
	if refused {
		l.Refused(s.host, judged)
	}
	return refused
}

// Listener finds the refusals in what a command prints. Nothing counts until an
// event has opened a session of one of its hosts. It is not safe for concurrent use.
type Listener struct {
	Recorder *hook.Recorder
	Hosts    []*Host
	// Where and when the command was started.
	Folder string
	Began  time.Time

	Opened  func(h *Host, session string)
	Refused func(*Host, hook.Judged)

	streams []*Streaming
	logs    []LogDecoder
}

// ReadEvent takes a line of stdout that is a JSON object.
func (l *Listener) ReadEvent(event string, clipped bool) {
	kind := kindOf(event)
	for _, h := range l.Hosts {
		if h.Stream == nil {
			continue
		}
		if session := h.Stream.Opens(kind, event); session != "" {
			l.open(h, session)
		}
	}
	for _, s := range l.streams {
		s.Clipped = clipped
		s.decoder.ReadEvent(kind, event)
	}
}

// kindOf returns an event's type. Most have it first, and need no parsing.
func kindOf(event string) string {
	if rest, ok := strings.CutPrefix(event, `{"type":"`); ok {
		return rest[:max(strings.IndexByte(rest, '"'), 0)]
	}
	return gjson.Get(event, "type").Str
}

func (l *Listener) open(h *Host, session string) {
	at := slices.IndexFunc(l.streams, func(s *Streaming) bool { return s.host == h })
	if at < 0 {
		settings, _ := l.Recorder.Latest()
		s := &Streaming{WantsFailures: settings.RecordErrors, Began: l.Began, host: h, listener: l, opened: map[string]bool{}, barriers: map[string]hook.Barriers{}}
		s.decoder = h.Stream.NewDecoder(s)
		if log, ok := s.decoder.(LogDecoder); ok {
			l.logs = append(l.logs, log)
		}
		at, l.streams = len(l.streams), append(l.streams, s)
	}
	if s := l.streams[at]; !s.HasOpened(session) {
		session = strings.Clone(session)
		s.opened[session] = true
		l.Opened(h, session)
	}
}

// WantsLog reports whether a host has opened a session of which its log tells more.
func (l *Listener) WantsLog() bool { return len(l.logs) > 0 }

// ReadLog takes a line of stderr, or one of stdout that is no event.
func (l *Listener) ReadLog(line string) {
	for _, log := range l.logs {
		log.ReadLog(line)
	}
}

// Tick must be called a few times a second, and with last when the output has ended.
func (l *Listener) Tick(last bool) {
	for _, log := range l.logs {
		log.Tick(last)
	}
}

// Gaps says what may have gone unseen so far. logRead is whether stderr was read.
func (l *Listener) Gaps(logRead bool) map[*Host]events.Warning {
	gaps := map[*Host]events.Warning{}
	for _, s := range l.streams {
		if log, ok := s.decoder.(LogDecoder); ok {
			cause, cure := log.Unlogged()
			if !logRead {
				cause, cure = "that is a terminal", "send it to a pipe or a file"
			}
			if cause != "" {
				gaps[s.host] = events.Warning{What: s.host.Title + " tells of most refusals only on stderr, and " + cause, Fix: cure}
			}
		}
		if s.unread > 0 {
			gaps[s.host] = events.Warning{
				What: events.Plural(s.unread, "event") + " of " + s.host.Title + " could not be understood, so a refusal may be missing",
				Fix:  "if it goes on, " + s.host.Title + " has changed its format: upgrade tripwire",
			}
		}
	}
	return gaps
}
