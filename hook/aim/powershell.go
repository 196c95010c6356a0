package aim

import (
	"regexp"
	"strings"
	"sync"
)

var (
	cmdletFirst = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\s(&]*(?:\$\w+ = |\[[\w.]+\]::|(?i:iex|iwr|irm)\b|[A-Z][a-z]+-[A-Z][a-z])`)
	})
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\w+) *= *(?:(["'][^;\n]*)|([^;\n]+))`) })
)

func looksLikePowerShell(source string) bool {
	start := source[:min(len(source), 200)]
	return strings.Contains(start, "$env:") || cmdletFirst().MatchString(start)
}

// powershell follows PowerShell or cmd. Their commands, pipes and quotes are
// near enough to a POSIX shell's that its parser serves, after a few rewrites.
func (t *trace) powershell(source string) value {
	if strings.Contains(source, "]::") || strings.Contains(source, ").") {
		t.code(strings.ReplaceAll(source, `\`, "/")) // It calls .NET's methods.
	}
	out, rest := t.parse(asPOSIX(source))
	t.salvage(rest)
	return out
}

func asPOSIX(source string) string {
	source = strings.NewReplacer(`\`, "/", "$env:", "$", "$Env:", "$", "$ENV:", "$", "${env:", "${", "`\n", " ", "`", "", "& ", "; ", "&& ", "&& ").Replace(source)
	source = assignment().ReplaceAllStringFunc(source, func(statement string) string {
		parts := assignment().FindStringSubmatch(statement)
		if parts[2] != "" {
			return parts[1] + "=" + parts[2]
		}
		return parts[1] + "=(" + parts[3] + ")"
	})
	var posix strings.Builder
	var quote, before byte
	for _, c := range []byte(strings.TrimLeft(source, "; ")) {
		switch {
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == c:
			quote = 0
		case quote == 0 && c == '(' && before != '$':
			if isLetter(before) {
				posix.WriteByte(' ')
			}
			posix.WriteByte('$')
		case quote == 0 && (c == '{' && before != '$' || c == '}' && before == ' '):
			c = '\n'
		}
		posix.WriteByte(c)
		before = c
	}
	return posix.String()
}
