package listing

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

// ParseMute reads the flags of `mute` as those of `log` are read. Its errors name the flag that is wrong.
func ParseMute(typed triage.Kind) (triage.Mute, error) {
	var errs []error
	name := func(flag, text string) string {
		globs, err := ParseGlobs(flag, text)
		if err == nil && text != "" && globs[0] == "" {
			err = fmt.Errorf("%s is empty", flag)
		}
		errs = append(errs, err)
		return strings.Join(globs, "")
	}
	word := func(flag, text string, known []string) string {
		if text == "" {
			return ""
		}
		words, err := ParseWords(flag, known, text)
		errs = append(errs, err)
		return strings.Join(words, "")
	}
	mute := triage.Mute{Kind: triage.Kind{
		Project: name("--project", typed.Project), Source: name("--source", typed.Source),
		By: name("--by", typed.By), Tool: name("--tool", typed.Tool),
		How: events.How(word("--how", string(typed.How), Names(events.Hows))),
		Aim: events.Aim(word("--aim", string(typed.Aim), Names(events.Aims))),
	}}
	return mute, cmp.Or(append(errs, mute.Check())...)
}
