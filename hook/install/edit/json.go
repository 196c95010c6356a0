// Package edit changes JSONC, TOML and YAML texts, and leaves their comments and
// layout as they are. Its errors never quote the text, which may hold secrets.
package edit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agent-tripwire/tripwire/settings"
)

// Node is a value in a JSON file that may have comments. What is added to it
// follows the layout around it. The zero Node is a value that is not there.
type Node struct {
	value *hujson.Value
	layout
}

type layout struct {
	margin    string // The indentation of the line on which a value starts.
	step, eol string
	inline    bool // The value shares its line with its neighbours.
}

// ParseJSON returns the object that a file holds. A file with none has an empty one.
func ParseJSON(text string) (Node, error) {
	eol := lineEnding(text)
	root, err := settings.ParseJSONC([]byte(text))
	if err != nil {
		var stillWrong error
		if root, stillWrong = settings.ParseJSONC([]byte(endLine(text) + "{}" + eol)); stillWrong != nil {
			// hujson goes on to quote the text, which may be a secret.
			message := strings.TrimPrefix(err.Error(), "hujson: ")
			if place, _, ok := strings.Cut(message, "invalid literal"); ok {
				message = place + "invalid value"
			}
			return Node{}, errors.New("not valid JSON: " + message)
		}
	}
	root.AfterExtra = root.AfterExtra[:len(root.AfterExtra)-1] // The newline that ParseJSONC adds.
	n := Node{&root, layout{step: "  ", eol: eol}}
	if n.object() == nil {
		return Node{}, errors.New("it must hold one JSON object")
	}
	if items := n.Items(); len(items) > 0 {
		n.step = cmp.Or(items[0].margin, n.step)
	}
	return n, nil
}

// JSON returns the text after an edit, and the very same text if that changed nothing.
func JSON(text string, edit func(root Node) error) (string, error) {
	return change(ParseJSON, text, edit)
}

func change(parse func(string) (Node, error), text string, edit func(root Node) error) (string, error) {
	root, err := parse(text)
	if err != nil {
		return "", err
	}
	before := root.value.Pack()
	if err := edit(root); err != nil {
		return "", err
	}
	if after := root.value.Pack(); !bytes.Equal(before, after) {
		return string(after), nil
	}
	return text, nil
}

// Exists reports whether the value is there.
func (n Node) Exists() bool { return n.value != nil }

// IsArray reports whether the value is an array.
func (n Node) IsArray() bool { return n.array() != nil }

// Standard returns the value as JSON with no comments or trailing commas.
func (n Node) Standard() []byte {
	value := n.value.Clone()
	value.Standardize()
	return value.Pack()
}

func (n Node) object() *hujson.Object { return valueAs[*hujson.Object](n) }
func (n Node) array() *hujson.Array   { return valueAs[*hujson.Array](n) }

func valueAs[T hujson.ValueTrimmed](n Node) (value T) {
	if n.value != nil {
		value, _ = n.value.Value.(T)
	}
	return value
}

// Text returns a string's content, and nothing for any other value.
func (n Node) Text() string {
	content, _ := unquote(n.Literal())
	return content
}

// Literal returns a string, number, boolean or null as it is written, and nothing for any other value.
func (n Node) Literal() string { return string(valueAs[hujson.Literal](n)) }

// Items returns the values in an array or object.
func (n Node) Items() []Node {
	var items []Node
	slots, _ := n.slots()
	for _, s := range slots {
		item := Node{s.value, n.layout}
		margin, ownLine := marginIn(*s.lead)
		if item.inline = !ownLine; ownLine {
			item.margin = margin
		}
		items = append(items, item)
	}
	return items
}

// Keys returns the names of an object's items.
func (n Node) Keys() []string {
	var keys []string
	if object := n.object(); object != nil {
		for i := range object.Members {
			name := Node{value: &object.Members[i].Name}.Literal()
			if content, quoted := unquote(name); quoted {
				name = content
			}
			keys = append(keys, name)
		}
	}
	return keys
}

