package refusal

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// maxValues bounds the values that are each looked for in an answer.
const maxValues = 100

// arguments is a call's input in each form in which a guard might quote it.
// It is prepared on first use, since most calls never need it.
type arguments struct {
	raw      string
	lost     bool // They may hold any word.
	computed bool // They are lost only in that raw is the script that made them.

	ready  bool
	keys   []string
	values []string // Every string but the keys, as sent.
	chosen string   // Values, and keys that are no usual parameters, in one letter case, also decoded.
	usual  string   // The other keys, in that case.
	words  string   // The values, as [plainWords].
}

func argumentsOf(call Call) *arguments {
	return &arguments{
		raw: call.Arguments, lost: call.ArgumentsLost || call.ArgumentsComputed, computed: call.ArgumentsComputed && !call.ArgumentsLost,
	}
}

func (a *arguments) prepare() {
	if a.ready {
		return
	}
	a.keys, a.values = stringsOf(a.raw)
	a.ready, a.keys = true, slices.Compact(slices.Sorted(slices.Values(a.keys)))
	// The raw text has the numbers, and is all there is of input that is not JSON.
	raw, texts := a.raw, slices.Clone(a.values)
	const maxUsualKeys = 16 // Each costs a pass.
	var usual []string
	for _, key := range a.keys {
		if len(usual) < maxUsualKeys && strings.HasPrefix(a.raw, "{") && isUsualParameter(key) {
			raw, usual = strings.ReplaceAll(raw, `"`+key+`":`, ":"), append(usual, key)
		} else {
			texts = append(texts, key)
		}
	}
	all := raw + "\n" + strings.Join(texts, "\n")
	all += base64Decoded(all)
	if strings.Contains(all, "%") {
		once := percentDecoded(all)
		all += "\n" + once + "\n" + percentDecoded(once)
	}
	a.chosen, a.usual = fold(all), fold(strings.Join(usual, "\n"))
}

// contain reports whether text occurs in any key or value, in any letter case.
func (a *arguments) contain(text string) bool {
	return a.reveal(text) || strings.Contains(a.usual, fold(text))
}

// reveal is [arguments.contain] without the keys that any tool has, such as "path", which say nothing of a call.
func (a *arguments) reveal(text string) bool {
	a.prepare()
	return strings.Contains(a.chosen, fold(text))
}

// haveKey reports whether word is a whole key, in any letter case.
func (a *arguments) haveKey(word string) bool {
	a.prepare()
	return word != "" && slices.ContainsFunc(a.keys, func(key string) bool { return strings.EqualFold(key, word) })
}

// set reports whether the call itself asked for this status.
func (a *arguments) set(status string) bool {
	return status != "" && strings.EqualFold(gjson.Get(a.raw, "status").Str, status)
}

// areNamedIn reports whether text names what the call is about: the path or address
// that ends a value, or in quotes a command's program or one of its operators. The
// words in between could be what a search was for.
func (a *arguments) areNamedIn(text string) bool {
	a.prepare()
	return slices.ContainsFunc(a.values[:min(len(a.values), maxValues)], func(value string) bool {
		words := strings.Fields(value[:min(len(value), OpeningBytes)])
		if len(words) == 0 {
			return false
		}
		quoted := func(word string) bool { return len(words) > 1 && strings.Contains(text, "'"+word+"'") }
		last := words[len(words)-1]
		// At the very start, it is only the heading of what was read.
		return len(last) > 3 && strings.ContainsAny(last, `/\.`) && strings.Index(text, last) > len("[") || quoted(words[0]) ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.ContainsFunc(word, isWordRune) && quoted(word) })
	})
}

// handedBackAs reports whether an answer only repeats the call's one value, as an
// echo tool's does. With more values, one could be there to make a refusal look so.
func (a *arguments) handedBackAs(answer string) bool {
	if answer == "" || len(answer) > len(a.raw) {
		return false
	}
	a.prepare()
	return len(a.values) == 1 && strings.Contains(a.values[0], answer)
}

// include reports whether a line of one of the values is this, up to a colon or
// its end; or ends like this, if the middle was cut out of a long answer.
func (a *arguments) include(quoted string) bool {
	a.prepare()
	pieces := strings.Split(quoted, ellipsis+" ")
	end := pieces[len(pieces)-1]
	return a.lost || slices.ContainsFunc(a.values, func(value string) bool {
		return strings.Contains("\n"+value+":", "\n"+quoted+":") || len(pieces) > 1 && strings.Contains(value+":", end+":")
	})
}

