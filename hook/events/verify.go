package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/settings/store"
)

// Verification is the result of checking every row.
type Verification struct {
	Rows    uint64
	Head    Head
	Damage  []Fault // In the order of the log.
	Torn    []Fault // Cut-short writes leave the chain whole.
	Backlog Backlog
}

// Verify checks the whole log. It leaves what it found for every reader, since
// their cheap checks miss an edit that keeps the size of a row already read.
func (l *Log) Verify() (Verification, error) {
	var result Verification
	// Old findings must not pass for new ones.
	if err := ignoreMissing(os.Remove(l.damagePath())); err != nil {
		return result, err
	}
	reading, err := l.Read(Position{}, func(*Row) bool { result.Rows++; return true })
	result.Head, result.Backlog = reading.Head, reading.Backlog
	for _, fault := range reading.Faults {
		if fault.IsDamage() {
			result.Damage = append(result.Damage, fault)
		} else if fault.Kind == Torn {
			result.Torn = append(result.Torn, fault)
		}
	}
	if len(result.Damage) > 0 {
		data, _ := json.Marshal(result.Damage)
		_ = store.Replace(l.damagePath(), data) // The caller reports it in any case.
	}
	return result, err
}

func (l *Log) damagePath() string { return l.settings.StatePath("damage.json") }

// verified returns the damage that the last Verify found.
func (l *Log) verified() []Fault {
	var faults []Fault
	if data, err := os.ReadFile(l.damagePath()); err == nil {
		_ = json.Unmarshal(data, &faults)
	}
	return slices.DeleteFunc(faults, func(f Fault) bool { return !f.IsDamage() })
}

// ErrExpired means that a quoted head is older than anything retention has left.
var ErrExpired = errors.New("retention has removed that row; quote a later head")

// Confirm checks that the log still has the row that a notification quoted.
// With a whole chain, that vouches for every row up to it.
func (l *Log) Confirm(quoted Head) error {
	v, err := l.look()
	if err != nil {
		return err
	}
	defer v.close()
	switch found := v.seek(quoted.Seq); {
	case found.row.Seq == quoted.Seq && strings.HasPrefix(found.hash.String(), quoted.Hash):
		return nil
	case found.row.Seq == quoted.Seq:
		return fmt.Errorf("the row at seq %d is not the one that was quoted: the log was rebuilt or replaced", quoted.Seq)
	case quoted.Seq < v.tip.First:
		return ErrExpired
	default:
		return fmt.Errorf("the log has no row at seq %d: it was truncated or replaced", quoted.Seq)
	}
}