// Index finds a key. Of two alike it is the last, as in the hosts.
func (n Node) Index(key string) int {
	for i, name := range slices.Backward(n.Keys()) {
		if name == key {
			return i
		}
	}
	return -1
}

// Get returns the value at a key.
func (n Node) Get(key string) Node {
	if i := n.Index(key); i >= 0 {
		return n.Items()[i]
	}
	return Node{}
}

// At follows keys down from the value.
func (n Node) At(path ...string) Node {
	for _, key := range path {
		n = n.Get(key)
	}
	return n
}

// EnsurePath returns the object at a path of keys, and adds those that are missing.
func (n Node) EnsurePath(path ...string) (_ Node, err error) {
	for _, key := range path {
		if n, err = n.Ensure(key, "{}"); err != nil {
			break
		}
	}
	return n, err
}

// Ensure returns the array or object at a key, which it adds if need be. Empty is "[]" or "{}".
func (n Node) Ensure(key, empty string) (Node, error) {
	if child := n.Get(key); child.value == nil || child.Literal() == "null" {
		n.Set(key, json.RawMessage(empty))
	}
	child := n.Get(key)
	if child.value.Value.Kind() != hujson.Kind(empty[0]) {
		return Node{}, fmt.Errorf("%q must be written as %c…%c", key, empty[0], empty[1])
	}
	return child, nil
}

// Set replaces the value at a key, or adds it.
func (n Node) Set(key string, value json.RawMessage) {
	if old := n.Get(key); old.value != nil {
		old.Replace(value)
		return
	}
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}}
	member.Value.BeforeExtra = hujson.Extra(" ")
	n.object().Members = append(n.object().Members, member)
	n.spaceLast().Replace(value)
}

// Push adds a value to the end of an array.
func (n Node) Push(value json.RawMessage) { n.Insert(len(n.array().Elements), value) }

// Insert puts a value in an array.
func (n Node) Insert(i int, value json.RawMessage) {
	array := n.array()
	array.Elements = slices.Insert(array.Elements, i, hujson.Value{})
	if i == len(array.Elements)-1 {
		n.spaceLast().Replace(value)
		return
	}
	n.spaceInserted(i)
	n.Items()[i].Replace(value)
}

// Take replaces the value with another in the same text, just as that is written.
func (n Node) Take(other Node) { n.value.Value = other.value.Value }

// Replace puts a new value in the place of this one.
func (n Node) Replace(value json.RawMessage) {
	text := string(value)
	if !n.inline {
		var indented bytes.Buffer
		_ = json.Indent(&indented, value, n.margin, n.step) // We encoded it.
		text = strings.ReplaceAll(indented.String(), "\n", n.eol)
	}
	parsed, _ := hujson.Parse([]byte(text))
	n.value.Value = parsed.Value
}

// Drop takes an item out of an array or object, and keeps the comments around it.
func (n Node) Drop(i int) {
	n.closeGap(i)
	if object := n.object(); object != nil {
		object.Members = slices.Delete(object.Members, i, i+1)
	} else {
		n.array().Elements = slices.Delete(n.array().Elements, i, i+1)
	}
}

// Prune drops the array or object at a key if nothing is left in it, not even a comment.
func (n Node) Prune(key string) {
	slots, end := n.Get(key).slots()
	if end == nil || len(slots) > 0 {
		return
	}
	member := n.object().Members[n.Index(key)]
	if comments, _ := cutSpace(slices.Concat(member.Name.AfterExtra, member.Value.BeforeExtra, *end)); len(comments) == 0 {
		n.Drop(n.Index(key))
	}
}

// PrunePath prunes each value on a path of keys, from the innermost.
func (n Node) PrunePath(path ...string) {
	for i, key := range slices.Backward(path) {
		n.At(path[:i]...).Prune(key)
	}
}

// Encode returns the JSON of plain data, which cannot fail.
func Encode[T any](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}
