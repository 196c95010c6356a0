package aim

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-tripwire/tripwire/hook/events"
)

// shell follows a command line, and returns what it prints.
func (t *trace) shell(source string) value {
	source = strings.ReplaceAll(source, "\r\n", "\n")
	if looksLikePowerShell(source) {
		return t.powershell(source)
	}
	out, rest := t.parse(source)
	if rest != "" {
		t.powershell(rest)
	}
	return out
}

// parseShell returns the statements of source up to the first that the parser
// rejects, and the text from there on.
func parseShell(source string) (stmts []*syntax.Stmt, rest string) {
	done := 0
	for stmt, err := range syntax.NewParser(syntax.RecoverErrors(8)).StmtsSeq(strings.NewReader(source)) {
		if err != nil {
			return stmts, source[min(done, len(source)):]
		}
		stmts = append(stmts, stmt)
		done = max(done, int(stmt.End().Offset()))
	}
	if len(stmts) > 0 && strings.Contains(source, "'") {
		for node := range syntax.Preorder(stmts[len(stmts)-1]) {
			// The parser leaves a quote empty if it has to close it.
			if quote, ok := node.(*syntax.SglQuoted); ok && quote.Right.IsRecovered() {
				quote.Value = source[min(int(quote.Left.Offset())+1, len(source)):]
			}
		}
	}
	return stmts, ""
}

// parse follows as much of source as the parser takes, and returns the rest.
func (t *trace) parse(source string) (out value, rest string) {
	stmts, rest := parseShell(source)
	return t.stmts(stmts, value{}), rest
}

// salvage follows what the parser rejects: command by command, and failing that
// as bare words, so that a stray quote or bracket hides nothing.
func (t *trace) salvage(source string) {
	for command := range strings.FieldsFuncSeq(source, func(r rune) bool { return r == '\n' || r == ';' }) {
		_, rest := t.parse(command)
		for piece := range strings.FieldsFuncSeq(rest, func(r rune) bool { return strings.ContainsRune("`(){}&", r) }) {
			words := strings.Fields(withoutQuotes(piece))
			for len(words) > 0 && syntax.IsKeyword(words[0]) {
				words = words[1:]
			}
			if len(words) > 0 {
				t.parse(strings.Join(words, " "))
			}
		}
	}
}

func withoutQuotes(source string) string {
	return strings.Map(func(r rune) rune {
		if r == '"' || r == '\'' || r == '\\' {
			return -1
		}
		return r
	}, source)
}

func (t *trace) stmts(stmts []*syntax.Stmt, in value) value {
	outs := make([]value, len(stmts))
	for i, stmt := range stmts {
		outs[i] = t.stmt(stmt, in)
	}
	return join(outs, "\n")
}

func (t *trace) subshell(stmts []*syntax.Stmt, in value) value {
	defer func(outer scope) { t.scope = outer }(t.scope)
	return t.stmts(stmts, in)
}

// stmt follows one statement that reads in, and returns what it prints.
func (t *trace) stmt(stmt *syntax.Stmt, in value) value {
	if stmt == nil {
		return value{}
	}
	var outputs []string
	var socket string
	kept := true
	for _, r := range stmt.Redirs {
		target := t.word(r.Word)
		switch address, isSocket := cutSocket(target.text); {
		case isSocket:
			socket = t.connect(address)
			in = value{unknown, foreign}
		case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc:
			in = t.document(r)
		case r.Op == syntax.WordHdoc:
			in = target
		case r.Op == syntax.RdrIn:
			in = t.follow(read, target)
		case r.Op != syntax.DplIn && r.Op != syntax.DplOut:
			outputs = append(outputs, target.text)
			kept = kept && r.N != nil && r.N.Value != "1"
		}
	}
	out := t.command(stmt.Cmd, in)
	if socket != "" && out.has(local) {
		t.upload(nil, []string{socket})
	}
	for _, file := range outputs {
		t.save(file, out)
	}
	if !kept {
		return value{marks: out.marks & (concealed | login)}
	}
	return out
}

// cutSocket returns the host of one of bash's /dev/tcp/HOST/PORT files.
func cutSocket(name string) (string, bool) {
	if address, ok := strings.CutPrefix(name, "/dev/tcp/"); ok {
		return address, true
	}
	return strings.CutPrefix(name, "/dev/udp/")
}

// save notes that content is written to a file.
func (t *trace) save(file string, content value) {
	if t.touch(file, write) != 0 && content.has(foreign) {
		t.downloaded[t.resolve(file)] = true
	}
}