// blanked returns text without the values whose newlines or quotes would upset its reading.
func (a *arguments) blanked(text string) string {
	a.prepare()
	for _, value := range a.values[:min(len(a.values), maxValues)] {
		if len(value) > 3 && len(value) < len(text) && strings.ContainsAny(value, "\n'\"`<{") {
			// What opens an answer is the guard's, even if an argument has it too.
			text = text[:1] + strings.ReplaceAll(text[1:], value, ellipsis)
		}
	}
	return text
}

// echoed reports whether text[start:end] only repeats an argument. That the
// words occur in one is not enough: a file being written may hold any words.
func (a *arguments) echoed(text string, start, end int) bool {
	if a.prepare(); a.words == "" {
		a.words = plainWords(strings.Join(a.values, " ") + " " + percentDecoded(a.raw))
	}
	marker := plainWords(text[start:end])
	if !strings.Contains(a.words, marker) {
		return false
	}
	// It is an echo if the argument also has the nearest word of any weight, on either side.
	const reach = 60
	before := strings.Fields(plainWords(text[max(0, start-reach):start]))
	for i, word := range slices.Backward(before) {
		if !alwaysStays(word) {
			if strings.Contains(a.words, " "+strings.Join(before[i:], " ")+marker) {
				return true
			}
			break
		}
	}
	after := strings.Fields(plainWords(text[end:min(len(text), end+reach)]))
	if i := slices.IndexFunc(after, func(word string) bool { return !alwaysStays(word) }); i >= 0 &&
		strings.Contains(a.words, marker+strings.Join(after[:i+1], " ")+" ") {
		return true
	}
	whole := plainWords(text)
	return slices.ContainsFunc(a.values, func(value string) bool {
		value = plainWords(value)
		return strings.Contains(value, marker) && strings.Contains(whole, value)
	})
}

// stringsOf returns the strings of a JSON text in one pass, however deep it is.
func stringsOf(raw string) (keys, values []string) {
	for {
		quote := strings.IndexByte(raw, '"')
		if quote < 0 {
			return keys, values
		}
		value := gjson.Parse(raw[quote:])
		raw = strings.TrimSpace(raw[quote+max(len(value.Raw), 1):])
		if strings.HasPrefix(raw, ":") {
			keys = append(keys, value.Str)
		} else {
			values = append(values, value.Str)
		}
	}
}

// fold goes by way of upper case, so that every pair that a guard could confuse is equal.
func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// plainWords reduces text to lower-case words, each between single spaces.
func plainWords(text string) string {
	words := strings.FieldsFunc(spellOut(text), func(c rune) bool { return !isWordRune(c) })
	return " " + strings.Join(words, " ") + " "
}

// spellOut writes POLICY_DENIED and PolicyDenied as "policy denied".
func spellOut(text string) string {
	var spelt strings.Builder
	spelt.Grow(len(text) + 8)
	previous := ' '
	for _, c := range text {
		if unicode.IsLower(previous) && unicode.IsUpper(c) {
			spelt.WriteByte(' ')
		}
		if previous = c; c == '_' {
			c = ' '
		}
		spelt.WriteRune(unicode.ToLower(c))
	}
	return spelt.String()
}

func isWordRune(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// percentDecoded leaves a stray % alone, where net/url would give up on the whole text.
func percentDecoded(text string) string {
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		var c [1]byte
		if text[i] == '%' && i+2 < len(text) {
			if _, err := hex.Decode(c[:], []byte(text[i+1:i+3])); err == nil {
				decoded, i = append(decoded, c[0]), i+2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	return string(decoded)
}

// base64Decoded returns the text hidden in base64 runs, which some guards print.
func base64Decoded(text string) string {
	var decoded []byte
	for run := range strings.FieldsFuncSeq(text, func(c rune) bool { return !isWordRune(c) && c != '+' && c != '/' }) {
		if payload, err := base64.RawStdEncoding.DecodeString(run); err == nil && len(payload) > 2 && utf8.Valid(payload) {
			decoded = append(append(decoded, '\n'), payload...)
		}
	}
	return string(decoded)
}
