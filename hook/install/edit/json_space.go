package edit

import (
	"bytes"
	"slices"

	"github.com/tailscale/hujson"
)

// slot is an item of an array or object, and the space and comments that lead up to it.
// hujson writes a comma after the last item if its AfterExtra is not nil.
type slot struct {
	lead  *hujson.Extra
	value *hujson.Value
}

// slots returns the items, and what stands before the closing bracket.
func (n Node) slots() (slots []slot, end *hujson.Extra) {
	if object := n.object(); object != nil {
		for i := range object.Members {
			slots = append(slots, slot{&object.Members[i].Name.BeforeExtra, &object.Members[i].Value})
		}
		return slots, &object.AfterExtra
	}
	if array := n.array(); array != nil {
		for i := range array.Elements {
			slots = append(slots, slot{&array.Elements[i].BeforeExtra, &array.Elements[i]})
		}
		return slots, &array.AfterExtra
	}
	return nil, nil
}

// marginIn returns the indentation after the last line break, if there is one.
func marginIn(extra hujson.Extra) (margin string, ok bool) {
	i := bytes.LastIndexByte(extra, '\n')
	last := extra[i+1:]
	return string(last[:len(last)-len(bytes.TrimLeft(last, " \t"))]), i >= 0
}

// cutSpace parts the comments from the space after them.
func cutSpace(extra hujson.Extra) (comments, space []byte) {
	comments = bytes.TrimRight(extra, " \t\r\n")
	return comments, extra[len(comments):]
}

// spaceLast lays out an item that was just added at the end, and returns it.
func (n Node) spaceLast() Node {
	slots, end := n.slots()
	last := len(slots) - 1
	comments, closing := cutSpace(*end)
	margin, ownLine := n.margin+n.step, !n.inline
	if last > 0 {
		margin, ownLine = marginIn(*slots[last-1].lead)
		if slots[last-1].value.AfterExtra != nil {
			slots[last].value.AfterExtra = hujson.Extra{}
		}
	} else if ownLine {
		closing = []byte(n.eol + n.margin)
	}
	var gap string
	if ownLine || len(comments) > 0 {
		gap = n.eol + margin
	} else if last > 0 {
		gap = " "
	}
	*slots[last].lead, *end = slices.Concat(comments, []byte(gap)), closing
	return n.Items()[last]
}

// spaceInserted lays out an item that was just put in front of another.
func (n Node) spaceInserted(i int) {
	slots, _ := n.slots()
	lead, next := slots[i].lead, slots[i+1].lead
	if margin, ownLine := marginIn(*next); ownLine {
		*lead = hujson.Extra(n.eol + margin)
	} else {
		comments, space := cutSpace(*next)
		*lead, *next = space, slices.Concat(comments, []byte(" "))
	}
}

// closeGap hands the comments of an item that is about to go to whatever follows it.
func (n Node) closeGap(i int) {
	slots, next := n.slots()
	gone := slots[i]
	if i+1 < len(slots) {
		next = slots[i+1].lead
	} else if i > 0 {
		previous := slots[i-1].value
		if gone.value.AfterExtra == nil {
			*gone.lead, previous.AfterExtra = slices.Concat(previous.AfterExtra, *gone.lead), nil
		} else if previous.AfterExtra == nil {
			previous.AfterExtra = hujson.Extra{}
		}
	}
	comments, space := cutSpace(slices.Concat(*gone.lead, gone.value.AfterExtra))
	nextComments, _ := cutSpace(*next)
	startsLine := bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n"))
	switch {
	case len(comments) > 0 && !startsLine:
		*next = slices.Concat(comments, space, *next) // The space may end a // comment.
	case len(comments) > 0 || len(nextComments) > 0:
		*next = slices.Concat(comments, *next)
	case len(slots) == 1:
		*next = nil
	case i+1 < len(slots) && !startsLine:
		*next = space
	}
}
