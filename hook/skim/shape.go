// Package skim picks a few fields out of JSON as it streams past, in bounded
// memory and at the speed of a byte search. A message can be any size or depth,
// and padding one field cannot hide another.
//
// Declare a [Shape] once, then feed a [Scanner]. It validates nothing: what it
// keeps is for gjson, which also reads JSON that is cut short.
package skim

// Shape is the set of fields to keep. The zero Shape is empty. It must not
// change once a Scanner uses it.
type Shape struct {
	root   node
	fields int
}

// Field names one value of a [Shape].
type Field int

type node struct {
	key      string
	children []*node
	field    Field
	limit    int
	condense bool
	spilled  bool
}

// Whole declares a field that is kept as it is, up to limit bytes.
func (s *Shape) Whole(limit int, path ...string) Field {
	n := s.nodeAt(path)
	n.limit = limit
	return n.field
}

// Condensed declares a field whose long strings lose their middles, so that
// what follows them still fits in limit bytes.
func (s *Shape) Condensed(limit int, path ...string) Field {
	n := s.nodeAt(path)
	n.limit, n.condense = limit, true
	return n.field
}

// Spilled declares a field that is kept as it is up to limit bytes. A longer one
// goes whole to a writer from [Scanner.NewSpill].
func (s *Shape) Spilled(limit int, path ...string) Field {
	n := s.nodeAt(path)
	n.limit, n.spilled = limit, true
	return n.field
}

// Present declares a field of which only [Scanner.Has] is asked.
func (s *Shape) Present(path ...string) Field { return s.nodeAt(path).field }

func (s *Shape) nodeAt(path []string) *node {
	n := &s.root
	for _, key := range path {
		child := n.child(key)
		if child == nil {
			child = &node{key: key, field: Field(s.fields)}
			s.fields++
			n.children = append(n.children, child)
		}
		n = child
	}
	return n
}

func (n *node) child(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}
