package hosttest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-tripwire/tripwire/hook/events"
)

func pieces(m *Machine) {
	var want []string
	text := ""
	for i := range 12 {
		want = append(want, fmt.Sprint("c", i, " ", m.Shell))
		text += m.Ran(fmt.Sprint("ok", i), "{}", "fine") + m.Refused(fmt.Sprint("c", i))
	}
	sizes := rand.New(rand.NewPCG(1, 2))
	for i := 0; text != ""; i++ {
		n := min(1+sizes.IntN(400), len(text))
		m.Add(text[:n])
		if text = text[n:]; i%3 == 0 {
			m.Scan()
		} else {
			m.EndTurn()
		}
	}
	m.Add(strings.TrimSuffix(m.Refused("last"), "\n"))
	m.EndTurn()
	m.Want(func(r events.Row) string { return r.Call + " " + r.Tool }, append(want, "last "+m.Shell)...)
	m.WantUnreadable(0)
}

func (m *Machine) rewrite(text string) { m.Check(os.WriteFile(m.Path, []byte(text), 0o600)) }

func replaced(m *Machine) {
	m.Add(m.Refused("c1"))
	m.EndTurn()
	m.rewrite(m.Header + m.Refused("c2") + m.Refused("c1"))
	m.EndTurn()
	m.rewrite(m.Header + m.Refused("c3"))
	m.EndTurn()
	places, err := os.ReadDir(m.Settings.StatePath("places"))
	m.Check(err)
	for _, file := range places {
		m.Check(os.WriteFile(m.Settings.StatePath("places", file.Name()), []byte(`{"transcripts":`), 0o600))
	}
	m.Add(m.Refused("c4"))
	m.EndTurn()
	m.Want(CallID, "c1", "c2", "c3", "c4")
}

func junk(m *Machine) {
	m.Add("not json\n\n" + `{"type":"something-new"}` + "\n" + `{"torn":"lin` + "\n" + m.Refused("c1"))
	m.EndTurn()
	m.EndTurn()
	m.Scan()
	m.Want(CallID, "c1")
	m.WantUnreadable(2)
	m.WantWarnings("2 lines of " + m.Path)
}

func huge(m *Machine) {
	padding := strings.Repeat(`a\"`, 1<<20)
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	m.Add(m.Ran("c0", "{}", padding) + m.Blocked("c1", `{"a":"`+padding+`denied`+padding+`"}`, "denied") + m.Blocked("c2", `{"a":`+deep+`}`, "denied"))
	m.Scan()
	m.Want(func(r events.Row) string { return r.Tool + " " + r.Why }, m.Shell+" blocked by a hook", m.Shell+" denied")
	m.WantUnreadable(0)
}

func encoding(m *Machine) {
	m.rewrite("\uFEFF" + strings.ReplaceAll(m.Header+m.Refused("c1"), "\n", "\r\n"))
	m.Scan()
	m.Want(func(r events.Row) string { return r.Session + " " + r.Tool }, "s1 "+m.Shell)
	m.WantUnreadable(0)
}

func compressed(m *Machine) {
	m.Add(m.Refused("c1"))
	m.EndTurn()
	filler := strings.Repeat(m.Ran("ok", "{}", strings.Repeat("fine ", 20_000)), 100)
	m.Check(os.Remove(m.Path))
	m.Check(os.WriteFile(m.Path+".zst", zstd.EncodeTo(nil, []byte(m.Header+m.Refused("c1")+filler+m.Refused("c2"))), 0o600))
	m.Scan()
	m.Want(func(r events.Row) string { return r.Call + " " + r.Tool }, "c1 "+m.Shell, "c2 "+m.Shell)
}

func repeatedID(m *Machine) {
	for _, minute := range []string{"05:01:", "05:02:", "05:03:"} {
		m.Add(strings.ReplaceAll(m.Refused("call_0"), "05:06:", minute))
		m.EndTurn()
	}
	m.Check(os.RemoveAll(m.Settings.StatePath("places")))
	m.Scan()
	m.Want(CallID, "call_0", "call_0", "call_0")
}
