package store

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLoadTellsMissingFromDamaged(t *testing.T) {
	type state struct{ Count, Other int }
	path := filepath.Join(t.TempDir(), "new", "state.json")
	if _, err := Load[state](path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no file: %v", err)
	}
	if err := Save(path, state{Count: 3}); err != nil {
		t.Fatal(err)
	}
	if got, err := Load[state](path); err != nil || got.Count != 3 {
		t.Errorf("after a save: %v, %v", got, err)
	}
	if err := Replace(path, []byte(`{"Count":3,"Other":"text"}`)); err != nil {
		t.Fatal(err)
	}
	if got, err := Load[state](path); !errors.Is(err, ErrDamaged) || got != (state{}) {
		t.Errorf("with a damaged file: %v, %v", got, err)
	}
}

func TestLinesLoseNoByte(t *testing.T) {
	const limit = 40
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(a{0,90}\n){0,5}a{0,90}`).Draw(t, "text")
		var overflow strings.Builder
		lines := Lines{Source: bufio.NewReaderSize(strings.NewReader(text), 16), Limit: limit, Overflow: &overflow}
		for want := range strings.Lines(text) {
			overflow.Reset()
			line, err := lines.Next()
			got := string(line.Data) + overflow.String()
			if got != want || line.Size != int64(len(want)) || line.TooLong != (len(want) > limit) || (err == nil) != strings.HasSuffix(want, "\n") {
				t.Fatalf("got %q (%+v, %v), want %q", got, line, err, want)
			}
		}
	})
}

// On Windows, a file that package os has opened can be neither renamed nor replaced.
func TestOpenFilesHoldNobodyUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	writer, errWriter := OpenToAppend(path)
	reader, errReader := Open(path)
	if err := errors.Join(errWriter, errReader, os.Rename(path, path+".old"), writer.Sync(), writer.Close()); err != nil {
		t.Fatal(err)
	}
	replaced := make(chan error)
	go func() { replaced <- Replace(path+".old", []byte("new")) }()
	_, _ = io.ReadAll(reader)
	if err := errors.Join(reader.Close(), <-replaced); err != nil {
		t.Error(err)
	}
}
