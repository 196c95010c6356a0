package service

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"
	"testing"
)

var awkward = Job{Binary: "/opt/my tools/tripwire", Home: `/data/50% <a&b> $HOME`, Env: []string{`PATH=/bin:/a "b"`}}

func definition(t *testing.T, goos string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	s, err := For(goos, awkward)
	if err != nil {
		t.Fatal(err)
	}
	return s.Definition
}

func TestUnitQuotesPaths(t *testing.T) {
	unit := definition(t, "linux")
	for _, line := range []string{
		`ExecStart="/opt/my tools/tripwire" "--home" "/data/50%% <a&b> $$HOME" "watch"`,
		`Environment="PATH=/bin:/a \"b\""`,
		"WantedBy=default.target",
	} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("no line %s in\n%s", line, unit)
		}
	}
}

func TestXMLDefinitionsKeepPaths(t *testing.T) {
	var list struct {
		Arguments []string `xml:"dict>array>string"`
	}
	var task struct {
		Arguments string `xml:"Actions>Exec>Arguments"`
		Repeat    string `xml:"Triggers>TimeTrigger>Repetition>Interval"`
	}
	if err := xml.Unmarshal([]byte(definition(t, "darwin")), &list); err != nil || !slices.Equal(list.Arguments, awkward.command()) {
		t.Errorf("launchd runs %q: %v", list.Arguments, err)
	}
	decoder := xml.NewDecoder(strings.NewReader(definition(t, "windows")))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	want := `--headless "/opt/my tools/tripwire" --home "/data/50% <a&b> $HOME" watch --variables "` + awkward.variablesPath() + `"`
	if err := decoder.Decode(&task); err != nil || task.Arguments != want || task.Repeat != "PT1M" {
		t.Errorf("the task is %+v: %v", task, err)
	}
}
