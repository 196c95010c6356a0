package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

const yearly = `{"schedule": "0 0 1 7 *"}`

// folder is a watched folder on a fake clock. It is also the watcher's output,
// which stands in for a destination.
type folder struct {
	t    *testing.T
	home settings.Home
	stop func()

	mu       sync.Mutex
	down     bool
	messages []string
	sweep    func()
	hang     chan struct{} // A sweep waits for this, if it is set.
}

func inFolder(t *testing.T, config string, test func(*folder)) {
	synctest.Test(t, func(t *testing.T) {
		f := &folder{t: t, home: settings.Home(t.TempDir())}
		f.configure(config)
		f.start()
		defer func() { f.stop() }()
		test(f)
	})
}

func (f *folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Error(err)
	}
}

func (f *folder) configure(config string) {
	f.check(store.Replace(f.home.ConfigPath(), []byte(config)))
}

func (f *folder) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *folder) Write(message []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down {
		return 0, errors.New("down")
	}
	f.messages = append(f.messages, string(message))
	return len(message), nil
}

func (f *folder) watcher() Watcher {
	return Watcher{
		pollOnly: true, Home: f.home, Printer: digest.Cron, Out: f, Say: func(line string) { f.t.Log(line) },
		Inbox:      func(s *settings.Settings) digest.Inbox { return digest.Inbox{Settings: s} },
		ScanActive: func(context.Context) bool { return false },
		ScanAll: func(context.Context, func()) error {
			var hang chan struct{}
			if f.set(func() { hang = f.hang }); hang != nil {
				<-hang
			}
			f.set(func() {
				if f.sweep != nil {
					f.sweep()
				}
				f.sweep = nil
			})
			return nil
		},
	}
}

func (f *folder) start() {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.check(f.watcher().Run(ctx)) })
	f.stop = func() { cancel(); running.Wait() }
	synctest.Wait()
}

// refuse stores a row for each tool, which may be written TOOL:AIM.
func (f *folder) refuse(session string, ago time.Duration, tools ...string) {
	var entries []events.Entry
	for _, tool := range tools {
		tool, aim, _ := strings.Cut(tool, ":")
		row := events.Row{Aim: events.Aim(aim), ID: events.ByRecord.ID(0), Time: time.Now().Add(-ago), Session: session, Tool: tool, How: events.HookRefused}
		entries = append(entries, events.Entry{Row: row})
	}
	_, err := events.Open(f.home.Defaults()).Append(entries...)
	f.check(err)
}

// expect lets time pass, and wants one new message for each of wants.
func (f *folder) expect(within time.Duration, wants ...string) {
	f.t.Helper()
	time.Sleep(within)
	synctest.Wait()
	var got []string
	f.set(func() { got, f.messages = f.messages, nil })
	if len(got) != len(wants) {
		f.t.Fatalf("got %q, want %q", got, wants)
	}
	for i, want := range wants {
		if !strings.Contains(got[i], want) {
			f.t.Errorf("no %q in %s", want, got[i])
		}
	}
}

func TestAnAlertGoesOncePerCoolDown(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		f.refuse("a", 0, "Read:credentials")
		f.expect(time.Second, "urgent: an agent reached for credentials")
		f.stop()
		f.start()
		f.refuse("a", 0, "Read:credentials")
		f.expect(time.Hour)

		f.refuse("b", 0, "Read:credentials")
		f.expect(time.Second, "session b")
		f.refuse("a", 0, "Bash:upload")
		f.expect(time.Second, "tried to upload")
		f.stop()
		time.Sleep(triage.CoolDown)
		f.start()
		f.refuse("a", 0, "Read:credentials")
		f.expect(time.Second, "session a")
	})
}

func TestBurstAmongManySessions(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		f.refuse("a", 0, "Bash", "Read")
		for i := range 60 {
			f.expect(time.Second)
			f.refuse(fmt.Sprint("other-", i), 0, "Grep")
		}
		f.refuse("a", 0, "Edit")
		f.expect(time.Second, "BURST: 3 kinds")
	})
}

func TestARowOverADayLateWaitsForTheSchedule(t *testing.T) {
	inFolder(t, `{"schedule": "@every 10m"}`, func(f *folder) {
		f.refuse("a", 25*time.Hour, "Read:credentials")
		f.expect(9 * time.Minute)
		f.expect(time.Minute, "an agent reached for credentials")
		f.expect(20 * time.Minute)
	})
}

func TestAHungSweepIsToldOnceAndEndsWithIt(t *testing.T) {
	inFolder(t, `{"schedule": "@every 1m"}`, func(f *folder) {
		hang := make(chan struct{})
		f.set(func() { f.hang = hang })
		f.expect(5*time.Minute, "WARNING: the watcher's sweep of the hosts' transcripts hangs")
		f.refuse("a", 0, "Read:credentials")
		f.expect(time.Second, "urgent")
		close(hang)
		if f.expect(5 * time.Minute); len(events.Open(f.home.Defaults()).Warnings()) > 0 {
			f.t.Error("the warning outlasts the hang")
		}
	})
}

