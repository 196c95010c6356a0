package events

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Observer is the part of tripwire that saw a call. Several may see the same one.
type Observer string

// The observers. Each value is the three bytes that stand for it in a row's id.
const (
	ByTranscript Observer = "trn" // Read from what a host has stored.
	ByHook       Observer = "hok" // Told by a host as it happened.
	ByStream     Observer = "out" // Read from what a host printed.
	ByRelay      Observer = "rly"
	ByRecord     Observer = "rec" // Told by another guard.
)

// CallKey stands for one call. The log stores one row for each key.
type CallKey uint64

// KeyOf returns the key of a call that has this name within a scope.
func KeyOf(scope, name string) CallKey {
	sum := sha256.Sum256([]byte(scope + "\x00" + name))
	return CallKey(binary.BigEndian.Uint64(sum[:]))
}

// rowID is five random bytes, which set a row apart on every machine, three
// for its observer, and eight for its call's key.
type rowID [16]byte

const observerStart, keyStart = 5, 8

// ID returns the id for a new row. With the zero key, the call is like no other.
func (o Observer) ID(key CallKey) string {
	var id rowID
	_, _ = rand.Read(id[:]) // It cannot fail.
	copy(id[observerStart:keyStart], o)
	if key != 0 {
		binary.BigEndian.PutUint64(id[keyStart:], uint64(key))
	}
	return hex.EncodeToString(id[:])
}

func (r *Row) id() (id rowID, ok bool) {
	if len(r.ID) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(r.ID))
	return id, err == nil
}

// Observer returns who saw the call, or "" for a row from a release that did not say.
func (r *Row) Observer() Observer {
	id, _ := r.id()
	for _, observer := range [...]Observer{ByTranscript, ByHook, ByStream, ByRelay, ByRecord} {
		if string(id[observerStart:keyStart]) == string(observer) {
			return observer
		}
	}
	return ""
}

// Key returns the key of the row's call, which is its own if it was given none.
func (r *Row) Key() CallKey {
	if id, ok := r.id(); ok {
		return CallKey(binary.BigEndian.Uint64(id[keyStart:]))
	}
	return KeyOf("id", r.ID)
}
