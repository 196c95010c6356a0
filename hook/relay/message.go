package relay

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/refusal"
	"github.com/agent-tripwire/tripwire/hook/skim"
)

// How much of a message is held. All of it is forwarded.
const (
	maxNameBytes     = 4 << 10
	maxDetailBytes   = 16 << 10
	maxArgumentBytes = 256 << 10
	maxAnswerBytes   = 32 << 10
)

// The parts of a JSON-RPC message that the conversation looks at.
var (
	shape skim.Shape

	idField     = shape.Whole(maxNameBytes, "id")
	methodField = shape.Whole(maxNameBytes, "method")

	toolField      = shape.Condensed(maxNameBytes, "params", "name")
	argumentsField = shape.Spilled(maxArgumentBytes, "params", "arguments")
	metaField      = shape.Condensed(maxDetailBytes, "params", "_meta")
	wantsTaskField = shape.Present("params", "task")
	responsesField = shape.Condensed(maxDetailBytes, "params", "inputResponses")
	cancelledField = shape.Whole(maxNameBytes, "params", "requestId")
	reasonField    = shape.Condensed(maxNameBytes, "params", "reason")
	schemaField    = shape.Condensed(maxDetailBytes, "params", "requestedSchema")

	resultTypeField = shape.Whole(maxNameBytes, "result", "resultType")
	newTaskField    = shape.Whole(maxNameBytes, "result", "task", "taskId")
	actionField     = shape.Whole(maxNameBytes, "result", "action")
	serverField     = shape.Condensed(maxNameBytes, "result", "serverInfo", "name")
	metaServerField = shape.Condensed(maxNameBytes, "result", "_meta", "io.modelcontextprotocol/serverInfo", "name")

	reply        = declareOutcome()
	polledTask   = declareTask("result")
	notifiedTask = declareTask("params")
)

// outcome is where a result or an error lies: in a reply, or in a task's state.
type outcome struct {
	result, isError, content, structured skim.Field
	failure, code, message, data         skim.Field
}

func declareOutcome(parent ...string) outcome {
	at := func(path ...string) []string { return slices.Concat(parent, path) }
	return outcome{
		result:     shape.Present(at("result")...),
		isError:    shape.Whole(maxNameBytes, at("result", "isError")...),
		content:    shape.Condensed(maxAnswerBytes, at("result", "content")...),
		structured: shape.Condensed(maxDetailBytes, at("result", "structuredContent")...),
		failure:    shape.Condensed(maxDetailBytes, at("error")...),
		code:       shape.Whole(maxNameBytes, at("error", "code")...),
		message:    shape.Condensed(maxAnswerBytes, at("error", "message")...),
		data:       shape.Condensed(maxAnswerBytes, at("error", "data")...),
	}
}

type taskState struct {
	id, status, note, requests skim.Field
	outcome
}

func declareTask(parent string) taskState {
	return taskState{
		id:       shape.Whole(maxNameBytes, parent, "taskId"),
		status:   shape.Whole(maxNameBytes, parent, "status"),
		note:     shape.Condensed(maxNameBytes, parent, "statusMessage"),
		requests: shape.Condensed(maxDetailBytes, parent, "inputRequests"),
		outcome:  declareOutcome(parent),
	}
}

// message is the one that a scanner has just read.
type message struct{ *skim.Scanner }

// text returns a string field, or "" for any other.
func (m message) text(field skim.Field) string {
	if !m.Has(field) {
		return ""
	}
	return m.Get(field).Str
}

// id returns a request id in a form in which 7 and "7" differ, large integers
// stay exact, and two spellings of one id are equal.
func (m message) id(field skim.Field) string {
	raw := m.Raw(field)
	switch {
	case len(raw) > 0 && raw[0] == '"':
		return `"` + m.text(field)
	case bytes.ContainsAny(raw, ".eE"):
		return strconv.FormatFloat(m.Get(field).Num, 'f', -1, 64)
	default:
		return string(raw)
	}
}

func (m message) has(o outcome) bool { return m.Has(o.result) || m.Has(o.failure) }

func (m message) failed(o outcome) bool {
	return m.Has(o.failure) || string(m.Raw(o.isError)) == "true"
}

func (m message) answer(o outcome) refusal.Answer {
	if m.Has(o.failure) {
		// Some gateways send a bare string as the error.
		text := m.text(o.message) + m.text(o.failure)
		return refusal.Answer{Failed: true, Text: text, Code: string(m.Raw(o.code)), Data: string(m.Raw(o.data))}
	}
	return refusal.Answer{Failed: m.failed(o), Text: refusal.ContentText(m.Get(o.content)), Data: string(m.Raw(o.structured))}
}

// opening returns how a result's text starts, without decoding the rest.
func (m message) opening(o outcome) string {
	raw := m.Raw(o.content)
	return refusal.ContentText(gjson.Parse(string(raw[:min(len(raw), refusal.OpeningBytes)]) + ` "}]`))
}
