package install

import (
	"regexp"
	"runtime"
	"strings"
	"unicode"
)

// Shell is how a host starts a hook's command line.
type Shell int

// Outside Windows, the first two are both a POSIX shell.
const (
	AnyShell   Shell = iota // Git Bash, PowerShell or cmd.exe, by release and by what is installed.
	PowerShell              // Always PowerShell.
	NoShell                 // The host splits the line into words itself.
)

// Line returns a command line that runs the call, and succeeds even if its program is
// gone or cannot start. Hosts read exit 2, which is the Go runtime's, as "block the call".
func (c Call) Line(shell Shell) string { return dialectOn(runtime.GOOS, shell).join(c.Words()) }

// MadeByLine is [Call.MadeBy] for a command line, in whichever way a version has written one.
func (c Call) MadeByLine(line string) (Call, bool) {
	for _, shell := range []Shell{AnyShell, PowerShell, NoShell} {
		if found, ok := c.MadeBy(dialectOn(runtime.GOOS, shell).split(line)); ok {
			return found, true
		}
	}
	return Call{}, false
}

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

func dialectOn(goos string, shell Shell) dialect {
	// Some hosts expand $NAME even inside quotes, so no name may follow a dollar sign.
	posix := dialect{quotes: `'"`, plain: "/._-", escapes: true, quote: quoter("'", "'", `'\''`, "$", "$''")}
	switch {
	case goos != "windows" && shell == NoShell:
		posix.before = `/bin/sh -c '"$@" 2>/dev/null || true' sh `
		return posix
	case goos != "windows":
		posix.after = " 2>/dev/null || true"
		return posix
	case shell == NoShell:
		// Without "call", cmd.exe would strip the quotes of the path.
		return dialect{quotes: `"`, plain: `/._-\:`, quote: quoter(`"`), before: "cmd /d /c call ", after: " & exit 0"}
	case shell == PowerShell:
		// PowerShell takes ’ for a quote.
		return dialect{
			quotes: `'"`, plain: `/._-\:`, invoke: "& ", quote: quoter("'", "'", "''", "’", "’’", "‘", "‘‘"),
			before: "try { ", after: " 2>$null } catch {}; exit 0",
		}
	}
	// PowerShell runs a quoted program only after "&", which Bash cannot parse, so the quotes
	// start inside the word. Both stop at the first exit. cmd.exe knows neither ";" nor single
	// quotes: it gives the hook a few more arguments, which are ignored, and stops at the second.
	return dialect{quotes: `'"`, plain: "/._-:", quote: quoteInside, slashes: true, after: " ; exit 0 ; '& exit 0 &'"}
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
