package aim

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// words is a list that a table writes with spaces between, in a string or a list of strings.
type words []string

func (w *words) UnmarshalJSON(list []byte) error {
	for i, part := range strings.Split(string(list), `"`) {
		if i%2 == 1 {
			*w = append(*w, strings.Fields(part)...)
		}
	}
	return nil
}

func (gs *pathGlobs) UnmarshalJSON(list []byte) error {
	var globs words
	err := globs.UnmarshalJSON(list)
	for _, glob := range globs {
		*gs = append(*gs, newPathGlob(glob))
	}
	return err
}

// match reports whether any of the words, as a glob, matches name.
func (w words) match(name string) bool {
	return slices.ContainsFunc(w, func(glob string) bool { return matchGlob(glob, name) })
}

// matchWord matches name against globs that are joined by |, in which * crosses slashes too.
func matchWord(globs, name string) bool {
	for glob := range strings.SplitSeq(globs, "|") {
		if matchGlob(glob, name) {
			return true
		}
	}
	return false
}

func matchGlob(glob, name string) bool {
	for i := range len(glob) {
		if c := glob[i]; c == '*' || c == '?' || c == '[' {
			return len(name) <= maxPath && matchWild(glob[i:], name[i:])
		}
		if i == len(name) || glob[i] != name[i] {
			return false
		}
	}
	return len(glob) == len(name)
}

// matchWild takes a glob that starts with a wildcard. Most are *, *word or *word*,
// for which path.Match would try each place in turn.
func matchWild(glob, name string) bool {
	word, openEnd := strings.CutSuffix(strings.TrimPrefix(glob, "*"), "*")
	switch {
	case glob[0] != '*' || strings.ContainsAny(word, `*?[\`):
		matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		return matched
	case openEnd:
		return strings.Contains(name, word)
	default:
		return strings.HasSuffix(name, word)
	}
}

// A term is a part of a rule's pattern: globs, one of which must match, or with ! none.
type term struct {
	globs   words
	negated bool
}

type terms []term

func (ts *terms) UnmarshalText(pattern []byte) error {
	for field := range strings.FieldsSeq(string(pattern)) {
		globs, negated := strings.CutPrefix(field, "!")
		*ts = append(*ts, term{strings.Split(globs, "|"), negated})
	}
	return nil
}

// holds reports whether the term is true of a set of words.
func (t term) holds(set []string) bool { return slices.ContainsFunc(set, t.globs.match) != t.negated }

// pathGlobs are globs in table form. One with no root matches in any folder.
type pathGlobs []pathGlob

type pathGlob struct {
	glob    string
	literal string // Every match holds this, which is quick to look for.
}

func newPathGlob(glob string) pathGlob {
	glob = strings.ToLower(glob)
	if !strings.HasPrefix(glob, "~") && !strings.HasPrefix(glob, "/") {
		glob = "**/" + strings.TrimPrefix(glob, "**/")
	}
	plain := glob[:indexAnyOrEnd(glob, "[{")]
	longest := ""
	for part := range strings.FieldsFuncSeq(plain, func(r rune) bool { return r == '*' || r == '?' || r == '/' }) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return pathGlob{glob, longest}
}

func (g pathGlob) match(form string) bool {
	return strings.Contains(form, g.literal) && doublestar.MatchUnvalidated(g.glob, form)
}

// matchedBy reports whether a glob in a call, such as .en? or ~/.a*/cred*, picks
// out what g names. A bare *.json picks out nothing.
func (g pathGlob) matchedBy(glob string) bool {
	name, anywhere := strings.CutPrefix(g.glob, "**/")
	name, folder := strings.CutSuffix(name, "/**")
	parts, count := strings.Split(glob, "/"), strings.Count(name, "/")+1
	if len(parts) < count {
		return false
	}
	lead := 1
	if anywhere {
		parts, lead = parts[len(parts)-count:], 0
	} else if folder {
		parts = parts[:count]
	}
	pointed := len(parts) > lead && indexAnyOrEnd(parts[lead], "*?[") >= 2
	return pointed && doublestar.MatchUnvalidated(strings.Join(parts, "/"), name)
}

func (gs pathGlobs) match(form string) bool {
	for _, g := range gs {
		if g.match(form) {
			return true
		}
	}
	return false
}

// matchFile is match for a file that a call names, perhaps by a glob. A sample,
// such as a test's fixture, is not the real thing just for having its name.
func (gs pathGlobs) matchFile(form string, sample bool) bool {
	glob := isGlob(form)
	for _, g := range gs {
		if (!sample || g.glob[0] != '*') && (g.match(form) || glob && g.matchedBy(form)) {
			return true
		}
	}
	return false
}

// liesUnder reports whether a folder in a home holds what the globs name.
func (gs pathGlobs) liesUnder(folder string) bool {
	return folder[0] == '~' && slices.ContainsFunc(gs, func(g pathGlob) bool { return within(g.glob, folder) })
}
