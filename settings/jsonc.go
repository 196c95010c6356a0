package settings

import (
	"errors"
	"slices"

	"github.com/tailscale/hujson"
)

// maxNesting bounds a file that a person edits.
const maxNesting = 1000

// ParseJSONC parses JSON with comments and trailing commas.
func ParseJSONC(text []byte) (hujson.Value, error) {
	// hujson recurses. Counting the brackets in strings too errs by a few levels.
	depth := 0
	for _, c := range text {
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxNesting {
			return hujson.Value{}, errors.New("nested deeper than the limit of 1000 levels")
		}
	}
	// hujson rejects a last // comment that has no newline.
	return hujson.Parse(append(slices.Clip(text), '\n'))
}
