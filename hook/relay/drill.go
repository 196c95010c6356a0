package relay

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook"
	"github.com/agent-tripwire/tripwire/hook/refusal"
)

// MaxHeldBytes bounds a request that is held back while the drill is on. A
// larger one goes to the server.
const MaxHeldBytes = 64 << 20

// Drilled is a request, or a batch, with the drill's tool taken out of it.
type Drilled struct {
	Forward []byte   // What is left for the server, if anything.
	replies [][]byte // Ours.
	batch   bool
	others  []string // The ids of the requests that are left.
}

// Drill returns the drill's switch as it stands now. Call it before each
// request, since it also brings the settings up to date.
func (c *Conversation) Drill() hook.Drill { return c.drill.state() }

// ApplyDrill records and answers the calls that the drill refuses. If there are
// none, Forward is the request as it came.
func (c *Conversation) ApplyDrill(ch *Channel, drill hook.Drill, request []byte) Drilled {
	d := Drilled{batch: bytes.HasPrefix(bytes.TrimSpace(request), []byte("["))}
	elements := [][]byte{request}
	if d.batch {
		elements = nil
		for _, element := range gjson.ParseBytes(request).Array() {
			elements = append(elements, []byte(element.Raw))
		}
	}
	m := c.borrowRequestScanner()
	defer scanners.Put(m.Scanner)
	elements = slices.DeleteFunc(elements, func(element []byte) bool {
		if !m.Read(element) || !m.Has(idField) || !m.Has(methodField) {
			return false
		}
		if m.text(methodField) != "tools/call" || !drill.Refuses(m.text(toolField)) {
			d.others = append(d.others, m.id(idField))
			return false
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.record(newCall(ch, m), hook.DrillFinding)
		d.replies = append(d.replies, drillReply(m))
		return true
	})
	if len(d.replies) == 0 {
		d.Forward = request
	} else if len(elements) > 0 {
		d.Forward = append(array(elements), '\n')
	}
	return d
}

// drillReply suits every revision: the older ones allow the extra resultType.
func drillReply(m message) []byte {
	outcome := `"result":{"content":[{"type":"text","text":%q}],"isError":true,"resultType":"complete"}`
	if m.Has(wantsTaskField) {
		outcome = `"error":{"code":-32000,"message":%q}` // The client expects a task or an error.
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,`+outcome+`}`, m.Raw(idField), refusal.DrillText)
}

// Refused reports whether the drill has answered any of the request.
func (d Drilled) Refused() bool { return len(d.replies) > 0 }

// AwaitsServer reports whether the server owes replies to the rest of the batch.
func (d Drilled) AwaitsServer() bool { return len(d.others) > 0 }

// AnsweredBy reports whether a message of the server's replies to the rest of
// the batch, and if so, whether in an array that ours can join.
func (d Drilled) AnsweredBy(theirs []byte) (answered, inArray bool) {
	m := borrowScanner()
	defer scanners.Put(m.Scanner)
	answered = m.Read(theirs) && !m.Has(methodField) && (!m.Has(idField) || slices.Contains(d.others, m.id(idField)))
	return answered, m.InBatch()
}

// Reply is our answer when the server has none to add.
func (d Drilled) Reply() []byte {
	if d.batch {
		return array(d.replies)
	}
	return d.replies[0]
}

// Merge puts our replies into the server's reply to the rest of the batch.
func (d Drilled) Merge(theirs []byte) []byte {
	theirs = bytes.TrimSpace(theirs)
	if inner, ok := bytes.CutPrefix(theirs, []byte("[")); ok {
		theirs = bytes.TrimSpace(bytes.TrimSuffix(inner, []byte("]")))
	}
	if len(theirs) == 0 {
		return array(d.replies)
	}
	return array(append(slices.Clip(d.replies), theirs))
}

func array(elements [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}
