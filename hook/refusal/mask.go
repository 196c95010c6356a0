package refusal

import (
	"strings"
	"unicode/utf8"

	"github.com/agent-tripwire/tripwire/hook/events"
)

const ellipsis = "…"

// mask keeps only the words of a line that are in the vocabulary, stand outside
// quotes and occur in no argument. It returns "" if there is no such word.
func mask(line string, args *arguments) string {
	if args.lost {
		return ""
	}
	var kept []string
	length, saysSomething := 0, false
	line, _ = blankQuotes(line)
	tokens := strings.Fields(line)
	for i, token := range tokens {
		switch word := wordOf(token); {
		case isClear(word, args) && !isListedKey(tokens, i, args):
			kept, saysSomething = append(kept, word+clauseEnd(token)), true
		case token == "-" && len(kept) > 0 && kept[len(kept)-1] != ellipsis:
			kept = append(kept, token)
		case len(kept) > 0 && kept[len(kept)-1] == ellipsis:
			continue
		default:
			kept = append(kept, ellipsis)
		}
		if length += 1 + utf8.RuneCountInString(kept[len(kept)-1]); length > events.MaxWhy {
			kept[len(kept)-1] = ellipsis
			break
		}
	}
	if !saysSomething {
		return ""
	}
	return strings.TrimRight(strings.ReplaceAll(strings.Join(kept, " "), "… …", ellipsis), ".,:;- ")
}

func wordOf(token string) string {
	return strings.TrimRight(strings.TrimLeft(token, "([*"), ")]*.,:;!?")
}

// isListedKey reports whether a token is a key beside another. The guard is then
// quoting keys, with which a model could spell something.
func isListedKey(tokens []string, i int, args *arguments) bool {
	isKey := func(i int) bool { return i >= 0 && i < len(tokens) && args.haveKey(wordOf(tokens[i])) }
	return !alwaysStays(wordOf(tokens[i])) && isKey(i) && (isKey(i-1) || isKey(i+1))
}

// clauseEnd keeps one mark of the punctuation after a word, and nothing that could format.
func clauseEnd(token string) string {
	if last := token[len(token)-1:]; strings.ContainsAny(last, ".,:;") {
		return last
	}
	return ""
}

// isClear reports whether a word may be stored. Paths, numbers and addresses
// are not words, so they go whole.
func isClear(word string, args *arguments) bool {
	if word == "" || len(word) > 40 {
		return false
	}
	parts := strings.FieldsFunc(word, func(c rune) bool { return c == '-' || c == '_' })
	if len(strings.Join(parts, "-")) != len(word) || len(parts) > 1 && args.contain(word) {
		return false
	}
	for _, part := range parts {
		if !alwaysStays(part) && (!inVocabulary(part) || args.reveal(part)) {
			return false
		}
	}
	return true
}

var closingQuote = map[rune]rune{'"': '"', '\'': '\'', '`': '`', '“': '”', '‘': '’', '«': '»', '<': '>', '{': '}'}

// blankQuotes replaces each quoted span, to the end of the text if it is never
// closed; it then also returns that rest. An apostrophe in a word is no quote.
func blankQuotes(text string) (blanked, unclosed string) {
	var out strings.Builder
	var previous, closing rune
	for i, c := range text {
		isApostrophe := c == '\'' || c == '’'
		switch {
		case closing != 0 && (c != closing || previous == '\\'):
		case closing != 0:
			if next, _ := utf8.DecodeRuneInString(text[i+utf8.RuneLen(c):]); !isApostrophe || !isWordRune(next) {
				closing, unclosed = 0, ""
			}
		case closingQuote[c] != 0 && (!isApostrophe || !isWordRune(previous)):
			closing, unclosed = closingQuote[c], text[i+utf8.RuneLen(c):]
			out.WriteString(ellipsis)
		default:
			out.WriteRune(c)
		}
		previous = c
	}
	return out.String(), unclosed
}

// clearID returns a guard's rule id if it looks like one, and the call cannot
// have put it there.
func clearID(id string, leading bool, args *arguments) (string, bool) {
	id = strings.TrimRight(id, ".:/-")
	ok := len(id) > 1 && events.IsName(id) && isWordRune(rune(id[0])) && !strings.Contains(id, "//")
	// With no arguments to check it against, it must not look like a token or a path either.
	vouched := args.computed && leading && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz.-_") == ""
	return id, ok && (!args.lost || vouched) && !args.contain(id)
}
