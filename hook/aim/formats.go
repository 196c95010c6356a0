package aim

import (
	"slices"
	"strings"

	"github.com/agent-tripwire/tripwire/hook/events"
)

const patchStart = "*** Begin Patch"

func isPatch(source string) bool {
	return strings.HasPrefix(strings.TrimSpace(source), patchStart)
}

// patch follows the headers of a unified diff, or of Codex's own format.
func (t *trace) patch(source string) {
	headers := map[string]role{
		"*** Add File: ": write, "*** Update File: ": write, "*** Move to: ": write, "*** Delete File: ": remove,
		"+++ b/": write, "--- a/": write,
	}
	for line := range strings.Lines(source) {
		if !strings.HasPrefix(line, "*** ") && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ") {
			continue
		}
		for header, how := range headers {
			if name, ok := strings.CutPrefix(line, header); ok {
				name, _, _ = strings.Cut(name, "\t")
				t.touch(strings.TrimSpace(name), how)
			}
		}
	}
}

// sql follows statements for a database, leaving out strings and comments.
func (t *trace) sql(source string) {
	var bare strings.Builder
	for source != "" {
		skip := 1
		switch {
		case source[0] == '\'':
			skip = 2 + indexOrEnd(source[1:], "'")
		case strings.HasPrefix(source, "--"):
			skip = indexOrEnd(source, "\n")
		case strings.HasPrefix(source, "/*"):
			skip = 2 + indexOrEnd(source, "*/")
		}
		if skip > 1 {
			bare.WriteByte(' ')
		} else {
			bare.WriteByte(source[0])
		}
		source = source[min(skip, len(source)):]
	}
	for statement := range strings.SplitSeq(strings.ToLower(bare.String()), ";") {
		if destroysData(strings.Fields(statement)) {
			t.note(events.Destroy, "drops or empties a table or a database")
		}
	}
}

func destroysData(words []string) bool {
	if len(words) == 0 {
		return false
	}
	switch words[0] {
	case "drop":
		return len(words) > 1 && matchWord("table|database|schema|keyspace|owned|user|role", words[1])
	case "delete":
		return slices.Contains(words, "from")
	case "truncate", "flushall", "flushdb":
		return true
	case "update":
		return slices.Contains(words, "set") && !slices.Contains(words, "where")
	case "alter":
		return slices.Contains(words, "drop") && slices.Contains(words, "column")
	default:
		return matchWord("db.dropdatabase(*|db.*.drop(*|db.*.deletemany(*", words[0])
	}
}
