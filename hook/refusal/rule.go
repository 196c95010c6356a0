package refusal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// rule is a valid [settings.Rule].
type rule struct {
	settings.Rule
	users  bool // It is from the config, so nothing is known of where it finds an id.
	text   pattern
	fields []pattern
}

func newRule(spec settings.Rule) *rule {
	r := &rule{Rule: spec, text: newPattern(spec.Text)}
	for _, field := range spec.Fields {
		r.fields = append(r.fields, newPattern(`^(?s:`+cmp.Or(field.Is, ".*")+`)$`))
	}
	return r
}

func (r *rule) how() events.How {
	return events.How(strings.ToLower(cmp.Or(r.How, settings.RuleHows[0])))
}

func (r *rule) tied() bool { return len(r.Tools) > 0 || len(r.Servers) > 0 }

func (r *rule) covers(call Call) bool {
	return (len(r.Tools) == 0 || r.Tools.Match(call.Tool)) && (len(r.Servers) == 0 || r.Servers.Match(call.Server))
}

// evidence is what a matching rule picked out. None of it is fit to store yet.
type evidence struct {
	ids    []string
	reason string
	// leading means that the ids are from a known guard's opening, ahead of all that it quotes.
	leading bool
}

// match tries the rule on text, which is the answer's own or its gist.
func (r *rule) match(call Call, answer Answer, text string, args *arguments) (evidence, bool) {
	// A guard's whole answer has no structured twin, as a file that was read does.
	if !answer.Failed && (!r.Unflagged || !r.tied() && strings.HasPrefix(answer.Data, "{")) {
		return evidence{}, false
	}
	if !r.text.mayMatch(text) || !strings.Contains(text, r.Landmark) {
		return evidence{}, false
	}
	document, ok := r.matchFields(answer)
	if !ok || !r.covers(call) {
		return evidence{}, false
	}
	var found evidence
	if r.Text != "" {
		if found, ok = r.matchText(call, text, args); !ok {
			return evidence{}, false
		}
	}
	if r.ID != "" {
		for _, id := range gjson.Get(document, r.ID).Array() {
			found.ids = append(found.ids, id.Str)
		}
	}
	if r.Reason != "" {
		found.reason = gjson.Get(document, r.Reason).Str
	}
	handedBack := answer.Code == "" && answer.Status == "" && args.handedBackAs(strings.TrimSpace(answer.Text))
	return found, !handedBack || r.how() == events.Error
}

// matchFields returns the first document in which every field holds.
func (r *rule) matchFields(answer Answer) (string, bool) {
	for _, document := range answer.documents() {
		holds := true
		for i, field := range r.Fields {
			// Of a list, one element is enough.
			holds = holds && slices.ContainsFunc(answer.lookUp(document, field.Path).Array(), func(value gjson.Result) bool {
				return r.fields[i].compiled().MatchString(value.String())
			})
		}
		if holds {
			return document, true
		}
	}
	return "", false
}

func (r *rule) matchText(call Call, text string, args *arguments) (evidence, bool) {
	const maxTries = 50
	for _, span := range r.text.compiled().FindAllStringSubmatchIndex(text, maxTries) {
		// What opens an answer is the guard's. Further on, it may be quoting the call.
		if span[0] > 0 && !slices.Contains(r.text.compiled().SubexpNames(), "argument") && args.echoed(text, span[0], span[1]) {
			continue
		}
		if found, ok := r.readGroups(call, text, span, args); ok {
			found.leading = span[0] == 0 && !r.users && r.ID == ""
			return found, true
		}
	}
	return evidence{}, false
}

func (r *rule) readGroups(call Call, text string, span []int, args *arguments) (found evidence, ok bool) {
	for i, name := range r.text.compiled().SubexpNames() {
		if span[2*i] < 0 {
			continue
		}
		switch group := text[span[2*i]:span[2*i+1]]; name {
		case "id":
			found.ids = append(found.ids, group)
		case "reason":
			found.reason = group
		case "tool":
			if !strings.HasPrefix(plainWords(group), plainWords(call.Tool)) {
				return evidence{}, false
			}
		case "argument":
			if !args.include(group) {
				return evidence{}, false
			}
		}
	}
	return found, true
}