func TestAMarkThatCannotBeSavedRepeatsNoRow(t *testing.T) {
	inFolder(t, `{"schedule": "@every 1m"}`, func(f *folder) {
		f.stop()
		marks := f.home.Defaults().StatePath("marks")
		f.check(errors.Join(os.RemoveAll(marks), os.WriteFile(marks, nil, 0o600)))
		f.start()
		f.expect(time.Minute, "the mark of reader notify cannot be saved")
		f.refuse("a", 0, "deploy")
		f.expect(5*time.Minute, "deploy")
		f.configure(`{"schedule": "@every 2m"}`)
		f.expect(5 * time.Minute)

		f.check(os.Remove(marks))
		f.expect(5 * time.Minute)
		f.stop()
		f.start()
		f.expect(5 * time.Minute)
	})
}

func TestAScheduledRunThatFailedIsOwedAfterARestart(t *testing.T) {
	inFolder(t, `{"schedule": "@every 1h"}`, func(f *folder) {
		f.set(func() { f.down = true })
		f.refuse("a", 0, "Bash")
		f.expect(61 * time.Minute)
		f.stop()
		f.set(func() { f.down = false })
		f.start()
		f.expect(time.Second, "1 refused call")
	})
}

func TestBurstOutlivesAnOutageAndARestart(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		f.set(func() { f.down = true })
		f.refuse("a", 0, "Bash", "Read", "Edit")
		f.expect(30 * time.Minute)
		f.stop()
		f.set(func() { f.down = false })
		f.start()
		f.expect(time.Second, "BURST")
	})
}

func TestBurstWhileTheWatcherWasDown(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		f.refuse("a", 0, "Bash", "Read")
		f.expect(time.Second)
		f.stop()
		f.refuse("a", 0, "Edit")
		time.Sleep(20 * time.Hour)
		f.start()
		f.expect(time.Second, "BURST: 3 kinds")

		// This one is only in a transcript until the first sweep.
		f.stop()
		time.Sleep(20 * time.Hour)
		f.set(func() { f.sweep = func() { f.refuse("b", time.Hour, "Grep:secrets") } })
		f.start()
		f.expect(time.Second, "reached for secrets")
	})
}

func TestMissedRunIsMadeUpAtTheStart(t *testing.T) {
	inFolder(t, `{"schedule": "CRON_TZ=UTC 0 8 * * *"}`, func(f *folder) {
		f.refuse("a", 0, "Bash")
		f.stop()
		f.start()
		f.expect(time.Minute)
		f.stop()
		time.Sleep(72 * time.Hour)
		f.start()
		f.expect(time.Second, "1 refused call")
	})
}

func TestSettingsAreFollowed(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		f.configure(`{"schedule": "@every 1m", "burst": {"count": 2}}`)
		f.refuse("a", 0, "Bash", "Read")
		f.expect(time.Second, "BURST: 2 kinds")

		f.configure(`{"schedule": "0 0 30 2 *"}`)
		f.expect(time.Minute, "WARNING: the watcher cannot load its config: ")
		f.refuse("c", 0, "Later")
		f.expect(5*time.Minute, "Later")
	})
}

func TestDailyVerifyFindsAnEditOfARowAlreadySent(t *testing.T) {
	inFolder(t, `{"schedule": "@every 1m"}`, func(f *folder) {
		f.refuse("a", 0, "Bash", "Read")
		f.expect(time.Minute, "2 refused calls")
		path := f.home.Defaults().LogPath()
		data, err := os.ReadFile(path)
		f.check(errors.Join(err, os.WriteFile(path, bytes.Replace(data, []byte("Bash"), []byte("Grep"), 1), 0o600)))
		f.expect(2 * time.Minute)
		f.stop()
		time.Sleep(verifyEvery - 5*time.Minute)
		f.start()
		f.expect(time.Minute)
		f.expect(5*time.Minute, "the row at seq 1 was edited")
	})
}

func TestOneWatcherPerFolder(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		if err := f.watcher().Run(f.t.Context()); !Running(f.home) || err == nil || !strings.Contains(err.Error(), "already running") {
			f.t.Errorf("a second watcher gave %v", err)
		}
		if f.stop(); Running(f.home) || StateOf(f.home).Stopped.IsZero() {
			f.t.Error("it did not stop cleanly")
		}
	})
}

func TestTheFolderIsClaimedAgainWhenItsLockIsDeleted(t *testing.T) {
	inFolder(t, yearly, func(f *folder) {
		if os.Remove(lockPath(f.home)) != nil {
			return // Windows keeps a file that is open.
		}
		if time.Sleep(time.Second); !Running(f.home) {
			f.t.Error("a second watcher could start")
		}
	})
}
