package host

import (
	"context"
	"io"
	"strings"
	"time"
)

// Verb is what the owner asks of /tripwire.
type Verb string

// The verbs. With no words it is Digest, and with others Help.
const (
	Digest Verb = "digest"
	Peek   Verb = "peek"
	Path   Verb = "path"
	Help   Verb = "help"
)

const (
	commandUsage   = "tripwire: give no argument for what is new, `peek` for the newest rows, or `path` for where the log is"
	commandTimeout = 4 * time.Second
)

// VerbOf reads the words after /tripwire.
func VerbOf(words string) *Verb {
	switch verb := Verb(strings.ToLower(strings.TrimSpace(words))); verb {
	case "":
		return new(Digest)
	case Digest, Peek, Path:
		return &verb
	default:
		return new(Help)
	}
}

// PromptedVerb takes a prompt that is the command, with or without its slash, and
// nothing else. It returns nil for any other, which is meant for the model.
func PromptedVerb(prompt string) *Verb {
	name, words, _ := strings.Cut(strings.TrimSpace(prompt), " ")
	if verb := VerbOf(words); *verb != Help && strings.EqualFold(strings.TrimPrefix(name, "/"), "tripwire") {
		return verb
	}
	return nil
}

// command always answers, because a prompt that is not blocked goes to the model.
func (k Hook) command(ctx context.Context, verb Verb, stdout io.Writer) error {
	shown := false
	show := func(text string) error {
		shown = true
		return k.Host.Hooks.Reply(stdout, Reply{Answer, text})
	}
	if verb == Help {
		return show(commandUsage)
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	err := k.Command(ctx, verb, show)
	if err != nil && !shown {
		return show("tripwire: " + err.Error())
	}
	return err
}
