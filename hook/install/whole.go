package install

import "strings"

// WholeFile is a part that is a file of our own. A later version replaces or removes
// it by the hash in its receipt. Once edited, it is the owner's.
type WholeFile string

// Add implements [Part].
func (w WholeFile) Add(text string, ours *Claims) (string, error) {
	if text != "" && !w.isOurs(text, ours) {
		return "", skipped{"it has other content"}
	}
	ours.Whole = hash(string(w))
	if withUnixLines(text) == string(w) {
		return text, nil
	}
	return string(w), nil
}

// Remove implements [Part].
func (w WholeFile) Remove(text string, ours *Claims) (string, error) {
	if w.isOurs(text, ours) {
		return "", nil
	}
	return text, nil
}

func (w WholeFile) isOurs(text string, ours *Claims) bool {
	text = withUnixLines(text)
	return text == string(w) || hash(text) == ours.Whole
}

func withUnixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// HookFile is a [WholeFile] that has the host run the hook, such as a plugin in JavaScript.
type HookFile struct {
	Call Call
	Text func(Call) string
}

// Add implements [Part].
func (h HookFile) Add(text string, ours *Claims) (string, error) {
	text, err := WholeFile(h.Text(h.Call)).Add(text, ours)
	if err == nil {
		ours.Program = h.Call.Program
	}
	return text, err
}

// Remove implements [Part].
func (h HookFile) Remove(text string, ours *Claims) (string, error) {
	return WholeFile(h.Text(h.Call)).Remove(text, ours)
}

// Find implements [Hooks]. A file that the owner has edited is taken to run what it did.
func (h HookFile) Find(text string, ours *Claims) ([]Hook, []string, error) {
	switch text = withUnixLines(text); {
	case text == h.Text(h.Call):
		return []Hook{{Program: h.Call.Program}}, nil, nil
	case text == "" || ours.Whole == "":
		return nil, nil, nil
	}
	old := hash(text) == ours.Whole && text != h.Text(Call{ours.Program, h.Call.Args})
	return []Hook{{Program: ours.Program, Old: old}}, nil, nil
}
