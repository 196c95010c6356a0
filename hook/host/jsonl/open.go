package jsonl

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-tripwire/tripwire/settings/store"
)

type source interface {
	io.ReaderAt
	io.Closer
}

// open returns a transcript's text, which its name may say is compressed.
func open(path string) (source, error) {
	file, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	switch filepath.Ext(path) {
	case ".jsonl":
		return file, nil
	case ".gz":
		return &expanded{file: file, expand: func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }}, nil
	case ".zst":
		return &expanded{file: file, expand: expandZstd}, nil
	}
	var start [4]byte
	if n, _ := file.ReadAt(start[:], 0); n > 0 && !bytes.Contains(start[:n], []byte("{")) {
		return nil, errors.Join(errors.New("it is neither JSON lines, gzip nor zstd"), file.Close())
	}
	return file, nil
}

func expandZstd(r io.Reader) (io.ReadCloser, error) {
	const maxWindow = 128 << 20 // As zstd itself allows.
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// windowBytes is how far back a compressed file can be read without starting it again.
const windowBytes = 4 << 20

// expanded is a compressed file as its text. That is never written to disk, since it holds arguments.
type expanded struct {
	file   *os.File
	expand func(io.Reader) (io.ReadCloser, error)

	stream io.ReadCloser
	err    error  // What ended the stream.
	window []byte // The last text that it gave,
	start  int64  // and where that starts.
}

func (e *expanded) ReadAt(into []byte, offset int64) (int, error) {
	if e.stream == nil || offset < e.start {
		if err := e.rewind(); err != nil {
			return 0, err
		}
	}
	for e.err == nil && e.start+int64(len(e.window)) < offset+int64(len(into)) {
		if passed := min(offset-e.start, int64(len(e.window))) - windowBytes; passed > windowBytes {
			e.window, e.start = slices.Delete(e.window, 0, int(passed)), e.start+passed
		}
		e.window = slices.Grow(e.window, blockBytes)
		var n int
		n, e.err = e.stream.Read(e.window[len(e.window):][:blockBytes])
		e.window = e.window[:len(e.window)+n]
	}
	n := copy(into, e.window[min(offset-e.start, int64(len(e.window))):])
	if n < len(into) {
		return n, e.err
	}
	return n, nil
}

func (e *expanded) rewind() error {
	stream, err := e.expand(io.NewSectionReader(e.file, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	if e.stream != nil {
		_ = e.stream.Close()
	}
	e.stream, e.err, e.window, e.start = stream, nil, e.window[:0], 0
	return nil
}

func (e *expanded) Close() error {
	if e.stream != nil {
		_ = e.stream.Close()
	}
	return e.file.Close()
}
