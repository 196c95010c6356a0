package aim

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-tripwire/tripwire/hook/events"
)

const (
	// wholeLimit is the size up to which arguments are followed as they are.
	wholeLimit = 128 << 10
	// batchLimit is how much a condenser holds before it judges what it has.
	batchLimit = 48 << 10
	// exactBatches is how many are judged before the sieve turns coarse.
	exactBatches = 4
	// carryLimit bounds the start of a statement that the next batch repeats.
	carryLimit = 4 << 10
)

// A condenser keeps what matters of arguments of any size, in bounded memory.
// It skips file contents at the speed of a byte search, and thins out the rest
// with a sieve. If that is still too much, it judges one batch at a time and
// keeps the batch with the highest aim. It is not safe for concurrent use.
type condenser struct {
	classifier *Classifier
	call       Call // As far as it is known.
	scanner    fieldScanner
	sieve      *sieve
	sifted     int // The bytes that it was given.

	current    field // The one being read, with no text.
	role       role  // That of its key.
	hasContent bool
	text       []byte  // What the sieve kept of it.
	batch      []field // Those before it.
	size       int
	batches    int
	context    []field // The few that bear on all the others, such as the working folder.
	best       winner
	bestFile   winner // If the tool turns out to write its files.
}

type winner struct {
	aim    events.Aim
	fields []field
}

func (c *Classifier) condenserFor(call Call) *condenser {
	made := &condenser{classifier: c, call: call}
	made.scanner.sink = made
	made.sieve = newSieve(c.vocabulary, made.keep)
	return made
}

// Write takes the next bytes of the arguments. It never fails.
func (c *condenser) Write(p []byte) (int, error) {
	c.scanner.scan(p)
	return len(p), nil
}

// String ends the arguments, and returns what to give as [Call.Arguments] in their place.
func (c *condenser) String() string {
	c.endField()
	fields := c.batch
	if c.best.aim != "" {
		c.judgeBatch()
		fields = slices.Concat(c.best.fields, c.bestFile.fields)
	}
	var members []string
	for _, f := range slices.Concat(c.context, fields) {
		key, _ := json.Marshal(f.key)
		text, _ := json.Marshal(f.text)
		if f.listed {
			text = slices.Concat([]byte("["), text, []byte("]"))
		}
		members = append(members, string(key)+":"+string(text))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (c *condenser) roleOf(f field) role { return c.classifier.tables().roleOfKey(f.key) }

func (c *condenser) begin(key string, listed bool) bool {
	c.endField()
	if key != c.current.key {
		c.role = c.roleOf(field{key: key})
	}
	c.current = field{key: key, listed: listed}
	r := c.role
	if key == "" || r != "" && r != text {
		c.sieve.begin(key)
		return true
	}
	// That there is content tells a write from a read.
	if len(c.context) == 0 || r == text && !c.hasContent {
		c.hasContent = r == text
		c.context = append(c.context, c.current)
	}
	return false
}

func (c *condenser) write(text []byte) {
	c.sifted += len(text)
	c.sieve.write(text)
}

func (c *condenser) keep(unit []byte) {
	// A batch ends with a line if it can, so that no command or comment is cut in two.
	over := c.size + len(c.text) - batchLimit
	if over > carryLimit || over > 0 && bytes.HasSuffix(c.text, []byte("\n")) {
		c.nextBatch()
	}
	c.text = append(c.text, unit...)
}

func (c *condenser) endField() {
	c.sieve.end()
	if len(c.text) == 0 {
		return
	}
	f := c.current
	f.text, c.text = string(c.text), c.text[:0]
	if (c.role == dir || c.role == action) && len(c.context) < 8 && len(f.text) < maxPath {
		c.context = append(c.context, f)
		return
	}
	c.batch = append(c.batch, f)
	c.size += len(f.key) + len(f.text) + len(`"":"",`)
}

// nextBatch judges what is held, and starts again with what the rest depends on.
func (c *condenser) nextBatch() {
	last := c.current
	last.text = string(c.text)
	// The program and its flags, if the text is the last of a command's words.
	var before []field
	for _, f := range c.batch {
		if f.key == last.key && f.listed && len(f.text) < maxKey && len(before) < 4 {
			before = append(before, f)
		}
	}
	c.batch = append(c.batch, last)
	c.judgeBatch()
	c.batch, c.size, c.text = before, 0, append(c.text[:0], openPart(last.text)...)
	c.batches++
	c.sieve.coarse = c.batches > exactBatches
}

func (c *condenser) judgeBatch() {
	c.best = c.better(c.best, c.call.Tool, c.batch)
	if c.call.Tool == "" {
		files := slices.DeleteFunc(slices.Clone(c.batch), func(f field) bool { return c.roleOf(f) != file })
		c.bestFile = c.better(c.bestFile, "write", files)
	}
}

func (c *condenser) better(best winner, tool string, fields []field) winner {
	t := c.classifier.newTrace(c.call)
	t.tool(c.call.Server, tool, slices.Concat(c.context, fields))
	if aim := t.finding().Aim; aim.Above(best.aim) {
		return winner{aim, fields}
	}
	return best
}

// openPart returns the start of the patch, quote or here-document in which
// source ends, so that what follows is read as a part of it.
func openPart(source string) string {
	if isPatch(source) {
		return patchStart + "\n"
	}
	stmts, _ := parseShell(source)
	if len(stmts) == 0 {
		return ""
	}
	last := stmts[len(stmts)-1]
	start, end := int(last.Pos().Offset()), 0
	for node := range syntax.Preorder(last) {
		switch node := node.(type) {
		case *syntax.SglQuoted:
			if node.Right.IsRecovered() {
				end = int(node.Left.Offset()) + 1
			}
		case *syntax.DblQuoted:
			if node.Right.IsRecovered() {
				end = int(node.Left.Offset()) + 1
			}
		case *syntax.Redirect:
			if node.Hdoc != nil && isOpenDocument(node, source) {
				end = int(node.Hdoc.Pos().Offset())
			}
		}
	}
	if end <= start || end > len(source) || end-start > carryLimit {
		return ""
	}
	return source[start:end]
}

func isOpenDocument(r *syntax.Redirect, source string) bool {
	opener := source[min(int(r.OpPos.Offset()), len(source)):]
	delimiter := delimiterOf(opener)
	for line := range strings.Lines(opener) {
		if strings.TrimSpace(line) == delimiter {
			return false
		}
	}
	return true
}

// delimiterOf returns the word that ends the first here-document that command opens.
func delimiterOf(command string) string {
	_, rest, _ := strings.Cut(command, "<<")
	rest = strings.TrimLeft(rest, "-'\"\\ \t")
	return rest[:indexAnyOrEnd(rest, "'\" \t\r\n;|&<>)")]
}
