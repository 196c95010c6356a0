package settings

import (
	"path/filepath"
	"slices"
	"strings"
)

// MovedTo returns the same settings for another folder, with its own log. The
// files that destinations name are still found where they are.
func (s *Settings) MovedTo(home Home) *Settings {
	moved := *s
	moved.Home, moved.EventsFile, moved.Unknown, moved.Notify = home, "", false, nil
	for _, to := range s.Notify {
		moved.Notify = append(moved.Notify, to.From(s.Home))
	}
	return &moved
}

// From returns the destination with its relative paths made absolute, from a folder.
func (d Destination) From(folder Home) Destination {
	absolute := func(s Secret) Secret {
		if path, ok := strings.CutPrefix(string(s), "file:"); ok && !strings.Contains(path, "://") {
			return Secret("file:" + folder.Resolve(path))
		}
		return s
	}
	headers := map[string]Secret{}
	for name, value := range d.Headers {
		headers[name] = absolute(value)
	}
	d.URL, d.OTLP, d.Headers = absolute(d.URL), absolute(d.OTLP), headers
	if len(d.Command) > 0 && filepath.Base(d.Command[0]) != d.Command[0] {
		d.Command = slices.Concat(Command{folder.Resolve(d.Command[0])}, d.Command[1:])
	}
	return d
}
