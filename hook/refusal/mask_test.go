package refusal

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// The seed is fixed. Pass -rapid.seed=0 for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

// A secret made of our own vocabulary is the hardest kind to keep out.
func secretWords() *rapid.Generator[[]string] {
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(vocabulary())), func(word string) bool {
		return len(word) < 4 || alwaysStays(word) || isUsualParameter(word)
	})
	word := rapid.OneOf(rapid.SampledFrom(known), rapid.StringMatching(`[a-zA-Zßéñ]{4}[a-z0-9]{2,12}`))
	return rapid.SliceOfN(word, 1, 4)
}

var sendings = map[string]func(secret string) string{
	"a value":                  func(s string) string { return asJSON(map[string]string{"x": s}) },
	"a key":                    func(s string) string { return asJSON(map[string]int{s: 1}) },
	"a key beside a usual one": func(s string) string { return asJSON(map[string]int{"path": 1, "file_" + s: 1}) },
	"nested":                   func(s string) string { return asJSON([]map[string][]string{{"x": {"100%", s}}}) },
	"escaped": func(s string) string {
		return `{"x":"` + strings.Trim(strings.ReplaceAll(strconv.QuoteToASCII(s), "e", `\u0065`), `"`) + `"}`
	},
	"percent-encoded": func(s string) string {
		var encoded strings.Builder
		for _, b := range []byte(s) {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
		return asJSON(map[string]string{"x": encoded.String()})
	},
}

var echoes = map[string]func(secret string) string{
	"whole":       func(s string) string { return s },
	"lower-cased": strings.ToLower,
	"upper-cased": strings.ToUpper,
	"quoted":      strconv.Quote,
	"encoded":     url.PathEscape,
	"resolved":    func(s string) string { return path.Join("/srv/app", s) },
}

// Each puts the echo where a rule takes an id or a reason from.
var reasons = []string{
	"Blocked by policy: %s may not leave",
	"%s is not allowed",
	`{"status":"denied","reason":"%s"}`,
	"BLOCKED by CC Safety Net\n\nReason: x\n\nRule: %s",
	"ERROR: refused by %[1]s: %[1]s",
	"policy denied tool x on server y: %s",
	"tool_pre_invoke blocked by plugin %[1]s: %[1]s - x",
	"DENIED: 'run %[1]s' is not permitted.\n\nPolicy: %[1]s\n\n'wraptool_request_capability'",
	"Approval was denied: %s",
	"timed out after %s",
}

func asJSON[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func oneOf[V any](t *rapid.T, label string, from map[string]V) V {
	return from[rapid.SampledFrom(slices.Sorted(maps.Keys(from))).Draw(t, label)]
}

func TestNoArgumentReachesARow(t *testing.T) {
	engine, fixed := defaultEngine(), New(settings.Recording{})
	rapid.Check(t, func(t *rapid.T) {
		words := secretWords().Draw(t, "words")
		secret := strings.Join(words, rapid.SampledFrom([]string{" ", "-", "_", "/", `" `, "\n"}).Draw(t, "joiner"))
		call := Call{Tool: "run", Arguments: oneOf(t, "sent", sendings)(secret)}
		for _, reason := range reasons {
			for form, echo := range echoes {
				answer := Answer{Failed: true, Text: fmt.Sprintf(reason, echo(secret))}
				got, _ := engine.Judge(call, answer)
				// What the row would say in any case is ours, and no echo.
				ours, _ := fixed.Judge(call, answer)
				theirs := strings.Replace(strings.TrimPrefix(got.Why, ours.Why), "rule ", "", 1)
				for _, word := range words {
					if strings.Contains(" "+plainTokens(theirs)+" ", " "+fold(word)+" ") {
						t.Fatalf("%s: %q leaks %q from %q", form, got.Why, word, answer.Text)
					}
				}
			}
		}
	})
}

// A usual parameter's name stays only while it is nothing but that.
func TestChosenKeysSpellNothing(t *testing.T) {
	usual := slices.DeleteFunc(slices.Sorted(maps.Keys(vocabulary())), func(word string) bool { return vocabulary()[word] != parameter })
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfNDistinct(rapid.SampledFrom(usual), 2, 5, rapid.ID).Draw(t, "words")
		keys := map[string]int{}
		for _, word := range words {
			keys[word] = 1
		}
		joined := strings.Join(words, rapid.SampledFrom([]string{" ", "-", "_", "/", ", "}).Draw(t, "joiner"))
		for _, c := range []struct{ name, arguments, echo string }{
			{"one key", asJSON(map[string]int{joined: 1}), joined},
			{"several keys", asJSON(keys), strings.Join(words, ", ")},
			{"a key that is a value too", asJSON(map[string]string{words[0]: strings.ToUpper(words[0])}), words[0]},
			{"a key inside a value", asJSON(map[string]string{"x": asJSON(map[string]int{words[0]: 1})}), words[0]},
			{"text that is no JSON", `say "` + words[0] + `":1`, words[0]},
		} {
			if got := mask("denied: "+c.echo+" is not to be", &arguments{raw: c.arguments}); got != "denied: … is not to be" {
				t.Fatalf("%s: %q from %s", c.name, got, c.arguments)
			}
		}
	})
}

func plainTokens(text string) string {
	return strings.Join(strings.FieldsFunc(fold(text), func(c rune) bool { return !isWordRune(c) }), " ")
}

func FuzzJudge(f *testing.F) {
	for _, reason := range reasons {
		f.Add(fmt.Sprintf(reason, "secret token"), `{"x":"secret%20token"}`, true)
	}
	engine := defaultEngine()
	f.Fuzz(func(t *testing.T, text, args string, failed bool) {
		got, refused := engine.Judge(Call{Tool: "safe_exec", Arguments: args}, ParseAnswer(text, failed))
		if refused && (!got.How.Valid() || got.Why == "" || utf8.RuneCountInString(got.Why) > events.MaxWhy ||
			strings.ContainsFunc(got.Why, func(c rune) bool { return !unicode.IsPrint(c) })) {
			t.Fatalf("%+v", got)
		}
		arguments := &arguments{raw: args}
		for word := range strings.FieldsFuncSeq(mask(text, arguments), func(c rune) bool { return strings.ContainsRune(" …-_.,:;", c) }) {
			if !alwaysStays(word) && (!inVocabulary(word) || arguments.reveal(word)) {
				t.Fatalf("kept %q", word)
			}
		}
	})
}
