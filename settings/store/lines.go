package store

import (
	"bufio"
	"errors"
	"io"
	"slices"
)

// Lines reads lines of any length in bounded memory.
type Lines struct {
	Source *bufio.Reader
	// Limit is the size of the longest line that is held. It must exceed Source's buffer.
	Limit int
	// Overflow, if it is set, is given the whole of each longer line, piece by piece.
	Overflow io.Writer

	long []byte
}

// Line is one line, with its ending.
type Line struct {
	Data    []byte // Valid until the next line is read. Empty if TooLong.
	Size    int64  // In the source.
	TooLong bool
}

// Next returns the next line. Like [bufio.Reader.ReadSlice], it returns an error
// exactly when no newline ended the line, and the line may then be empty.
func (l *Lines) Next() (Line, error) {
	data, err := l.Source.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return Line{Data: data, Size: int64(len(data))}, err
	}
	for l.long = append(l.long[:0], data...); errors.Is(err, bufio.ErrBufferFull) && len(l.long) <= l.Limit; {
		data, err = l.Source.ReadSlice('\n')
		if len(l.long)+len(data) > cap(l.long) {
			l.long = slices.Grow(l.long, len(l.long)) // Append's small steps would leave four times the garbage.
		}
		l.long = append(l.long, data...)
	}
	if len(l.long) <= l.Limit {
		return Line{Data: l.long, Size: int64(len(l.long))}, err
	}
	line := Line{TooLong: true}
	for data = l.long; ; data, err = l.Source.ReadSlice('\n') {
		if line.Size += int64(len(data)); l.Overflow != nil {
			_, _ = l.Overflow.Write(data) // A failing observer must not lose the place.
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
