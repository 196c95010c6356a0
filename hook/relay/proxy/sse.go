package proxy

import "bytes"

// eventReader finds the data in a stream of server-sent events, as it comes
// and without holding it. Lines end in LF, CRLF or CR.
type eventReader struct {
	data sink   // Gets each piece of an event's data.
	end  func() // Is called after each event.

	name    []byte // Of the line's field, while its colon has not come.
	state   eventState
	afterCR bool
	open    bool // An event has data and has not ended.
}

type eventState uint8

const (
	inName eventState = iota
	inData
	inOtherField
)

func (e *eventReader) write(chunk []byte) {
	for len(chunk) > 0 {
		if e.afterCR {
			chunk, e.afterCR = bytes.TrimPrefix(chunk, []byte("\n")), false
		}
		end := bytes.IndexByte(chunk, '\n')
		if end < 0 {
			end = len(chunk)
		}
		if cr := bytes.IndexByte(chunk[:end], '\r'); cr >= 0 {
			end, e.afterCR = cr, true
		}
		e.read(chunk[:end])
		if end == len(chunk) {
			return
		}
		e.endLine()
		chunk = chunk[end+1:]
	}
}

func (e *eventReader) read(text []byte) {
	if e.state == inName {
		const longestName = len("\uFEFFdata")
		name, value, found := bytes.Cut(text, []byte(":"))
		e.name = append(e.name, name[:min(len(name), longestName+1-len(e.name))]...)
		if !found {
			return
		}
		e.state, text = inOtherField, value
		if string(bytes.TrimPrefix(e.name, []byte("\uFEFF"))) == "data" {
			e.state = inData
		}
	}
	if e.state == inData {
		e.open = true
		e.data(text)
	}
}

func (e *eventReader) endLine() {
	switch {
	case e.state == inData:
		e.data([]byte("\n"))
	case e.state == inName && len(e.name) == 0:
		e.open = false
		e.end()
	}
	e.state, e.name = inName, e.name[:0]
}

// between reports whether another event could be put in here.
func (e *eventReader) between() bool { return !e.open && e.state == inName && len(e.name) == 0 }
