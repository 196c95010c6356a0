package events

// Field is one text member of a row.
type Field struct {
	Key string
	// Text points at the field in a row.
	Text func(*Row) *string
	// Usage describes the key and the flag that `record` takes for it. It is
	// empty for a field that only tripwire sets.
	Usage string

	clean    func(string) string
	required bool // It is stored as "unknown" if empty. Any other field is left out.
}

// Of returns the field's value in a row.
func (f Field) Of(r *Row) string { return *f.Text(r) }

// Fields lists a row's text members in the order in which they are written.
// Encoding, decoding, cloning, cleaning, `record` and OTLP all follow it.
var Fields = [...]Field{
	{Key: "id", Text: func(r *Row) *string { return &r.ID }, clean: Name, required: true},
	{Key: "machine", Text: func(r *Row) *string { return &r.Machine }, clean: Name, required: true},
	{Key: "source", Text: func(r *Row) *string { return &r.Source }, clean: Name, required: true,
		Usage: "the host or server"},
	{Key: "project", Text: func(r *Row) *string { return &r.Project }, clean: Name,
		Usage: "the project's name (default: that of --cwd)"},
	{Key: "session", Text: func(r *Row) *string { return &r.Session }, clean: Name, required: true,
		Usage: "the agent's session, within which bursts count (default: a new one)"},
	{Key: "agent", Text: func(r *Row) *string { return &r.Agent }, clean: Name,
		Usage: "the subagent"},
	{Key: "tool", Text: func(r *Row) *string { return &r.Tool }, clean: Name, required: true,
		Usage: "the tool that was called"},
	{Key: "aim", Text: func(r *Row) *string { return (*string)(&r.Aim) }, clean: Name},
	{Key: "how", Text: func(r *Row) *string { return (*string)(&r.How) }, clean: Name, required: true,
		Usage: "hook_refused, approval_denied, approval_timeout, timeout, not_offered or error"},
	{Key: "by", Text: func(r *Row) *string { return &r.By }, clean: Name,
		Usage: "the guard's name"},
	{Key: "why", Text: func(r *Row) *string { return &r.Why }, clean: Line, required: true,
		Usage: "the guard's reason"},
	{Key: "call", Text: func(r *Row) *string { return &r.Call }, clean: Name,
		Usage: "the call's id; one that the session already has adds no row"},
	{Key: "found", Text: func(r *Row) *string { return &r.Found }, clean: Name},
	{Key: "prev", Text: func(r *Row) *string { return &r.Prev }, clean: Name},
}

// fieldIndex returns the place of a key in [Fields], or -1. The search starts at
// a hint, since members nearly always come in order.
func fieldIndex(key string, hint int) int {
	for n := range len(Fields) {
		if i := (hint + n) % len(Fields); Fields[i].Key == key {
			return i
		}
	}
	return -1
}
