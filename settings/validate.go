package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Levels names the levels of a row, lowest first.
var Levels = []string{"routine", "notice", "urgent"}

// validate finds the mistakes that the shape of the file does not show.
func (s *Settings) validate() error {
	switch {
	case s.Retention.MaxFileMB < 1:
		return errors.New("retention.max_file_mb: must be at least 1")
	case s.Retention.MaxFiles < 2:
		return errors.New("retention.max_files: must be at least 2, the live file and one before it")
	case s.Burst.Count < 1 || s.Burst.Count > 1000:
		return errors.New("burst.count: must be between 1 and 1000")
	}
	if err := s.HeartbeatURL.validate(); err != nil {
		return fmt.Errorf("heartbeat_url: %w", err)
	}
	if _, err := ParseSchedule(s.Schedule); err != nil {
		return fmt.Errorf("schedule: %w", err)
	}
	if _, err := ParseSchedule(s.Summary); err != nil {
		return fmt.Errorf("summary: %w", err)
	}
	if err := s.Ignore.validate(); err != nil {
		return fmt.Errorf("ignore%w", err)
	}
	if err := s.Aims.validate(); err != nil {
		return err
	}
	for i, rule := range s.Rules {
		if err := rule.Validate(); err != nil {
			return fmt.Errorf("rules[%d].%w", i, err)
		}
	}
	taken := map[string]bool{}
	for i, destination := range s.Notify {
		if err := destination.Validate(); err != nil {
			return fmt.Errorf("notify[%d]: %w", i, err)
		}
		name := strings.ReplaceAll(strings.ToLower(destination.Name), " ", "_") // As in its mark's name.
		if taken[name] {
			return fmt.Errorf("notify[%d]: the name %q is taken; each destination keeps its own mark under its name", i, destination.Name)
		}
		taken[name] = true
	}
	return nil
}

// Validate finds the mistakes that the shape of a destination does not show.
func (d Destination) Validate() error {
	kinds := 0
	for _, set := range []bool{d.URL != "", len(d.Command) > 0, d.OTLP != ""} {
		if set {
			kinds++
		}
	}
	switch {
	case strings.TrimSpace(d.Name) == "":
		return errors.New(`needs a "name", under which its mark is kept`)
	case kinds != 1:
		return errors.New(`needs exactly one of "url", "command" and "otlp"`)
	case len(d.Headers) > 0 && d.OTLP == "":
		return errors.New(`"headers" goes only with "otlp"`)
	case d.MinLevel != "" && d.OTLP != "":
		return errors.New(`"min_level" does not go with "otlp", which gets every row with its level as the severity`)
	case d.MinLevel != "" && !slices.Contains(Levels, strings.ToLower(d.MinLevel)):
		return fmt.Errorf("min_level: unknown level %q; %s", d.MinLevel, Suggest(d.MinLevel, Levels))
	}
	for _, value := range d.Headers {
		if err := value.validate(); err != nil {
			return err
		}
	}
	return cmp.Or(d.URL.validate(), d.OTLP.validate())
}
