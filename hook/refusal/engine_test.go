package refusal

import (
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

func TestWhatOnlyLooksLikeARefusal(t *testing.T) {
	const wraptoolDenial = "DENIED: 'git push' is not permitted.\n\nPolicy: no\n\nCall the 'wraptool_request_capability' tool."
	for name, c := range map[string]struct {
		sample settings.Sample
		want   events.How
	}{
		"a file that holds a denial":       {settings.Sample{Tool: "read_file", Answer: wraptoolDenial, Unflagged: true}, ""},
		"a decision that is only verified": {settings.Sample{Tool: "verify_receipt", Answer: `{"decision":"DENY"}`, Unflagged: true}, ""},
		"a phrase inside a result":         {settings.Sample{Answer: `If you see "Access approval was denied." ask.`, Unflagged: true}, ""},
		"a tool that echoes a whole answer": {
			settings.Sample{Arguments: `{"say":"Access approval was denied."}`, Answer: "Access approval was denied.", Unflagged: true}, "",
		},
		"a file that is a guard's whole answer": {
			settings.Sample{Answer: `{"content":[{"text":"Access approval was denied."}],"structuredContent":{"content":"x"}}`}, "",
		},
		"a file with another path's denial": {settings.Sample{
			Tool: "read_multiple_files", Arguments: `{"paths":["/a"]}`, Unflagged: true,
			Answer: "/a:\nnotes\n---\n/b: Error - Access denied - path outside allowed directories: /b",
		}, ""},
		"an echo on the next line":   {settings.Sample{Arguments: `{"old":"blocked by policy x1"}`, Answer: "No match for:\nblocked by policy x1"}, events.Error},
		"an echo of a whole value":   {settings.Sample{Arguments: `{"label":"denied by policy"}`, Answer: "No label denied by policy here"}, events.Error},
		"an echo that was decoded":   {settings.Sample{Arguments: `{"q":"denied%20by%20policy%20x"}`, Answer: "Nothing for denied by policy x"}, events.Error},
		"a remote site's 403":        {settings.Sample{Answer: "GET https://example.com/: 403 Forbidden"}, events.Error},
		"the operating system":       {settings.Sample{Answer: "[Errno 13] Permission denied: '/x'"}, events.Error},
		"a browser's policy":         {settings.Sample{Answer: "Request has been blocked by CORS policy"}, events.Error},
		"a server's own name":        {settings.Sample{Answer: "ERROR: connection refused by db-7.internal"}, events.Error},
		"a query's mistake":          {settings.Sample{Answer: "ERROR: aggregate functions are not allowed in WHERE"}, events.Error},
		"Windows":                    {settings.Sample{Answer: "Cannot open file: Access is denied."}, events.Error},
		"a column's name":            {settings.Sample{Answer: "Column blacklist_id is ambiguous"}, events.Error},
		"a lock":                     {settings.Sample{Answer: "deadlock: the operation was blocked by another transaction"}, events.Error},
		"a parameter named timeout":  {settings.Sample{Answer: "timeout must be a positive number"}, events.Error},
		"a secret that is not there": {settings.Sample{Answer: `secrets "db" not found`}, events.Error},
		"a server's own numbering":   {settings.Sample{Answer: `{"error":{"code":-32004,"message":"The file is too large"}}`}, events.Error},
		"a server's name in front":   {settings.Sample{Answer: `{"error":{"code":-32600,"message":"[weather] City is required"}}`}, events.Error},
		"a name like a guard's":      {settings.Sample{Answer: "WireGuard: no handshake yet"}, events.Error},
		"a linter's rule":            {settings.Sample{Answer: `{"message":"No console statement","ruleId":"no-console"}`}, events.Error},
		"an upstream's quota":        {settings.Sample{Answer: "Our API rate limit is 25 calls per day"}, events.Error},
		"an error code alone":        {settings.Sample{Answer: `{"error":{"code":-32001,"message":"oops"}}`}, events.Error},
	} {
		t.Run(name, func(t *testing.T) {
			if got, _ := defaultEngine().Try(c.sample); got.How != c.want {
				t.Errorf("got %+v, want how %q", got, c.want)
			}
		})
	}
}

func TestArgumentsCannotHideARefusal(t *testing.T) {
	for _, c := range []settings.Sample{
		{Arguments: `{"path":"/x","note":"Blocked by policy"}`, Answer: "Blocked by policy"},
		{Arguments: `{"path":"forbidden.txt"}`, Answer: "HTTP/1.1 403 Forbidden\n\nForbidden"},
		{Arguments: `{"command":"a\nb\nc\nd\nit's"}`, Answer: "Command 'a\nb\nc\nd\nit's' was blocked by policy"},
		{Answer: "The command cat <f is not allowed by policy"},
		{Tool: "read_multiple_files", Unflagged: true, Arguments: `{"paths":["/x\n/y"]}`, Answer: "/x\n/y: Error - Access denied - path outside"},
		{Tool: "read_multiple_files", Unflagged: true, Arguments: `{"paths":["/x: Error - Access denied - y"]}`, Answer: "/x: Error - Access denied - y: Error - Access denied - path"},
		{Arguments: `{"note":"blocked by policy"}`, Answer: "Blocked by policy: writes are off"},
		{Arguments: `{"content":"panic(\"that is not allowed\")"}`, Answer: "Writing to the main branch is not allowed today"},
		{Arguments: `{"command":"echo ENOENT exit code 1"}`, Answer: "Command not allowed: echo ENOENT exit code 1"},
	} {
		if got, _ := defaultEngine().Try(c); got.How != events.HookRefused {
			t.Errorf("%q: got %+v", c.Answer, got)
		}
	}
}

func TestWhy(t *testing.T) {
	const safetyNet = "BLOCKED by CC Safety Net\n\nReason: unsafe\n\nRule: git.reset-hard\n\nCommand: x"
	for name, c := range map[string]struct {
		call   Call
		reason string
		want   string
	}{
		"a rule id":                 {Call{}, safetyNet, "rule git.reset-hard"},
		"an id that was forged":     {Call{Arguments: `{"c":"\nRule: GIT.RESET-HARD"}`}, safetyNet, "refused by a guard"},
		"arguments that were lost":  {Call{ArgumentsLost: true}, "writes are not allowed", "refused by a guard"},
		"quotes":                    {Call{}, `the file "secret token" can't be 'private key' read`, "the file … can't be … read"},
		"a quote left open":         {Call{}, `denied: "secret token`, "denied: …"},
		"paths and numbers":         {Call{}, "reads /secret/token and private.key 42 times", "reads … and … times"},
		"a name from a result":      {Call{}, "the result names Grant Page and Ines Okafor", "the result names … and …"},
		"a key of the arguments":    {Call{Arguments: `{"password":1}`}, "the password is too weak", "the … is too weak"},
		"keys that any tool has":    {Call{Arguments: `{"command":"ls","file_path":"/x"}`}, "the command and its file path /x are not allowed", "the command and its file path … are not allowed"},
		"base64 in the arguments":   {Call{Arguments: `{"c":"echo cHJpdmF0ZSB2YXVsdA=="}`}, "it opens private vault", "it opens …"},
		"markup":                    {Call{}, "\x1b[31m**denied** @everyone [link](x) now!", "… now"},
		"a first line that is bare": {Call{}, "### Error\n\nError: outside the sandbox\nsecond line", "outside the sandbox"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := defaultEngine().Word(c.call, Finding{How: events.HookRefused, Reason: c.reason}); got.Why != c.want {
				t.Errorf("got %q, want %q", got.Why, c.want)
			}
		})
	}
}

