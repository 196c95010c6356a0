package store

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTextBytes bounds a file that a person edits.
const maxTextBytes = 1 << 20

// Text returns what r holds as UTF-8 with no byte order mark, however an
// editor or a shell saved it.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText returns the text of a small file that a person may have saved.
func ReadText(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Text(file), maxTextBytes+1))
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return text, err
}
