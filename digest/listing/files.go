package listing

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/rowsort"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Stdin is the name of the file that is standard input.
const Stdin = "-"

// maxLineBytes is far above the longest row.
const maxLineBytes = 1 << 20

// Files is the rows that `log --json` or `run -o` exported, from any number of
// machines. It must be closed.
type Files struct {
	// Paths are the files that were read.
	Paths []string
	// Notes name the lines that were left out because they are not rows.
	Notes []digest.Note

	sorter rowsort.Sorter
}

// ReadFiles reads each file to its end. One that has text and no row is an error.
func ReadFiles(names []string, stdin io.Reader) (*Files, error) {
	f := &Files{Paths: expand(names), sorter: rowsort.Sorter{ByMachine: true}}
	for _, path := range f.Paths {
		if err := f.readFile(path, stdin); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

// expand does what the shells of Windows leave to a program.
func expand(names []string) (paths []string) {
	for _, name := range names {
		matches, _ := filepath.Glob(name)
		if _, err := os.Stat(name); err == nil || matches == nil {
			matches = []string{name}
		}
		paths = append(paths, matches...)
	}
	return paths
}

// Close removes the temporary file in which many rows are sorted.
func (f *Files) Close() { f.sorter.Close() }

func (f *Files) readFile(path string, stdin io.Reader) error {
	if path == Stdin {
		return f.readLines("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %s", events.Line(path), store.Cause(err))
	}
	defer file.Close()
	return f.readLines(events.Line(path), file)
}

func (f *Files) readLines(name string, text io.Reader) error {
	lines := store.Lines{Source: bufio.NewReaderSize(store.Text(text), bufferBytes), Limit: maxLineBytes}
	var row events.Row
	var rows, bad int
	var firstBad string
	for number, ended := 1, false; !ended; number++ {
		line, err := lines.Next()
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return fmt.Errorf("cannot read %s: %s", name, store.Cause(err))
		}
		// Files that were joined with cat each bring their byte order mark.
		data := bytes.Trim(line.Data, " \t\r\n\ufeff")
		if len(data) == 0 && !line.TooLong {
			continue
		}
		fault := "is over 1 MiB long"
		if !line.TooLong {
			fault = decode(&row, data)
		}
		if fault != "" {
			if bad++; bad == 1 {
				firstBad = fmt.Sprintf("line %d %s", number, fault)
			}
			continue
		}
		rows++
		if err := f.sorter.Add(&row); err != nil {
			return err
		}
	}
	switch {
	case bad > 0 && rows == 0:
		return fmt.Errorf("%s has no rows: %s; give what `log --json` or `run -o` wrote, one row a line", name, firstBad)
	case bad > 0:
		f.Notes = append(f.Notes, digest.Note{Kind: digest.LossNote, Text: fmt.Sprintf("%s: left out %s: %s", name, events.Plural(bad, "line"), firstBad)})
	}
	return nil
}

// decode fills a row from a line, or says what is wrong with the line. It never
// quotes it, since a file that is given by mistake may hold arguments.
func decode(row *events.Row, line []byte) (fault string) {
	switch {
	case line[0] == '[':
		return "starts a JSON array"
	case line[0] != '{':
		return "is not JSON"
	case bytes.Contains(line, []byte("}\r{")):
		return "holds several rows, which end in CR where LF or CRLF is needed"
	case !json.Valid(line) || row.UnmarshalJSON(line) != nil:
		return "is cut short, or is not a whole JSON object"
	}
	if !gjson.GetBytes(line, "id").Exists() || !gjson.GetBytes(line, "how").Exists() {
		return `is not a row: it lacks "id" or "how"`
	}
	if _, err := time.Parse(time.RFC3339, gjson.GetBytes(line, "ts").Str); err != nil {
		return `has no "ts" like ` + events.TimeLayout
	}
	return ""
}

// each gives every row once: machine by machine, in order of time. As on the
// machines themselves, a level depends only on the rows of the same one. This
// machine's mutes say nothing of another's rows.
func (f *Files) each(in digest.Inbox, visit Visitor) error {
	// Copies of a row have one time and seq, and so are sorted together: few ids need to be remembered.
	const idsKept = 4096
	ids := map[string]bool{}
	own, ownRules := events.Name(in.Settings.MachineName()), in.Rules()
	var machine string
	var lastSeq uint64
	var lastTime time.Time
	var engine *triage.Engine
	var a triage.Assessment
	return f.sorter.Each(func(row *events.Row) bool {
		if row.Machine != machine {
			machine, engine = row.Machine, triage.New(triage.Rules{Burst: ownRules.Burst})
			if machine == own {
				engine.Rules = ownRules
			}
			clear(ids)
		}
		if ids[row.ID] {
			return true
		}
		if len(ids) >= idsKept && (row.Seq != lastSeq || !row.Time.Equal(lastTime)) {
			clear(ids)
		}
		ids[row.ID], lastSeq, lastTime, a = true, row.Seq, row.Time, engine.Assess(row)
		return visit(row, &a)
	})
}
