package process

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// ChunkBytes is the size of buffer with which a [Stream] is copied fastest.
const ChunkBytes = 128 << 10

// Streams are a child's standard streams. One that is not relayed is nil.
type Streams struct{ In, Out, Err *Stream }

// connect sets up standard stream number fd, given our end of the child's pipe.
func (s *Streams) connect(fd int, pipe *os.File) {
	switch fd {
	case 0:
		s.In = newStream(os.Stdin, pipe)
	case 1:
		s.Out = newStream(pipe, os.Stdout)
	default:
		s.Err = newStream(pipe, os.Stderr)
	}
}

func (s *Streams) all() []*Stream {
	return slices.DeleteFunc([]*Stream{s.In, s.Out, s.Err}, func(s *Stream) bool { return s == nil })
}

// Stream is one standard stream on its way through this process: Read takes
// from its writer, and Write gives to its reader. Read fails as soon as either
// of them has left. The caller must then call Close, which tells the other.
//
// One goroutine reads and closes. Any may write, one at a time.
type Stream struct {
	from, to *os.File
	ends     ends
	keepOpen func() bool // If set, Close asks it whether to leave the reader waiting.

	reads  atomic.Uint64 // Counts the starts and returns of Read, so it is odd during one.
	paused bool          // Read ended for [Child.Wait], with both sides still there.

	closed chan struct{}
	broken chan struct{} // Closed when the reader is found to have left.
	breaks sync.Once
}

var errNoReader = errors.New("nobody reads the stream")

func newStream(from, to *os.File) *Stream {
	return &Stream{from: from, to: to, ends: newEnds(from, to), closed: make(chan struct{}), broken: make(chan struct{})}
}

func (s *Stream) Read(p []byte) (int, error) {
	s.reads.Add(1)
	defer s.reads.Add(1)
	n, err := s.read(p)
	if errors.Is(err, errNoReader) {
		s.markBroken()
	}
	return n, err
}

func (s *Stream) Write(p []byte) (int, error) {
	n, err := s.write(p)
	if err != nil {
		s.markBroken()
	}
	return n, err
}

func (s *Stream) markBroken() { s.breaks.Do(func() { close(s.broken) }) }

// Close passes the end of the stream on to both sides. It must be called once.
func (s *Stream) Close() error {
	defer close(s.closed)
	s.ends.close()
	if s.paused {
		return nil
	}
	err := release(s.from)
	if s.keepOpen != nil && s.keepOpen() {
		return err
	}
	return errors.Join(err, release(s.to))
}

// Copy passes the whole stream on, and closes it. It hands observe each chunk
// after the reader has had it, in a buffer that it will use again.
func (s *Stream) Copy(observe func(chunk []byte)) {
	defer s.Close()
	_ = Pump(s, func(chunk []byte) error {
		defer observe(chunk)
		_, err := s.Write(chunk)
		return err
	})
}

// Pump hands pass each chunk of a stream as it comes. It returns the error of
// pass, or nil when the stream has ended in any way.
func Pump(from io.Reader, pass func(chunk []byte) error) error {
	buffer := make([]byte, ChunkBytes)
	for {
		n, readErr := from.Read(buffer)
		if n > 0 {
			if err := pass(buffer[:n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil //nolint:nilerr // However the stream ended, it has.
		}
	}
}

// IsPipe reports whether a file is a pipe or a socket, whose reader can see it end.
func IsPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}
