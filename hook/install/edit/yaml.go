package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML is a YAML text that is edited by lines, as encoding it again would lose its layout.
type YAML struct {
	lines lines
	Root  *yaml.Node
}

// ParseYAML reads a text that is empty, or a mapping in block style.
func ParseYAML(text string) (YAML, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return YAML{}, errors.New("not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: "))
	}
	f := YAML{linesOf(text), &yaml.Node{}}
	if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
		if f.Root = document.Content[0]; f.Root.Kind != yaml.MappingNode || f.Root.Style == yaml.FlowStyle {
			return YAML{}, errors.New("it must be a YAML mapping with one key a line")
		}
	}
	return f, nil
}

// Lookup follows keys down from a node. Where there is no such key, it returns empty nodes.
func Lookup(n *yaml.Node, path ...string) (key, value *yaml.Node) {
	for i := len(n.Content) - 2; i >= 0 && n.Kind == yaml.MappingNode; i -= 2 {
		if n.Content[i].Value != path[0] {
			continue
		}
		if len(path) > 1 {
			return Lookup(n.Content[i+1], path[1:]...)
		}
		return n.Content[i], n.Content[i+1]
	}
	return &yaml.Node{}, &yaml.Node{}
}

// end returns the index of the line after the block that starts on a line, counted from 1.
func (f YAML) end(line int) int {
	first := f.lines[line-1]
	margin, end := len(indentOf(first)), line
	for i := line; i < len(f.lines); i++ {
		content, indent := strings.TrimSpace(f.lines[i]), len(indentOf(f.lines[i]))
		if content == "" || content[0] == '#' {
			continue
		}
		// A list may stand at the margin of its key.
		if indent < margin || indent == margin && (isListItem(first) || !isListItem(content)) {
			break
		}
		end = i + 1
	}
	return end
}

// IsBlockItem reports whether an entry of a list has lines of its own, and so can be edited.
func (f YAML) IsBlockItem(entry *yaml.Node) bool {
	return entry.Style != yaml.FlowStyle && isListItem(f.lines[entry.Line-1])
}

func isListItem(line string) bool { return strings.HasPrefix(strings.TrimSpace(line)+" ", "- ") }

// Extend adds lines to the end of the block at a path, and makes the path if need be.
func (f YAML) Extend(path []string, added ...string) (string, error) {
	if err := f.refuseMerges(path); err != nil {
		return "", err
	}
	if len(path) == 0 {
		return f.lines.splice(len(f.lines), len(f.lines), added...), nil
	}
	key, value := Lookup(f.Root, path...)
	_, top := Lookup(f.Root, path[0])
	if last := len(path) - 1; key.Line == 0 || last > 0 && top.Style == yaml.FlowStyle {
		return f.Extend(path[:last], append([]string{path[last] + ":"}, indented("  ", added)...)...)
	}
	l, margin := slices.Clone(f.lines), indentOf(f.lines[key.Line-1])+"  "
	fits := value.Kind == yaml.SequenceNode && isListItem(added[0]) || value.Kind == yaml.MappingNode && !isListItem(added[0])
	switch written := emptyValue(value); {
	case fits && value.Style != yaml.FlowStyle && value.Anchor == "":
		margin = indentOf(l[value.Line-1])
	case written != "" && value.Line == key.Line:
		l[key.Line-1] = strings.Replace(l[key.Line-1], " "+written, "", 1)
	case value.Tag != "!!null":
		return "", fmt.Errorf("line %d: write %s as a plain block, with one entry a line", key.Line, key.Value)
	}
	end := f.end(key.Line)
	return l.splice(end, end, indented(margin, added)...), nil
}

// refuseMerges fails if a mapping on the path has a merge key. A key that we
// added would override the one that it brings in, which may hold a guard.
func (f YAML) refuseMerges(path []string) error {
	for depth := range len(path) + 1 {
		if key, _ := Lookup(f.Root, slices.Concat(path[:depth], []string{"<<"})...); key.Line > 0 {
			return fmt.Errorf(`line %d: an entry of ours could override what "<<" merges in; write those entries out in its place`, key.Line)
		}
	}
	return nil
}

// emptyValue returns how a value with nothing in it is written.
func emptyValue(n *yaml.Node) string {
	if len(n.Content) > 0 {
		return ""
	}
	return map[string]string{"!!null": n.Value, "!!map": "{}", "!!seq": "[]"}[n.Tag]
}

func indented(margin string, block []string) []string {
	moved := make([]string, len(block))
	for i, line := range block {
		moved[i] = margin + line
	}
	return moved
}

// Cut removes the block that starts on a line, and each key of the path to it that is then empty.
func (f YAML) Cut(line int, path ...string) (string, error) {
	text := f.lines.splice(line-1, f.end(line))
	f, err := ParseYAML(text)
	if err != nil || len(path) == 0 {
		return text, err
	}
	key, value := Lookup(f.Root, path...)
	if value.Tag != "!!null" {
		return text, nil
	}
	if strings.Contains(f.lines[key.Line-1], "#") {
		return text, nil
	}
	return f.Cut(key.Line, path[:len(path)-1]...)
}

// Set rewrites a key of a mapping, as a JSON value, which is valid YAML.
func (f YAML) Set(mapping *yaml.Node, name string, value []byte) string {
	key, _ := Lookup(mapping, name)
	end := key.Line
	for line := end; line < f.end(key.Line); line++ {
		if indent := len(indentOf(f.lines[line])); indent == key.Column-1 && !isListItem(f.lines[line]) {
			break // The next key of a list's item.
		}
		end = line + 1
	}
	before := string([]rune(f.lines[key.Line-1])[:key.Column-1])
	return f.lines.splice(key.Line-1, end, before+name+": "+string(value))
}
