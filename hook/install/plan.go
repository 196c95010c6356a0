package install

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Plan is the edits to one target.
type Plan struct {
	Changes []Change
	// Notes tell of things that were left out, and why.
	Notes []string

	home  settings.Home
	stale []receipt // Of files that the owner has unwired by hand.
	// renewed are of files that stay as they are, and whose hash was not known.
	renewed []receipt
	again   func() (*Plan, error)
}

// Change is the edit to one file.
type Change struct {
	Path string

	before, after file
	ours          string // A text with the words that a diff may show on a deleted line.
	receipt       receipt
	wiring        bool // The receipt is still needed afterwards.
}

// Verb says what the change does, as in "created".
func (c Change) Verb() string {
	switch {
	case !c.before.exists:
		return "created"
	case !c.after.exists:
		return "removed"
	}
	return "edited"
}

// Diff shows the plan to a person.
func (p *Plan) Diff() string {
	var text strings.Builder
	for _, change := range p.Changes {
		text.WriteString(change.diff())
	}
	return text.String()
}

// maxAttempts is how often a plan is made before a file counts as too busy.
const maxAttempts = 8

// Apply writes the plan. If a host saves one of the files meanwhile, it plans again
// from what the host saved. If it stops part way, running it again finishes the job.
func (p *Plan) Apply() error {
	last, err := p, p.write()
	for attempt := 1; errors.Is(err, errChanged) && attempt < maxAttempts; attempt++ {
		if last, err = p.again(); err == nil {
			err = last.write()
		}
	}
	if err != nil {
		return err
	}
	for _, r := range last.renewed {
		err = errors.Join(err, store.Save(r.file(p.home), r))
	}
	// The receipts go last, since each new plan needs them.
	return errors.Join(err, discard(p.home, last.spentReceipts()))
}

func (p *Plan) write() error {
	if err := p.each(Change.check); err != nil {
		return err
	}
	if err := p.each(func(c Change) error { return c.write(p.home) }); err != nil {
		return err
	}
	// A host that had read a file before our write may have saved over it since.
	return p.each(func(c Change) error { return holds(c.Path, c.after) })
}

func (p *Plan) each(step func(Change) error) error {
	for _, change := range p.Changes {
		if err := step(change); err != nil {
			return fmt.Errorf("%s: %w", change.Path, err)
		}
	}
	return nil
}

func (p *Plan) spentReceipts() []receipt {
	spent := p.stale
	for _, change := range p.Changes {
		if !change.wiring {
			spent = append(spent, change.receipt)
		}
	}
	return spent
}

// check finds what would stop a write, before the first one is made.
func (c Change) check() error {
	if err := holds(c.Path, c.before); err != nil || !c.before.exists {
		return err
	}
	return writable(c.Path)
}

func (c Change) write(home settings.Home) error {
	// The receipt comes first, so that no edit is ever without one.
	if c.wiring {
		if err := store.Save(c.receipt.file(home), c.receipt); err != nil {
			return err
		}
	}
	return writeFile(c.Path, c.before, c.after)
}
