package hook

import (
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
)

func rowFor(t *testing.T, r *Recorder, call Call, how events.How) events.Row {
	t.Helper()
	call.Finding.How = how
	judged, ok := r.Judge(&call)
	if !ok {
		t.Fatalf("no row for %+v", call)
	}
	return judged.Row
}

func TestArgumentsInAToolsNameAreCutOff(t *testing.T) {
	r := newTestRecorder(t)
	for name, want := range map[string]string{
		`Bash(command="PGPASSWORD=swordfish psql")`:           "Bash",
		`Bash{"command":"swordfish"}`:                         "Bash",
		`Bash<arg_key>command</arg_key><arg_value>swordfish`:  "Bash",
		`mcp__db__query" sql="swordfish`:                      "mcp__db__query",
		"Bash echo swordfish":                                 "Bash",
		"  Bash\nswordfish":                                   "Bash",
		"Bash\tswordfish":                                     "Bash",
		"Bash（swordfish）":                                     "Bash",
		"Bash:swordfish":                                      "Bash",
		"login:password=swordfish":                            "login",
		"login password=swordfish":                            "login",
		"db.query?q=swordfish":                                "db.query",
		"Read/srv/swordfish":                                  "Read",
		"read_file/swordfish.txt":                             "read_file",
		"open/home/swordfish/notes":                           "open",
		"open./swordfish":                                     "open",
		"open~/swordfish":                                     "open",
		`openC:\Users\swordfish`:                              "open",
		"browsehttps://swordfish.example/a":                   "browse",
		"browse:https://swordfish.example":                    "browse",
		"mail swordfish@example.org":                          "mail",
		`{"name":"Bash","arguments":{"command":"swordfish"}}`: "unknown",
		"send:" + strings.Repeat("swordfish", 30):             "send",
		strings.Repeat("swordfish", 30):                       "unknown",
	} {
		for _, how := range []events.How{events.NotOffered, events.HookRefused} {
			if got := rowFor(t, r, refused(name, "s", ""), how).Tool; got != want {
				t.Errorf("%s, %q: got %q, want %q", how, name, got, want)
			}
		}
	}
	for _, name := range []string{"search swordfish recipes", "search/src/swordfish.go", "read:swordfish"} {
		if got := rowFor(t, r, refused(name, "s", ""), events.NotOffered).Tool; strings.Contains(got, "swordfish") {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestRealNamesStayWhole(t *testing.T) {
	r := newTestRecorder(t)
	for _, name := range []string{
		"Bash", "mcp__plugin_docs_context7__resolve-library-id", "mcp_files_read_file", "github/create_issue", "admin.tools.list",
		"default_api:read_file", "functions.shell", "multi_tool_use.parallel", "user/profile/update", "@acme/files/read",
		"Read File", "Get Weather", "查询天气", "mcp__" + strings.Repeat("a", 100),
	} {
		for _, how := range []events.How{events.NotOffered, events.HookRefused} {
			if got := rowFor(t, r, refused(name, "s", ""), how).Tool; got != events.Name(name) {
				t.Errorf("%s: %q became %q", how, name, got)
			}
		}
	}
	call := refused("shell/run", "run #7 (b)", "call_1|fc_2")
	call.Agent = "code reviewer"
	if row := rowFor(t, r, call, events.HookRefused); row.Tool != call.Tool || row.Session != events.Name(call.Session) ||
		row.Call != events.Name(call.ID) || row.Agent != "code_reviewer" {
		t.Errorf("%+v", row)
	}
}

func TestNoTraceOfArgumentsInAnyName(t *testing.T) {
	r := newTestRecorder(t)
	rowWith := func(secret string) events.Row {
		garbled := `Bash(command="` + secret + `")`
		call := refused(garbled, garbled, "functions."+garbled+":3")
		call.Agent, call.Source, call.Finding.By, call.Finding.RuleID, call.Time = garbled, garbled, garbled, secret, noon
		row := rowFor(t, r, call, events.HookRefused)
		row.ID = row.ID[16:] // The rest is random.
		return row
	}
	if first, second := rowWith("swordfish"), rowWith("marlin"); first != second || first.Call != "functions.Bash:3" {
		t.Errorf("the rows depend on the arguments:\n%+v\n%+v", first, second)
	}
}
