package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/agent-tripwire/tripwire/settings/store"
)

const hidden = "[hidden]"

// Secret is a URL or a header value. It is written in place, or as "env:NAME"
// or "file:PATH". Printing or encoding it never shows the value.
type Secret string

// Reveal returns the value. It is looked up on each use, because hooks and
// relays run without the variables that only the watcher is given.
func (s Secret) Reveal(home Home) (string, error) {
	if name, ok := strings.CutPrefix(string(s), "env:"); ok {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	if path, ok := strings.CutPrefix(string(s), "file:"); ok {
		text, err := store.ReadText(home.Resolve(path))
		value := strings.TrimSpace(string(text))
		if err == nil && value == "" {
			err = fmt.Errorf("%s is empty", home.Resolve(path))
		}
		return value, err
	}
	return strings.TrimSpace(string(s)), nil
}

// validate keeps a value that has a prefix by mistake from being shown as a name or a path.
func (s Secret) validate() error {
	name, isVariable := strings.CutPrefix(string(s), "env:")
	path, isFile := strings.CutPrefix(string(s), "file:")
	if isVariable && strings.ContainsAny(name, ":/ ") || isFile && strings.Contains(path, "://") {
		return errors.New(`"env:" takes the name of a variable and "file:" a path; a value itself needs neither`)
	}
	return nil
}

// String shows where the value is kept, or that it is hidden.
func (s Secret) String() string {
	if s == "" || strings.HasPrefix(string(s), "env:") || strings.HasPrefix(string(s), "file:") {
		return string(s)
	}
	return hidden
}

// MarshalText implements [encoding.TextMarshaler].
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Command is a program and its arguments, which often hold a token.
type Command []string

// MarshalJSON shows the program alone.
func (c Command) MarshalJSON() ([]byte, error) {
	if len(c) > 1 {
		c = Command{c[0], hidden}
	}
	return json.Marshal([]string(c))
}
