// Package settings loads, defaults and validates tripwire's config, and knows
// where its files are.
//
// Start with [FindHome]. Commands that read call [Home.Load] and stop on a
// mistake. Commands that sit on a call's path use [Live], which never fails.
package settings

import (
	"os"
	"path/filepath"
	"time"
)

// Settings is config.jsonc with the defaults filled in.
type Settings struct {
	Recording
	Schedule     string        `json:"schedule"`
	Summary      string        `json:"summary"`
	Burst        Burst         `json:"burst"`
	Notify       []Destination `json:"notify"`
	HeartbeatURL Secret        `json:"heartbeat_url"`

	// Home is the folder that the settings came from.
	Home Home `json:"-"`
	// Unknown is set when the file is broken and no good version was ever seen.
	// Nobody knows then where the log is, so rows wait in the spool.
	Unknown bool `json:"-"`
}

// Recording is the part of the settings that decides what is written. It holds
// no secret, so its last good version can be kept on disk.
type Recording struct {
	EventsFile    string    `json:"events_file"`
	DrillTool     string    `json:"drill_tool"`
	Ignore        Globs     `json:"ignore"`
	RecordErrors  bool      `json:"record_errors"`
	RecordReasons bool      `json:"record_reasons"`
	Machine       string    `json:"machine"`
	Retention     Retention `json:"retention"`
	Rules         []Rule    `json:"rules"`
	Aims          Aims      `json:"aims,omitempty"`
}

// Retention bounds the log: MaxFiles files of MaxFileMB each, the live one included.
type Retention struct {
	MaxFileMB int `json:"max_file_mb"`
	MaxFiles  int `json:"max_files"`
}

// Burst says how many kinds of refusal in one session, how close together, are a burst.
type Burst struct {
	Count  int      `json:"count"`
	Within Duration `json:"within"`
}

// Destination is one place that hears of new rows. Exactly one of URL, Command
// and OTLP is set.
type Destination struct {
	Name    string            `json:"name"`
	URL     Secret            `json:"url,omitempty"`
	Command Command           `json:"command,omitempty"`
	OTLP    Secret            `json:"otlp,omitempty"`
	Headers map[string]Secret `json:"headers,omitempty"`
	// MinLevel is the lowest level that causes a message before the summary. Empty is "notice".
	MinLevel string `json:"min_level,omitempty"`
}

// Defaults returns the settings of a folder with no config file.
func (h Home) Defaults() *Settings {
	return &Settings{
		Home: h,
		Recording: Recording{
			Ignore:        Globs{},
			RecordReasons: true,
			Retention:     Retention{MaxFileMB: 10, MaxFiles: 50},
			Rules:         []Rule{},
		},
		Schedule: "*/5 * * * *",
		Summary:  "0 9 * * *",
		Burst:    Burst{Count: 3, Within: Duration(5 * time.Minute)},
		Notify:   []Destination{},
	}
}

// LogPath returns the absolute path of the live log file.
func (s *Settings) LogPath() string {
	if s.EventsFile == "" {
		return s.Home.Path("events.jsonl")
	}
	return s.Home.Resolve(s.EventsFile)
}

// WithLog returns the same settings for another log.
func (s *Settings) WithLog(path string) *Settings {
	other := *s
	other.EventsFile = path
	return &other
}

// StatePath returns a path in the folder beside the log that holds everything
// tied to that log: its head, the readers' marks, the places in transcripts. It
// is hidden, so that `rm events*` leaves the proof that there was a log.
func (s *Settings) StatePath(elem ...string) string {
	dir, log := filepath.Split(s.LogPath())
	return filepath.Join(dir, "."+log+".state", filepath.Join(elem...))
}

// MachineName returns the name that rows and notifications carry.
func (s *Settings) MachineName() string {
	if s.Machine != "" {
		return s.Machine
	}
	name, _ := os.Hostname() // An empty name is stored as "unknown".
	return name
}
