package blindspot

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

type machine struct {
	*testing.T
	home settings.Home
	log  *events.Log
	keys events.CallKey
}

func simulate(t *testing.T, test func(m *machine)) {
	synctest.Test(t, func(t *testing.T) {
		home := settings.Home(t.TempDir())
		test(&machine{T: t, home: home, log: events.Open(home.Live(func(err error) { t.Error(err) }).Current())})
	})
}

// failures returns new calls that a host saw some time ago.
func (m *machine) failures(count int, ago time.Duration) (failures []Failure) {
	for range count {
		m.keys++
		failures = append(failures, Failure{"moat", time.Now().Add(-ago), events.ByTranscript, m.keys})
	}
	return failures
}

func (m *machine) count(failures []Failure) {
	if err := Count(m.home, m.log, failures); err != nil {
		m.Fatal(err)
	}
}

// want checks how each warning that stands opens.
func (m *machine) want(openings ...string) []events.Warning {
	m.Helper()
	warnings := m.log.Warnings()
	if len(warnings) != len(openings) {
		m.Fatalf("got %v, want %q", warnings, openings)
	}
	for i, w := range warnings {
		if !strings.HasPrefix(w.What, openings[i]) || w.Lasting {
			m.Fatalf("got %+v, want %q", w, openings[i])
		}
	}
	return warnings
}

func TestAJumpIsNewsOnceAndItsCountFollows(t *testing.T) {
	simulate(t, func(m *machine) {
		m.count(m.failures(9, 0))
		m.want()
		m.count(m.failures(1, 0))
		first := m.want("10 calls to the server moat")[0]
		time.Sleep(3 * time.Hour)
		m.count(m.failures(15, 0))
		if m.want("25 calls")[0].ID != first.ID {
			m.Error("it is news again")
		}
		time.Sleep(72 * time.Hour)
		m.count(m.failures(25, 0))
		m.want("25 calls")
		m.count(m.failures(25, 0))
		m.want("25 calls", "50 calls")
	})
}

func TestAServerThatAlwaysFailsALittleIsQuiet(t *testing.T) {
	simulate(t, func(m *machine) {
		for i := range 20 * 8 {
			m.count(m.failures(2+i%3, 0))
			time.Sleep(3 * time.Hour)
		}
		m.want()
		m.count(m.failures(12, 0))
		m.want("12 calls")
	})
}

func TestASlowRiseShows(t *testing.T) {
	simulate(t, func(m *machine) {
		for range 10 {
			m.count(m.failures(3, 0))
			time.Sleep(time.Hour)
		}
		m.want("30 calls")
	})
}

func TestHistoryOnlyShowsWhatIsUsual(t *testing.T) {
	simulate(t, func(m *machine) {
		m.count(append(m.failures(500, 90*24*time.Hour), m.failures(40, 48*time.Hour)...))
		m.count(m.failures(40, 0))
		m.want()
	})
}

func TestACallCountsOnce(t *testing.T) {
	simulate(t, func(m *machine) {
		failures := m.failures(9, 0)
		m.count(failures)
		m.count(failures)
		for i := range failures {
			failures[i].Observer, failures[i].Key = events.ByRelay, 0
		}
		m.count(failures)
		m.want()
		m.count(failures)
		m.want("18 calls")
	})
}

func TestDamagedCountsStartAfresh(t *testing.T) {
	for _, text := range []string{"{", `{"servers":{"moat":null}}`} {
		simulate(t, func(m *machine) {
			if err := os.WriteFile(m.home.Path("unexplained.json"), []byte(text), 0o600); err != nil {
				m.Fatal(err)
			}
			m.count(m.failures(10, 0))
			m.want("10 calls")
		})
	}
}
