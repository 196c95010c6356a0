package notify

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// defang keeps text from linking, mentioning or formatting. Quoting alone is not
// enough: phones link addresses in plain text, Slack links them in code, and a
// webhook may pass the text anywhere. Everyday names such as mcp__fs__read_file
// and git.reset-hard stay as they are, and so does each of ownWords where it stands by itself.
func defang(text string, ownWords ...string) string {
	var out strings.Builder
	keepUntil := 0
	for i, c := range text {
		before, after := text[:i], text[i+1:]
		keepUntil = max(keepUntil, i+ownWordAt(before, text[i:], ownWords))
		switch {
		case i < keepUntil:
			out.WriteRune(c)
		case c == '=' && strings.HasPrefix(after, "?"):
			out.WriteRune(fullWidth(c)) // In a header, it would open an encoded word.
		case c == '.' && dotLinks(before, after), c == ':' && colonLinks(before, after):
			out.WriteString("[" + string(c) + "]")
			if strings.HasPrefix(after, "(") {
				out.WriteByte(' ') // Or the brackets themselves would make a link.
			}
		case c == '_' && !endsInWord(strings.TrimRight(before, "_")):
			out.WriteRune(fullWidth(c)) // It could open emphasis.
		default:
			out.WriteRune(withoutMarkup(c))
		}
	}
	return out.String()
}

// ownWordAt returns the length of the word that rest starts with, or 0. A word
// that is part of a longer one does not count, as that could be another address.
func ownWordAt(before, rest string, words []string) int {
	if before != "" && !strings.ContainsAny(before[len(before)-1:], " \n(") {
		return 0
	}
	for _, word := range words {
		after, found := strings.CutPrefix(rest, word)
		if found && word != "" && (after == "" || strings.ContainsAny(after[:1], " \n),")) {
			return len(word)
		}
	}
	return 0
}

func withoutMarkup(c rune) rune {
	switch {
	case c == '`':
		return '\''
	case strings.ContainsRune("@#<>&*~|[]$", c):
		return fullWidth(c)
	default:
		return c
	}
}

// fullWidth returns the twin of an ASCII sign, which reads the same and means nothing.
func fullWidth(c rune) rune { return c - '!' + '！' }

func isWordRune(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func endsInWord(text string) bool { return strings.TrimRightFunc(text, isWordRune) != text }

func lastWord(text string) string {
	return strings.ToLower(text[len(strings.TrimRightFunc(text, unicode.IsLetter)):])
}

func firstWord(text string) string {
	return strings.ToLower(text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsLetter))])
}

var (
	restOfAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,3}\.\d{1,3}\.\d`) })
	restOfEmoji   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w+-]+:`) })
)

// dotLinks reports whether a dot makes a domain name or an IP address.
func dotLinks(before, after string) bool {
	if !endsInWord(strings.TrimRight(before, "-_")) {
		return false
	}
	ending := firstWord(after)
	if lastWord(before) == "www" || ending == "xn" || restOfAddress().MatchString(after) {
		return true
	}
	_, topLevel := publicsuffix.PublicSuffix("x." + ending)
	return topLevel || strings.ContainsFunc(ending, func(c rune) bool { return c > unicode.MaxASCII })
}

// bareSchemes make a link with no slash after the colon.
var bareSchemes = []string{"callto", "data", "facetime", "geo", "http", "https", "javascript", "magnet", "mailto", "sip", "skype", "sms", "tel", "xmpp"}

// colonLinks reports whether a colon makes a URL, or opens an :emoji:.
func colonLinks(before, after string) bool {
	if after == "" || after[0] == ' ' || after[0] == '\n' {
		return false
	}
	return after[0] == '/' || slices.Contains(bareSchemes, lastWord(before)) || restOfEmoji().MatchString(after)
}