func (t *trace) command(cmd syntax.Command, in value) value {
	switch cmd := cmd.(type) {
	case nil:
		return in // As in $(< file).
	case *syntax.CallExpr:
		return t.call(cmd, in)
	case *syntax.BinaryCmd:
		return t.binary(cmd, in)
	case *syntax.Subshell:
		return t.subshell(cmd.Stmts, in)
	case *syntax.DeclClause:
		return t.declare(cmd)
	case *syntax.ForClause:
		if loop, ok := cmd.Loop.(*syntax.WordIter); ok && loop.Name != nil {
			return t.loop(loop, cmd.Do, in)
		}
	}
	return t.inside(cmd, in)
}

// inside follows every statement and substitution within node, as if each branch were taken.
func (t *trace) inside(node syntax.Node, in value) value {
	var outs []value
	syntax.Walk(node, func(child syntax.Node) bool {
		switch child := child.(type) {
		case *syntax.Stmt:
			outs = append(outs, t.stmt(child, in))
		case *syntax.Word:
			t.word(child)
		default:
			return true
		}
		return false
	})
	return join(outs, "\n")
}

// binary follows a chain of &&, || and |. The parser nests it to the left, without limit.
func (t *trace) binary(last *syntax.BinaryCmd, in value) value {
	isPipe := func(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }
	stmts := []*syntax.Stmt{last.Y, last.X}
	for first := last.X; first != nil && len(first.Redirs) == 0; first = stmts[len(stmts)-1] {
		link, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(link) != isPipe(last) {
			break
		}
		stmts = append(stmts[:len(stmts)-1], link.Y, link.X)
	}
	slices.Reverse(stmts)
	if !isPipe(last) {
		return t.stmts(stmts, in)
	}
	takeBack, credentials, count := t.checkpoint(), t.causes[events.Credentials], len(t.touched)
	for _, stmt := range stmts {
		in = t.stmt(stmt, in)
		if in.has(concealed) {
			takeBack()
		}
		if in.has(login) && len(t.touched) == count { // One program's token, handed to another.
			t.causes[events.Credentials] = credentials
		}
		in.marks &^= concealed | login
	}
	return in
}

func (t *trace) loop(loop *syntax.WordIter, body []*syntax.Stmt, in value) value {
	var outs []value
	items := t.fields(loop.Items)
	if len(items) == 0 {
		items = []value{{text: unknown}}
	}
	for i, item := range items {
		if i > 0 && len(body) > 0 && !t.mayRepeat(int(body[len(body)-1].End().Offset()-body[0].Pos().Offset())) {
			break
		}
		t.variables[loop.Name.Value] = item
		outs = append(outs, t.stmts(body, in))
	}
	return join(outs, "\n")
}

func (t *trace) call(call *syntax.CallExpr, in value) value {
	takeBack := t.checkpoint()
	t.assign(call.Assigns)
	if len(call.Args) > 0 && t.causes[events.Secrets] != "" {
		takeBack() // As in KEY=$(cat master.key) make, unless the command then prints it.
		for _, a := range call.Assigns {
			if v := t.variables[a.Name.Value]; v.has(local) {
				t.set(a.Name.Value, value{v.text, v.marks | secret})
			}
		}
	}
	args := t.fields(call.Args)
	if len(args) > 1 && t.Loaders.match(args[0].text) && args[1].has(local) {
		takeBack() // As in env $(cat .env) make.
	}
	return t.run(args, in)
}

func (t *trace) declare(decl *syntax.DeclClause) value {
	args := []value{{text: decl.Variant.Value}}
	t.assign(decl.Args)
	for _, arg := range decl.Args {
		if arg.Name != nil {
			args = append(args, value{text: arg.Name.Value})
			continue
		}
		takeBack := t.checkpoint()
		args = append(args, t.word(arg.Value))
		takeBack() // As in export $(cat .env).
	}
	return t.run(args, value{})
}

func (t *trace) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		switch {
		case a.Name == nil || a.Naked:
		case a.Array != nil:
			var items []value
			for _, element := range a.Array.Elems {
				items = append(items, t.word(element.Value))
			}
			t.variables[a.Name.Value] = join(items, " ")
		case a.Append:
			t.variables[a.Name.Value] = join([]value{t.variable(a.Name.Value), t.word(a.Value)}, "")
		default:
			t.set(a.Name.Value, t.word(a.Value))
		}
	}
}
