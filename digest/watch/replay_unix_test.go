//go:build unix

package watch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// The destination appends each message to the file "sent", and fails while there is a file "down".
const replayConfig = `{"summary": "7,37 * * * *", "notify": [{"name": "file", "min_level": %q, "command":
	["sh", "-c", "cd \"$0\" && [ ! -e down ] && { echo $TRIPWIRE_LEVEL; cat; echo ---; } >> sent", %q]}]}`

func TestWatchSendsJustWhatAlertsPrints(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 13))
			inFolder(t, fmt.Sprintf(replayConfig, settings.Levels[seed%3], dir), func(f *folder) {
				for range 68 {
					f.liveOneMinute(random, dir+"/down")
				}
				sent, err := os.ReadFile(dir + "/sent")
				f.check(err)
				got := strings.SplitAfter(string(sent), "---\n")
				if want := append(f.replayed(), ""); !slices.Equal(got, want) || len(got) < 4 {
					t.Errorf("watch sent:\n%s\nalerts prints:\n%s", sent, strings.Join(want, ""))
				}
			})
		})
	}
}

// liveOneMinute may store rows at its twentieth second. Around that, and around
// the full minute, the destination may fail and the watcher may be down.
func (f *folder) liveOneMinute(random *rand.Rand, downFile string) {
	disturbed := func(during func()) {
		mend := func() {}
		switch random.IntN(5) {
		case 0:
			f.check(os.WriteFile(downFile, nil, 0o600))
			mend = func() { f.check(os.Remove(downFile)) }
		case 1:
			f.stop()
			mend = f.start
		case 2:
			f.check(os.WriteFile(downFile, nil, 0o600))
			mend = func() { f.stop(); f.check(os.Remove(downFile)); f.start() }
		}
		time.Sleep(time.Second)
		during()
		time.Sleep(3100 * time.Millisecond)
		mend()
	}
	untilSecond := func(second time.Duration) {
		time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(second * time.Second)))
	}
	untilSecond(19)
	disturbed(func() { f.refuseAtRandom(random) })
	untilSecond(59)
	disturbed(func() {})
}

func (f *folder) refuseAtRandom(random *rand.Rand) {
	pick := func(words string) string {
		list := strings.Fields(words)
		return list[random.IntN(len(list))]
	}
	var entries []events.Entry
	for range max(random.IntN(7)-3, 0) {
		entries = append(entries, events.Entry{Row: events.Row{
			ID: events.ByRecord.ID(0), Time: time.Now(), Project: "api", Session: pick("a a b c d"), Tool: pick("Bash Bash Read"),
			How: events.How(pick("hook_refused hook_refused hook_refused hook_refused timeout")), By: pick("guard guard sandbox"),
			Aim: events.Aim(pick("run run run run run network network edit credentials upload")),
		}})
	}
	_, err := events.Open(f.home.Defaults()).Append(entries...)
	f.check(err)
}

func (f *folder) replayed() (messages []string) {
	s, err := f.home.Load()
	f.check(err)
	_, _, err = digest.Inbox{Settings: s}.Replay(digest.PolicyOf(s, s.Notify[0]), time.Time{}, func(m digest.Replayed) error {
		messages = append(messages, fmt.Sprintf("%s\n%s\n---\n", m.Class, m.Text))
		return nil
	})
	f.check(err)
	return messages
}
