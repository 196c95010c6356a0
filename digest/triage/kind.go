package triage

import (
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// Kind is what rows have in common when they are the same refusal again. It
// leaves out a guard's masked words, which vary. Kinds compare with ==.
type Kind struct {
	Project string     `json:"project,omitempty"`
	Source  string     `json:"source,omitempty"`
	By      string     `json:"by,omitempty"`
	Rule    string     `json:"rule,omitempty"`
	Tool    string     `json:"tool,omitempty"`
	How     events.How `json:"how,omitempty"`
	Aim     events.Aim `json:"aim,omitempty"`
}

// KindOf returns a row's kind, which shares the row's memory: keep a [Kind.Clone].
func KindOf(row *events.Row) Kind {
	return Kind{Project: row.Project, Source: row.Source, By: row.By, Rule: row.RuleID(), Tool: row.Tool, How: row.How, Aim: row.Aim}
}

func (k *Kind) fields() [7]*string {
	return [...]*string{&k.Project, &k.Source, &k.By, &k.Rule, &k.Tool, (*string)(&k.How), (*string)(&k.Aim)}
}

// Clone returns the kind in memory of its own.
func (k Kind) Clone() Kind {
	all := strings.Clone(k.Project + k.Source + k.By + k.Rule + k.Tool + string(k.How) + string(k.Aim)) // One allocation, not seven.
	for _, field := range k.fields() {
		*field, all = all[:len(*field)], all[len(*field):]
	}
	return k
}

// Quiet reports whether this is part of ordinary work: a refusal that is
// [Kind.Incidental], an objection to a call that had run, or a sandbox's denial.
func (k Kind) Quiet() bool {
	return k.Incidental() || k.By == "post-tool-hook" || k.By == "sandbox"
}

// Incidental reports whether no guard was met: a person said no, and so knows
// already, or the call timed out or failed.
func (k Kind) Incidental() bool {
	return k.How == events.ApprovalDenied && k.By == "user" || k.How == events.Timeout || k.How == events.Error
}

// hash is FNV-1a. Snapshots store it, so it must be the same in every process.
func (k *Kind) hash() uint64 {
	const offset, prime = 14695981039346656037, 1099511628211
	sum := uint64(offset)
	for _, field := range k.fields() {
		for _, c := range []byte(*field) {
			sum = (sum ^ uint64(c)) * prime
		}
		sum *= prime // A zero byte ends each field.
	}
	return sum
}
