// Package install plans, shows, applies and undoes edits to other programs'
// config. docs/install.md lists the edits.
//
// It knows no host: an adapter builds its [Wiring] from the parts here, or from its
// own. Start with [NewTarget] or [Wrapping] for a [Target], then ask it for a
// [Plan]. Making a plan writes nothing. Every edit leaves the bytes around it
// alone, and a target with a file that does not parse is not touched at all.
package install

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agent-tripwire/tripwire/hook/install/edit"
)

// Target is one program that can be wired.
type Target struct {
	Title  string
	Wiring Wiring

	program        Program
	owner          Owner
	files, retired []*config
}

// NewTarget returns the target that has a host run p.
func NewTarget(p Program, title string, owner Owner, w Wiring) *Target {
	return &Target{Title: title, Wiring: w, program: p, owner: owner, files: configsOf(w.Files), retired: configsOf(w.Retired)}
}

// config is one file of a target, and what we put in it.
type config struct {
	path  string
	parts []Part
	// wrapped is the only part of an MCP config that the owner named.
	wrapped *wrappers
}

func configsOf(files []File) (configs []*config) {
	for _, f := range files {
		configs = append(configs, &config{path: f.Path, parts: f.Parts})
	}
	return configs
}

// skipped is the error of a part that leaves the owner's own work in its place.
type skipped struct{ what string }

func (s skipped) Error() string { return s.what }

// Install plans the wiring. It is empty if everything is in place.
func (t *Target) Install() (*Plan, error) { return t.plan((*Plan).wire) }

// Uninstall plans the undoing. It is empty if nothing of ours is there.
func (t *Target) Uninstall() (*Plan, error) { return t.plan((*Plan).unwire) }

// step plans what becomes of one file.
type step func(*Plan, *config, *Change) error

func (t *Target) plan(step step) (*Plan, error) {
	p := &Plan{home: t.program.Home, again: func() (*Plan, error) { return t.plan(step) }}
	if err := t.planFiles(p, t.files, step); err != nil {
		return nil, err
	}
	if err := t.planFiles(p, t.retired, (*Plan).unwire); err != nil {
		return nil, err
	}
	for _, spent := range p.spentReceipts() {
		for i := range p.Changes {
			p.Changes[i].receipt.inherit(spent)
		}
	}
	return p, nil
}

func (t *Target) planFiles(p *Plan, files []*config, step step) error {
	byLook := t.wiredElsewhere()
	for _, c := range files {
		before, err := readFile(c.path)
		change := Change{Path: c.path, before: before, after: before, receipt: c.loadReceipt(p.home)}
		change.receipt.Claims.ByLook, change.receipt.Owner = byLook, t.owner
		if err == nil {
			err = step(p, c, &change)
		}
		if err != nil {
			return fmt.Errorf("%s was left as it is: %s: %w", t.Title, c.path, err)
		}
		if change.after != before {
			change.ours = c.sample()
			p.Changes = append(p.Changes, change)
		}
	}
	return nil
}

// wiredElsewhere reports whether a host had our hooks before this home had a receipt
// for them: the receipts are lost, or the install was from another home or machine.
func (t *Target) wiredElsewhere() bool {
	r := t.files[0].loadReceipt(t.program.Home)
	c, hooks, ok := t.hooks()
	if !ok || !r.blank() {
		return r.Claims.ByLook
	}
	now, _ := readFile(c.path) // The plan names a file that cannot be read.
	found, _, _ := hooks.Find(now.text, &r.Claims)
	return len(found) > 0
}

// sample returns a text with the words that we write in the file, and none of the owner's.
func (c *config) sample() (text string) {
	if c.wrapped != nil {
		return string(edit.Encode(c.wrapped.program.command("wrap", "--name", "--")))
	}
	for _, part := range c.parts {
		alone, _ := part.Add("", &Claims{})
		text += alone
	}
	return text
}

// whole returns what the receipt speaks of: of an MCP config, all its servers.
func (c *config) whole() *config {
	if c.wrapped == nil {
		return c
	}
	return &config{parts: []Part{wrappers{program: c.wrapped.program}}}
}

func (p *Plan) wire(c *config, change *Change) error {
	text, earlier := change.before.text, change.receipt
	for _, part := range c.parts {
		added, err := part.Add(text, &change.receipt.Claims)
		if skip, ok := errors.AsType[skipped](err); ok {
			p.Notes = append(p.Notes, fmt.Sprintf("%s: %s, so it was left alone.", c.path, skip.what))
			continue
		}
		if err != nil {
			return err
		}
		text = added
	}
	if c.wrapped != nil {
		root, _ := edit.ParseJSON(text) // Add has parsed it.
		p.Notes = append(p.Notes, c.wrapped.unwatched(root)...)
	}
	if text == change.before.text {
		if !earlier.blank() && earlier.Claims.Whole != change.receipt.Claims.Whole {
			p.renewed = append(p.renewed, change.receipt)
		}
		return nil
	}
	change.after.text, change.after.exists = text, true
	change.wiring = true
	// However often we install, a full uninstall gives back what it would have before.
	c = c.whole()
	original, err := c.original(change.before, earlier)
	if err != nil {
		return err
	}
	bare, err := c.bare(text, change.receipt.Claims)
	change.receipt.note(original, bare)
	return err
}

func (p *Plan) unwire(c *config, change *Change) (err error) {
	ours := &change.receipt.Claims
	ours.ByLook = ours.ByLook || c.wrapped != nil && change.receipt.blank()
	change.after, err = c.original(change.before, change.receipt)
	if err == nil && c.wrapped != nil {
		var bare string
		bare, err = c.whole().bare(change.after.text, *ours)
		change.wiring = bare != change.after.text && !change.receipt.blank()
		for _, name := range c.wrapped.names {
			delete(ours.Wrappers, name)
		}
	}
	if change.after == change.before && !change.wiring {
		p.stale = append(p.stale, change.receipt)
	}
	return err
}

// bare returns the text with every part taken out.
func (c *config) bare(text string, ours Claims) (_ string, err error) {
	for _, part := range slices.Backward(c.parts) {
		if text, err = part.Remove(text, &ours); err != nil {
			return "", err
		}
	}
	return text, nil
}

// original returns the file as it would be had we never touched it.
func (c *config) original(now file, r receipt) (file, error) {
	bare, err := c.bare(now.text, r.Claims)
	if err != nil || bare == now.text {
		return now, err
	}
	return r.restore(file{exists: true, bom: now.bom, text: bare}), nil
}
