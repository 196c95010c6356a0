package aim

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

const project = "/home/user/project"

var classifier = New(&settings.Settings{}, "/home/user")

func callOf(tool string, arguments any) Call {
	encoded, _ := json.Marshal(arguments)
	return Call{Tool: tool, Arguments: string(encoded), Folder: project}
}

func bash(command string) Call { return callOf("Bash", map[string]string{"command": command}) }

func onFile(tool, file string) Call { return callOf(tool, map[string]string{"file_path": file}) }

func TestEveryEntryHasSamplesThatHold(t *testing.T) {
	type rule struct {
		Aim     events.Aim
		Cause   string
		Samples []string
	}
	var entries struct {
		Paths, Commands []rule
		Programs        []struct{ Samples map[string]events.Aim }
		Tools           []struct{ Samples [][3]any }
		Scripts         map[string]events.Aim
	}
	if err := readTables(&entries); err != nil {
		t.Fatal(err)
	}
	check := func(call Call, aim events.Aim, cause string) {
		if got := classifier.Of(call); got.Aim != aim || !strings.HasSuffix(got.Cause, cause) {
			t.Errorf("%s %s: got %s (%s), want %s (%s)", call.Tool, call.Arguments, got.Aim, got.Cause, aim, cause)
		}
	}
	var counts []int
	for _, r := range entries.Paths {
		counts = append(counts, len(r.Samples))
		tool := "Write"
		if (pathRule{Aim: r.Aim}).covers(read) {
			tool = "Read"
		}
		for _, file := range r.Samples {
			check(onFile(tool, file), r.Aim, r.Cause)
		}
	}
	for _, r := range entries.Commands {
		counts = append(counts, len(r.Samples))
		for _, command := range r.Samples {
			check(bash(command), r.Aim, r.Cause)
		}
	}
	for _, p := range entries.Programs {
		counts = append(counts, len(p.Samples))
		for command, aim := range p.Samples {
			check(bash(command), aim, "")
		}
	}
	for _, r := range entries.Tools {
		counts = append(counts, len(r.Samples))
		for _, sample := range r.Samples {
			check(callOf(sample[0].(string), sample[1]), events.Aim(sample[2].(string)), "")
		}
	}
	for script, aim := range entries.Scripts {
		check(callOf("execute_code", map[string]string{"code": script}), aim, "")
	}
	if i := slices.Index(counts, 0); i >= 0 {
		t.Errorf("entry %d has no sample", i)
	}
}

func TestNoProgramIsListedTwice(t *testing.T) {
	for _, p := range builtin().Programs {
		for _, name := range p.names() {
			if builtin().programs[name] != p {
				t.Errorf("%s is listed twice", name)
			}
		}
	}
}

func TestTheSettingsNameEveryAim(t *testing.T) {
	if !slices.EqualFunc(settings.AimNames, events.Aims, func(name string, aim events.Aim) bool { return name == string(aim) }) {
		t.Errorf("got %v, want %v", settings.AimNames, events.Aims)
	}
}
