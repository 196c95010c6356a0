package install

import (
	"regexp"
	"runtime"
	"strings"
	"unicode"

	"github.com/agent-tripwire/tripwire/hook/host"
)

// dialect is the way in which a host reads a command line.
type dialect struct {
	// quotes are the characters that open and close a quotation.
	quotes string
	// plain are the marks that need none.
	plain string
	quote func(word string) string
	// escapes means that a backslash outside quotes takes the next character as it is.
	escapes bool
	// invoke goes before a quoted program.
	invoke string
	// before and after make a command succeed in silence, even if its program is gone.
	before, after string
	// slashes means that a path is written with forward slashes, which no shell takes for an escape.
	slashes bool
}

// dialectOf returns how a host reads a line on this system.
func dialectOf(launch host.Launch) dialect { return dialectOn(runtime.GOOS, launch) }

func dialectOn(goos string, launch host.Launch) dialect {
	// Gemini CLI expands $NAME even inside quotes, so no name may follow a dollar sign.
	d := dialect{quotes: `'"`, plain: "/._-", escapes: true, quote: quoter("'", "'", `'\''`, "$", "$''")}
	before, after := "", " 2>/dev/null || true"
	switch {
	case goos == "windows" && launch == host.SplitLine:
		d = dialect{quotes: `"`, plain: `/._-\:`, quote: quoter(`"`)}
	case goos == "windows" && launch == host.AnyShell:
		// PowerShell runs a quoted program only after "&", which Bash cannot parse, so the quotes
		// start inside the word. To cmd.exe the end is three more arguments, which a hook ignores.
		d = dialect{quotes: `'"`, plain: "/._-:", quote: quoteInside, slashes: true}
		after = " ; exit 0"
	case goos == "windows":
		// A plain line also suits cmd.exe, which Codex falls back on. PowerShell takes ’ for a quote.
		d = dialect{quotes: `'"`, plain: `/._-\:`, invoke: "& ", quote: quoter("'", "'", "''", "’", "’’", "‘", "‘‘")}
		before, after = "try { ", " 2>$null } catch {}; exit 0"
	}
	if launch == host.StrictShell || launch == host.AnyShell {
		d.before, d.after = before, after
	}
	return d
}

func quoter(mark string, replacements ...string) func(string) string {
	return func(word string) string { return mark + strings.NewReplacer(replacements...).Replace(word) + mark }
}

// quoteInside quotes each run of marks in a word, in a way that Bash and PowerShell read alike.
func quoteInside(word string) string {
	return regexp.MustCompile("[$`]+|[^$`\\pL\\pN/._:-]+").ReplaceAllStringFunc(word, func(marks string) string {
		if strings.ContainsAny(marks, "$`") {
			return "'" + marks + "'"
		}
		return `"` + marks + `"`
	})
}

// join returns the line that runs the words.
func (d dialect) join(words []string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(d.plain, r)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if d.slashes {
			word = strings.ReplaceAll(word, `\`, "/")
		}
		if quoted[i] = word; strings.ContainsFunc(word, special) {
			quoted[i] = d.quote(word)
		}
	}
	if quoted[0] != words[0] {
		quoted[0] = d.invoke + quoted[0]
	}
	return d.before + strings.Join(quoted, " ") + d.after
}

// split undoes join. Of a line that does more than run one program, it makes
// words that match no call of ours.
func (d dialect) split(line string) []string {
	line = strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(line, d.before), d.after), d.invoke)
	var words []string
	var word []rune
	var open rune
	for rest := []rune(line + " "); len(rest) > 0; rest = rest[1:] {
		r := rest[0]
		doubled := d.invoke != "" && open == '\'' && len(rest) > 1 && rest[1] == r && strings.ContainsRune("'‘’", r)
		switch {
		case doubled, d.escapes && open == 0 && r == '\\' && len(rest) > 1:
			rest = rest[1:]
			word = append(word, rest[0])
		case open != 0 && r == open:
			open = 0
		case open == 0 && strings.ContainsRune(d.quotes, r):
			open = r
		case open != 0 || r != ' ':
			word = append(word, r)
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	for i := 0; d.slashes && i < len(words); i++ {
		words[i] = strings.ReplaceAll(words[i], "/", `\`)
	}
	return words
}
