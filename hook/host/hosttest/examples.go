package hosttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/host"
	"github.com/agent-tripwire/tripwire/hook/host/jsonl"
	"github.com/agent-tripwire/tripwire/settings"
)

// Examples has, for each, a name, some records, and the [Verdict] of each row that they make, joined by "; ".
type Examples [][3]string

// recordErrors makes an ordinary failure show as such.
const recordErrors = `{"record_errors": true}`

// Try gives each example its own session.
func Try(t *testing.T, d Dialect, examples Examples) {
	for _, e := range examples {
		name, records, want := e[0], e[1], e[2]
		t.Run(name, func(t *testing.T) {
			m := New(t, d, recordErrors)
			// One by one, so that nothing depends on what one run holds in memory.
			for record := range strings.Lines(records) {
				m.Add(record)
				m.EndTurn()
			}
			m.Want(Verdict, strings.Split(want, "; ")...)
			m.WantUnreadable(0)
		})
	}
}

// FuzzTranscript holds that no line panics a decoder, and that stopping anywhere
// and going on from the stored place finds the same rows as one pass.
func FuzzTranscript(f *testing.F, d Dialect, decode jsonl.Decoder, examples Examples) {
	for n, e := range examples {
		f.Add(e[1], uint(40*n))
	}
	f.Fuzz(func(t *testing.T, text string, stop uint) {
		watched := *d.Host
		watched.Store.Formats = []host.Format{jsonl.Decoder(func(in *jsonl.Transcript) func(string) {
			readLine := decode(in)
			return func(line string) {
				defer func() {
					if failure := recover(); failure != nil {
						t.Errorf("panic: %v", failure)
					}
				}()
				readLine(line)
			}
		})}
		read := func(pieces ...string) (found []string) {
			m := New(t, d, recordErrors)
			m.Host = &watched
			for _, piece := range pieces {
				m.Add(piece)
				m.Scan()
			}
			for _, row := range m.Rows() {
				found = append(found, row.Call+" "+Verdict(row))
			}
			slices.Sort(found)
			return found
		}
		text += "\n"
		cut := int(stop % uint(len(text)))
		if strings.HasSuffix(strings.TrimSpace(text[:cut]), "}") {
			cut = strings.LastIndexByte(text[:cut], '\n') + 1 // What is whole so far is heard, whatever follows it.
		}
		if once, resumed := read(text), read(text[:cut], text[cut:]); !slices.Equal(once, resumed) {
			t.Errorf("one pass found %q, and two found %q", once, resumed)
		}
	})
}

// FuzzPayload holds that no payload panics an adapter, and that the way in which it
// is cut into reads changes nothing. The seeds are fields of payloads.
func FuzzPayload(f *testing.F, d Dialect, seeds ...string) {
	for _, fields := range append(seeds, d.TurnEnd, d.BeforeCall, d.Command) {
		f.Add("{" + fields + "}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		run := func(stdin io.Reader) (facts []string) {
			m := New(t, d, recordErrors)
			unstored := *d.Host
			unstored.Store = host.Store{} // A payload could name any file.
			var said strings.Builder
			err := host.Hook{
				Host: &unstored, Recorder: m.Recorder,
				Drill:   func(*settings.Settings) hook.Drill { return hook.Drill{Tools: []string{d.Shell}} },
				Command: func(context.Context, host.Verb, func(string) error) error { return errors.ErrUnsupported },
			}.Run(t.Context(), stdin, &said)
			for _, row := range m.Rows() {
				facts = append(facts, Verdict(row), row.Why, string(row.Aim))
			}
			return append(facts, said.String(), fmt.Sprint(err))
		}
		whole, bytewise := run(strings.NewReader(text)), run(iotest.OneByteReader(strings.NewReader(text)))
		// Where a long string is condensed depends on the reads.
		if len(text) < host.MaxNameBytes/8 && !slices.Equal(whole, bytewise) {
			t.Errorf("whole: %q\nbyte by byte: %q", whole, bytewise)
		}
	})
}