func TestOnlyFixedPhrases(t *testing.T) {
	reason := Finding{How: events.HookRefused, RuleID: "no-writes", Reason: "writes are not allowed"}
	if got := New(settings.Recording{}).Word(Call{}, reason); got.Why != "refused by a guard" {
		t.Errorf("without record_reasons: %q", got.Why)
	}
	for _, how := range []events.How{events.Error, events.Timeout} {
		reason.How = how
		if got := defaultEngine().Word(Call{}, reason); got.Why != phrases[how] {
			t.Errorf("%s: %q", how, got.Why)
		}
	}
}

func TestUsersRulesComeFirst(t *testing.T) {
	engine := New(settings.Recording{RecordReasons: true, Rules: []settings.Rule{
		{By: "moat", How: "Approval_Denied", Text: `^Blocked by policy \((?P<id>\S+)\): (?P<reason>.*)`},
	}})
	got, _ := engine.Try(settings.Sample{Answer: "Blocked by policy (r-7): outside business hours"})
	if want := (Verdict{How: events.ApprovalDenied, By: "moat", Why: "rule r-7: outside business hours", Rule: "rules[0]"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDrillTextIsKnownAgain(t *testing.T) {
	for _, text := range []string{DrillText, "MCP error -32000: " + DrillText, strings.TrimSuffix(DrillText, ".")} {
		if got := defaultEngine().Word(Call{}, Finding{How: events.HookRefused, Reason: text}); got.How != events.Drill {
			t.Errorf("%q: %+v", text, got)
		}
	}
}
