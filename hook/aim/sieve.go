package aim

import (
	"bytes"
	"hash/maphash"
	"io/fs"
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/settings"
)

const (
	longRun      = 256     // Letters and digits in a row. The rest of them are dropped.
	longCommand  = 1 << 10 // Past this, a command is sifted stage by stage, then word by word.
	keptAfterNew = 8       // Units after a new one, which may depend on it.
	maxShapes    = 1 << 15
	maxDocuments = 16 // Here-documents whose ends are looked out for.
)

// A sieve thins out a long command, script or patch. It cuts the text into
// units, such as commands, and drops a unit if one of the same shape came
// before. A shape is the text with every word that the tables do not know
// blanked, so what is dropped would have been judged like something that is kept.
type sieve struct {
	vocabulary func() map[string]bool
	keep       func(unit []byte)
	seed       maphash.Seed
	seen       map[shape]bool
	// coarse bounds the work on text in which no two units are alike: a unit is
	// then new only if two words in a row are new for its program.
	coarse bool

	unit, before, blanked []byte
	last                  byte
	run                   int // Letters and digits in a row.
	word, stage, command  int // Bytes since each began.
	context               shape
	owed                  int      // Units to keep, whatever they are.
	lineEnded             bool     // What was kept ends a line.
	delimiters            []string // Of the open here-documents.
}

// A shape is a unit's blanked text, and what else decides its meaning.
type shape struct {
	text, program, key uint64 // Hashes.
	nesting            int    // Counts the quotes and here-documents that have opened or closed.
	commented          bool
}

func newSieve(vocabulary func() map[string]bool, keep func([]byte)) *sieve {
	return &sieve{vocabulary: vocabulary, keep: keep, seed: maphash.MakeSeed(), seen: map[shape]bool{}}
}

// vocabularyOf returns the runs of letters and digits in the tables and the user's aims.
func vocabularyOf(own settings.Aims) map[string]bool {
	var sources []string
	files, _ := fs.Glob(tableFiles, "tables/*")
	for _, file := range files {
		content, _ := tableFiles.ReadFile(file)
		sources = append(sources, string(content))
	}
	for _, patterns := range own {
		sources = slices.Concat(sources, patterns.Paths, patterns.Hosts, patterns.Tools)
	}
	known := map[string]bool{}
	all := strings.ToLower(strings.Join(sources, " "))
	for word := range strings.FieldsFuncSeq(all, func(r rune) bool { return r < 0x80 && !inWord(byte(r)) }) {
		known[word] = true
	}
	return known
}

func inWord(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c >= 0x80 }

// begin starts the text of an argument.
func (s *sieve) begin(key string) {
	s.context = shape{key: maphash.String(s.seed, key), nesting: s.context.nesting}
	s.last, s.run, s.word, s.stage, s.command, s.lineEnded = 0, 0, 0, 0, 0, true
	s.before = s.before[:0]
}

func (s *sieve) end() {
	if len(s.unit) > 0 {
		s.sift()
	}
}

func (s *sieve) write(text []byte) {
	for _, c := range text {
		if inWord(c) {
			s.run++
			if s.run > longRun {
				continue
			}
		} else {
			s.run = 0
		}
		if c == '\t' && s.last != '\n' || c == '\r' {
			c = ' '
		}
		if c == s.last && (c == ' ' || c == '\t' || c == '\n' && s.lineEnded) {
			continue
		}
		s.unit = append(s.unit, c)
		s.word, s.stage, s.command = s.word+1, s.stage+1, s.command+1
		if s.run == 0 {
			s.punctuation(c)
		}
		s.last = c
	}
}

// punctuation ends the unit, if c is where it ends.
func (s *sieve) punctuation(c byte) {
	switch {
	case c == '\n' || c == ';' || c == '&' && s.last == '&':
		s.sift()
		s.word, s.stage, s.command, s.context.program = 0, 0, 0, 0
		s.context.commented = s.context.commented && c != '\n'
	case c == '|' || c == '&':
		s.word, s.stage = 0, 0
		if s.command > longCommand {
			s.sift()
		}
	case c == ' ':
		s.word = 0
		if s.stage > longCommand {
			s.sift()
		}
	case c == '/' && s.word > longCommand, len(s.unit) > 2*longCommand:
		s.sift()
	}
}

// sift keeps or drops the unit.
func (s *sieve) sift() {
	unit := s.unit
	endsLine := bytes.HasSuffix(unit, []byte("\n")) && !bytes.HasSuffix(unit, []byte("\\\n"))
	repeated := bytes.Equal(unit, s.before)
	if !repeated {
		s.before = append(s.before[:0], unit...)
		s.weigh(unit)
	}
	switch {
	case s.owed > 0:
		s.owed--
		s.keep(unit)
		s.lineEnded = endsLine
	case endsLine && !s.lineEnded: // A comment must still end here.
		s.keep(unit[len(unit)-1:])
		s.lineEnded = true
	}
	s.unit = unit[:0]
}

// weigh decides how many units are to be kept, from this one on.
func (s *sieve) weigh(unit []byte) {
	if s.opensOrCloses(unit) {
		s.context.nesting++
		s.before = s.before[:0] // Its repeats count too.
	}
	blanked := bytes.TrimLeft(s.blank(unit), " ")
	if !s.coarse {
		s.see(blanked)
	}
	if s.context.program == 0 {
		program, _, _ := bytes.Cut(blanked, []byte(" "))
		s.context.program = maphash.Bytes(s.seed, program)
	}
	for start, next, i := 0, 0, 0; s.coarse && i <= len(blanked); i++ {
		if i == len(blanked) || blanked[i] == ' ' {
			s.see(blanked[start:i])
			start, next = next, i+1
		}
	}
	s.context.commented = s.context.commented || bytes.IndexByte(unit, '#') >= 0
}

func (s *sieve) see(blanked []byte) {
	this := s.context
	this.text = maphash.Bytes(s.seed, blanked)
	if s.seen[this] {
		return
	}
	if len(s.seen) == maxShapes {
		clear(s.seen)
	}
	s.seen[this], s.owed = true, 1+keptAfterNew
}

// opensOrCloses reports whether the text after unit may be read in another way than that before.
func (s *sieve) opensOrCloses(unit []byte) bool {
	trimmed := bytes.TrimSpace(unit)
	if i := slices.IndexFunc(s.delimiters, func(d string) bool { return d == string(trimmed) }); i >= 0 {
		s.delimiters = s.delimiters[:i]
		return true
	}
	var quote byte
	brackets := 0
	for i, c := range unit {
		switch {
		case c == '<' && i > 0 && unit[i-1] == '<':
			s.delimiters = append(s.delimiters[max(len(s.delimiters)-maxDocuments, 0):], delimiterOf(string(unit)))
			return true
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '{':
			brackets++
		case c == ')' || c == '}':
			brackets--
		}
	}
	return quote != 0 || brackets != 0
}

func (s *sieve) blank(unit []byte) []byte {
	known, blanked := s.vocabulary(), s.blanked[:0]
	var lower [32]byte
	for len(unit) > 0 {
		size := 0
		for size < len(unit) && inWord(unit[size]) {
			lower[min(size, len(lower)-1)] = unit[size] | 0x20
			size++
		}
		if size == 0 || size < len(lower) && known[string(lower[:size])] {
			blanked = append(blanked, unit[:max(size, 1)]...)
		} else {
			blanked = append(blanked, 0)
		}
		unit = unit[max(size, 1):]
	}
	s.blanked = blanked
	return blanked
}
