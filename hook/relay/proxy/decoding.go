package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxDecodedBytes keeps a small body that expands without end from holding a core.
const maxDecodedBytes = 1 << 30

// sink takes bytes and cannot fail.
type sink func([]byte)

func (s sink) Write(data []byte) (int, error) {
	s(data)
	return len(data), nil
}

func (sink) Close() error { return nil }

var decoders = map[string]func(io.Reader) (io.Reader, error){
	"gzip":    func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"deflate": func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
	"br":      func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
	// With no concurrency it starts no goroutine, and needs no Close. HTTP allows it a window of 8 MiB.
	"zstd": func(r io.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	},
}

// decoding returns where to write a copy of a body, for plain to get it decoded.
// It calls unreadable if that cannot be done.
func decoding(encoding string, plain sink, unreadable func()) io.WriteCloser {
	encoding = strings.ToLower(encoding)
	if encoding == "" || encoding == "identity" {
		return plain
	}
	open := decoders[encoding]
	if open == nil {
		unreadable()
		return sink(func([]byte) {})
	}
	encoded, input := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer encoded.Close()
		decoded := &lazyReader{open: func() (io.Reader, error) { return open(encoded) }}
		// A body that is cut short was cut for the client too.
		if _, err := io.CopyN(plain, decoded, maxDecodedBytes); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			unreadable()
		}
	}()
	return decoder{input, done}
}

type decoder struct {
	*io.PipeWriter
	done chan struct{}
}

// Close returns once all that was written has been read.
func (d decoder) Close() error {
	defer func() { <-d.done }()
	return d.PipeWriter.Close()
}
