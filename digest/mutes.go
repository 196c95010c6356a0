package digest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
	"github.com/agent-tripwire/tripwire/settings/store"
)

// Mute is one entry of the mutes file.
type Mute struct {
	ID int `json:"id"`
	triage.Mute
	Made  time.Time `json:"made,omitzero"`
	Until time.Time `json:"until,omitzero"` // Zero is for ever.
	// Ended is when `unmute` was run. The entry stays a while, so that a mute
	// that was made and ended between two digests is still told.
	Ended time.Time `json:"ended,omitzero"`
}

const (
	// endedMutesStay is how long a mute is kept after its end.
	endedMutesStay = 30 * 24 * time.Hour
	// maxMutes bounds the time that each row takes.
	maxMutes = 1000
)

// InForce reports whether the mute holds at a time.
func (m Mute) InForce(now time.Time) bool {
	return m.Ended.IsZero() && (m.Until.IsZero() || now.Before(m.Until))
}

// Scope words what the mute covers.
func (m Mute) Scope() string {
	var parts []string
	for _, field := range [][2]string{
		{"aim", string(m.Aim)}, {"tool", m.Tool}, {"project", m.Project}, {"source", m.Source}, {"by", m.By}, {"rule", m.Rule}, {"how", string(m.How)},
	} {
		if field[1] != "" {
			parts = append(parts, field[0]+" "+events.Line(field[1]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "every refusal with no sensitive aim")
}

// Term words how long the mute lasts.
func (m Mute) Term(now time.Time) string {
	switch {
	case !m.InForce(now):
		return "ended " + Clock(cmp.Or(m.Ended, m.Until))
	case m.Until.IsZero():
		return "with no end"
	default:
		return "until " + Clock(m.Until)
	}
}

// fingerprint changes with any edit that could make the mute cover more, or for longer.
func (m Mute) fingerprint() string {
	m.ID, m.Ended = 0, time.Time{}
	data, _ := json.Marshal(m) // It was loaded from JSON.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

func (in Inbox) mutesPath() string { return in.Settings.Home.Path("mutes.json") }

// Mutes returns the entries of the mutes file, ended ones included.
func (in Inbox) Mutes() ([]Mute, error) {
	mutes, err := readMutes(in.mutesPath())
	if err == nil && len(mutes) > maxMutes {
		err = fmt.Errorf("%s has more than %d entries", in.mutesPath(), maxMutes)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the mutes, so none is in force: %w; mend or delete that file", err)
	}
	for i := range mutes {
		if mutes[i].ID <= 0 { // It was written by hand.
			mutes[i].ID = nextID(mutes)
		}
	}
	return mutes, nil
}

// readMutes takes the file as a person may have saved it. A key that is not known
// is an error, since without it the mute would cover more than was meant.
func readMutes(path string) (mutes []Mute, err error) {
	text, err := store.ReadText(path)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	root, err := settings.ParseJSONC(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, store.ErrDamaged) // The parser's words could quote the file.
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&mutes) != nil {
		return nil, fmt.Errorf("%s is not a list of mutes: it has a key that is not known, or a value of the wrong type", path)
	}
	for i := range mutes {
		mute := &mutes[i]
		mute.Aim, mute.How = events.Aim(strings.ToLower(string(mute.Aim))), events.How(strings.ToLower(string(mute.How)))
	}
	return mutes, nil
}

func nextID(mutes []Mute) (id int) {
	for _, mute := range mutes {
		id = max(id, mute.ID)
	}
	return id + 1
}

// Rules returns what decides the levels now. With a mutes file that cannot be
// read nothing is muted, and every reader's digest says so.
func (in Inbox) Rules() triage.Rules {
	mutes, _ := in.Mutes()
	return in.rulesWith(mutes, time.Now())
}

func (in Inbox) rulesWith(mutes []Mute, now time.Time) triage.Rules {
	rules := triage.Rules{Burst: in.Settings.Burst}
	for _, mute := range mutes {
		if mute.InForce(now) {
			rules.Mutes = append(rules.Mutes, mute.Mute)
		}
	}
	return rules
}

// Mute adds a mute that lasts so long, or with zero for ever. One in force with
// the same scope gets the new term instead.
func (in Inbox) Mute(ctx context.Context, scope triage.Mute, length time.Duration) (Mute, error) {
	added := Mute{Mute: scope, Made: time.Now().UTC().Truncate(time.Millisecond)}
	if length > 0 {
		added.Until = added.Made.Add(length)
	}
	err := in.changeMutes(ctx, func(mutes []Mute) ([]Mute, error) {
		if i := slices.IndexFunc(mutes, func(m Mute) bool { return m.Mute == scope && m.InForce(added.Made) }); i >= 0 {
			added.ID = mutes[i].ID
			return slices.Replace(mutes, i, i+1, added), nil
		}
		added.ID = nextID(mutes)
		mutes = slices.DeleteFunc(mutes, func(m Mute) bool {
			return !m.InForce(added.Made) && added.Made.Sub(cmp.Or(m.Ended, m.Until)) > endedMutesStay
		})
		if len(mutes) == maxMutes {
			return nil, fmt.Errorf("there are %d mutes already, with those that ended lately; use wider ones, with globs", maxMutes)
		}
		return append(mutes, added), nil
	})
	return added, err
}

// MuteOfRow returns the mute for just the kind of one row. It refuses a sensitive
// aim, which takes a more deliberate command.
func (in Inbox) MuteOfRow(seq uint64) (triage.Mute, error) {
	row, err := in.Row(seq)
	if err != nil {
		return triage.Mute{}, err
	}
	mute := triage.Mute{Kind: triage.KindOf(&row), Exact: true}
	if err = mute.Check(); err == nil && row.Aim.Sensitive() {
		err = fmt.Errorf("the row at seq %d has the sensitive aim %s; to mute it all the same, name that aim: %s mute --aim %[2]s --project %[4]s --tool %s",
			seq, row.Aim, in.program(), cmp.Or(row.Project, "-"), row.Tool)
	}
	return mute, err
}

// Unmute ends a mute that is in force.
func (in Inbox) Unmute(ctx context.Context, id int) (ended Mute, err error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	err = in.changeMutes(ctx, func(mutes []Mute) ([]Mute, error) {
		for i := range mutes {
			if mutes[i].ID == id && mutes[i].InForce(now) {
				mutes[i].Ended = now
				ended = mutes[i]
			}
		}
		if ended.ID == 0 {
			return nil, fmt.Errorf("no mute %d is in force; `%s mute` lists them", id, in.program())
		}
		return mutes, nil
	})
	return ended, err
}

func (in Inbox) changeMutes(ctx context.Context, change func([]Mute) ([]Mute, error)) error {
	unlock, err := store.Lock(ctx, in.Settings.Home.Path("mutes.lock"), 5*time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	mutes, err := in.Mutes()
	if err == nil {
		mutes, err = change(mutes)
	}
	if err != nil {
		return err
	}
	return store.Save(in.mutesPath(), mutes)
}

// hearMutes returns the rules in force, and a note for each mute that is new to
// the mark, which then counts it as heard. Since both come from one reading of
// the file, no mute can lower a row for a reader that is not told of it.
func (in Inbox) hearMutes(mark *Mark, now time.Time) (triage.Rules, []Note) {
	const unreadable, ended = "unreadable", "ended "
	mutes, err := in.Mutes()
	heard := mark.Mutes
	mark.Mutes = nil
	var notes []Note
	if err != nil {
		if mark.Mutes = []string{unreadable}; !slices.Contains(heard, unreadable) {
			notes = append(notes, Note{WarningNote, err.Error()})
		}
	}
	// A flood of harmless mutes must not push one of a sensitive aim out of the message.
	slices.SortStableFunc(mutes, func(a, b Mute) int {
		return cmp.Or(trueFirst(a.InForce(now), b.InForce(now)), higherAim(a.Aim, b.Aim))
	})
	for _, mute := range mutes {
		key, text, undo := mute.fingerprint(), mute.Scope()+", "+mute.Term(now), fmt.Sprintf(" unmute %d", mute.ID)
		isNew := !slices.Contains(heard, key)
		if mute.InForce(now) {
			text += ". Not yours? " + in.program() + undo
		} else {
			mark.Held.reword(mute.Scope()+", ", undo, text) // It may have ended while its note waited.
			key = ended + key
			isNew = isNew && !slices.Contains(heard, key)
		}
		if mark.Mutes = append(mark.Mutes, key); isNew {
			notes = append(notes, Note{MuteNote, text})
		}
	}
	return in.rulesWith(mutes, now), notes
}
