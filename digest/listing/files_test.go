package listing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/rowsort"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

func TestFilesGiveEachRowOnceHoweverTheyWereSaved(t *testing.T) {
	const rows = rowsort.ChunkRows + 10
	var clean strings.Builder
	for i := range rows {
		fmt.Fprintf(&clean, `{"v":1,"seq":%d,"id":"r%[1]d","ts":"2026-03-01T09:00:00.000Z","machine":"m%d","how":"timeout","why":"a … b"}`+"\n", i/2+1, i%2)
	}
	windows := strings.ReplaceAll(clean.String(), "\n", "\r\n\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{"UTF-16": utf16, "joined with cat": "\ufeff" + windows + "\ufeff" + strings.TrimSpace(windows)} {
		files, err := ReadFiles([]string{Stdin}, strings.NewReader(text))
		if err != nil {
			t.Fatal(name, err)
		}
		got := 0
		_, err = Source{digest.Inbox{Settings: scratchSettings(t)}, files}.Each(time.Time{}, func(row *events.Row, _ *triage.Assessment) bool {
			got++
			return row.Why == "a … b"
		})
		files.Close()
		if err != nil || got != rows || files.Notes != nil {
			t.Errorf("%s: %d rows, %v, %v", name, got, files.Notes, err)
		}
	}
}

func TestAnExportWithOnlyCRsIsNamedAsSuch(t *testing.T) {
	const row = `{"v":1,"seq":1,"id":"r1","ts":"2026-03-01T09:00:00.000Z","how":"timeout"}`
	if _, err := ReadFiles([]string{Stdin}, strings.NewReader(row+"\r"+row+"\r")); err == nil || !strings.Contains(err.Error(), "end in CR") {
		t.Error(err)
	}
}
