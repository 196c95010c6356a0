package sandbox

import (
	"encoding/binary"
	"iter"
	"strings"
)

// phraseSet finds any of many long phrases, in any letter case, in one pass that
// looks only at every ninth place. Most of a rollout is output that must be
// searched, and a regexp, or a search for each phrase, takes many times as long.
type phraseSet struct {
	possible [1 << hashBits]bool
	places   map[uint64][]placeInPhrase
}

const (
	sampleBytes = 8
	stride      = 9 // So a phrase needs sampleBytes+stride-1 bytes.
	hashBits    = 15
)

type placeInPhrase struct {
	phrase string
	offset int
}

func newPhraseSet(phrases []string) *phraseSet {
	set := &phraseSet{places: map[uint64][]placeInPhrase{}}
	for _, phrase := range phrases {
		for offset := range stride {
			sample := sampleOf(phrase[offset:])
			set.possible[hashOf(sample)] = true
			set.places[sample] = append(set.places[sample], placeInPhrase{phrase, offset})
		}
	}
	return set
}

// sampleOf returns the first bytes of text, with letters in lower case.
func sampleOf(text string) uint64 {
	return binary.LittleEndian.Uint64([]byte(text[:sampleBytes])) | 0x2020202020202020
}

func hashOf(sample uint64) uint64 { return sample * 0x9e3779b97f4a7c15 >> (64 - hashBits) }

// in yields where each phrase in text starts, and which it is.
func (s *phraseSet) in(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at+sampleBytes <= len(text); at += stride {
			sample := sampleOf(text[at:])
			if !s.possible[hashOf(sample)] {
				continue
			}
			for _, place := range s.places[sample] {
				start := at - place.offset
				end := start + len(place.phrase)
				if start >= 0 && end <= len(text) && strings.EqualFold(text[start:end], place.phrase) && !yield(start, place.phrase) {
					return
				}
			}
		}
	}
}

func (s *phraseSet) anyIn(text string) bool {
	for range s.in(text) {
		return true
	}
	return false
}
