package aim

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// maxBraces bounds the words that one {a,b} gives.
const maxBraces = 64

// fields expands words into a command's arguments.
func (t *trace) fields(words []*syntax.Word) []value {
	var fields []value
	for _, word := range words {
		for _, word := range t.braces(word) {
			v := t.word(word)
			if !splits(word) {
				fields = append(fields, v)
				continue
			}
			for _, field := range t.split(v.text) {
				fields = append(fields, value{field, v.marks})
			}
		}
	}
	return fields
}

// split returns the words of an expansion. All but the first few count as repeats.
func (t *trace) split(expansion string) (words []string) {
	const few, cost = 4, 32
	for word := range strings.FieldsSeq(expansion) {
		if len(words) >= few && !t.mayRepeat(cost) {
			break
		}
		words = append(words, word)
	}
	return words
}

func (t *trace) braces(word *syntax.Word) []*syntax.Word {
	split := *word // A loop comes back to the same word.
	size := int(word.End().Offset() - word.Pos().Offset())
	if size > maxPath || !syntax.SplitBraces(&split) {
		return []*syntax.Word{word}
	}
	var words []*syntax.Word
	for one, err := range expand.BracesSeq(nil, &split) {
		if err != nil || len(words) == maxBraces || len(words) > 0 && !t.mayRepeat(size) {
			break
		}
		words = append(words, one)
	}
	return words
}

// splits reports whether the shell would split the word's value at spaces.
func splits(word *syntax.Word) bool {
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return strings.Contains(part.Value, `\`)
		case *syntax.ParamExp, *syntax.CmdSubst:
			return false
		default:
			return true
		}
	})
}

func (t *trace) word(word *syntax.Word) value {
	if word == nil {
		return value{}
	}
	return t.parts(word.Parts, false)
}

// document expands a here-document, which is plain text if its delimiter is quoted.
func (t *trace) document(r *syntax.Redirect) value {
	if r.Hdoc == nil {
		return value{}
	}
	if !splits(r.Word) {
		return value{text: r.Hdoc.Lit()}
	}
	return t.parts(r.Hdoc.Parts, true)
}

func (t *trace) parts(parts []syntax.WordPart, quoted bool) value {
	if len(parts) == 1 {
		return t.part(parts[0], quoted)
	}
	values := make([]value, len(parts))
	for i, part := range parts {
		values[i] = t.part(part, quoted)
	}
	return join(values, "")
}

func (t *trace) part(part syntax.WordPart, quoted bool) value {
	switch part := part.(type) {
	case *syntax.Lit:
		return value{text: unescape(part.Value, quoted)}
	case *syntax.SglQuoted:
		if part.Dollar {
			decoded, _, _ := expand.Format(&expand.Config{}, part.Value, nil)
			return value{text: decoded}
		}
		return value{text: part.Value}
	case *syntax.DblQuoted:
		return t.parts(part.Parts, true)
	case *syntax.ParamExp:
		return t.parameter(part)
	case *syntax.CmdSubst:
		out := t.subshell(part.Stmts, value{})
		return value{cmp.Or(strings.TrimRight(out.text, "\n"), unknown), out.marks &^ concealed}
	case *syntax.ProcSubst:
		return value{unknown, t.subshell(part.Stmts, value{}).marks &^ concealed}
	default:
		t.inside(part, value{})
		return value{text: unknown}
	}
}

// unescape removes a shell's backslashes, but not those of a Windows path.
func unescape(literal string, quoted bool) string {
	if !strings.Contains(literal, `\`) || hasDrive(literal) || strings.Contains(literal, `%\`) || strings.HasPrefix(literal, `~\`) {
		return literal
	}
	var plain strings.Builder
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(literal[i])
	}
	return plain.String()
}

func (t *trace) parameter(p *syntax.ParamExp) value {
	if p.Param == nil || p.Length {
		return value{text: unknown}
	}
	v := t.variable(p.Param.Value)
	if p.Slice != nil {
		v.marks &^= secret // A few letters, to see which key is set.
	}
	if p.Exp == nil {
		return v
	}
	other := t.word(p.Exp.Word)
	switch p.Exp.Op {
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return other
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if strings.HasPrefix(v.text, unknown) && other.text != "" {
			return value{other.text, v.marks | other.marks}
		}
	}
	return v
}

func (t *trace) set(name string, v value) {
	t.variables[name] = v
	if t.GuardVariables.match(name) {
		t.note(events.Guards, "starts an agent with its checks off")
	}
}

// variable returns what the call set a variable to, or else what it usually holds.
func (t *trace) variable(name string) value {
	if v, ok := t.variables[name]; ok {
		if len(v.text) > shortText && !t.mayRepeat(len(v.text)) {
			v.text = unknown
		}
		return v
	}
	upper := strings.ToUpper(name)
	switch {
	case t.Variables[upper] != "":
		return value{text: t.Variables[upper]}
	case t.isSecretName(name):
		return value{unknown, secret}
	case matchWord("TMP*|TEMP_*|TEMPDIR|*_TMP*|*_TEMP|*_TEMP_*", upper):
		return value{text: "/tmp/" + unknown}
	default:
		return value{text: unknown}
	}
}

func (t *trace) isSecretName(name string) bool {
	return name == strings.ToUpper(name) && t.SecretNames.match(name) && !t.PublicNames.match(name)
}
