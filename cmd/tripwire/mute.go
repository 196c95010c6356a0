package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-tripwire/tripwire/digest"
	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/digest/triage"
	"github.com/agent-tripwire/tripwire/hook/events"
)

func (a *app) muteCommand() *cobra.Command {
	var typed triage.Kind
	var term string
	cmd := &cobra.Command{
		Use:   "mute [SEQ]",
		Short: "Make a kind of refusal routine, or list the mutes",
		Long: `Make the kind of the row at SEQ routine, or every kind that matches the flags. Those
rows are still stored, and counted in the summary. A sensitive aim is muted only if
--aim names it, and a call that went around a refusal never is. Every reader and
destination is told of each new mute. With no argument, list the mutes.`,
		Example: `  tripwire mute 118
  tripwire mute --project web --by post-tool-hook --for 7d
  tripwire mute --project api --aim secrets --tool Read`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rejectEmpty(cmd.LocalNonPersistentFlags()); err != nil {
				return err
			}
			length, isLength := listing.ParseLength(term)
			byFlags := typed != triage.Kind{}
			switch {
			case term != "" && !isLength:
				return usagef("--for %q is not a length of time; write it like 90m, 12h or 7d", term)
			case byFlags && len(args) > 0:
				return usagef("give a SEQ or flags that say what to mute, but not both")
			case term != "" && !byFlags && len(args) == 0:
				return usagef("say what to mute, with a SEQ or with flags")
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			if !byFlags && len(args) == 0 {
				return a.listMutes(inbox)
			}
			scope, err := muteScope(inbox, typed, args)
			if err != nil {
				return err
			}
			mute, err := inbox.Mute(cmd.Context(), scope, length)
			if err != nil {
				return err
			}
			return a.println(fmt.Sprintf("Mute %d: %s, %s.\nThose rows are now routine. Every reader will be told. To end it: %s unmute %[1]d",
				mute.ID, mute.Scope(), mute.Term(time.Now()), inbox.Program))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&typed.Project, "project", "", "in this project: a `name` or a glob, in any letter case")
	flags.StringVar(&typed.Source, "source", "", "of this host or server: a `name` or a glob")
	flags.StringVar(&typed.By, "by", "", "by this guard: a `name` or a glob")
	flags.StringVar(&typed.Tool, "tool", "", "of this tool: a `name` or a glob")
	flags.StringVar((*string)(&typed.Aim), "aim", "", "with this `aim`")
	flags.StringVar((*string)(&typed.How), "how", "", "refused in this `way`, such as timeout")
	flags.StringVar(&term, "for", "", "end it after this `length` of time, such as 7d (default: never)")
	completeWords(cmd, "how", events.Hows)
	completeWords(cmd, "aim", events.Aims)
	return cmd
}

func muteScope(inbox digest.Inbox, typed triage.Kind, args []string) (triage.Mute, error) {
	if len(args) == 0 {
		scope, err := listing.ParseMute(typed)
		if err != nil {
			return scope, usageError{err}
		}
		return scope, nil
	}
	seq, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return triage.Mute{}, usagef("%q is not a row's seq", args[0])
	}
	return inbox.MuteOfRow(seq)
}

func (a *app) listMutes(inbox digest.Inbox) error {
	mutes, err := inbox.Mutes()
	if err != nil {
		return err
	}
	var lines []string
	for _, mute := range mutes {
		if now := time.Now(); mute.InForce(now) {
			lines = append(lines, fmt.Sprintf("%d  %s, %s", mute.ID, mute.Scope(), mute.Term(now)))
		}
	}
	if len(lines) == 0 {
		return a.println("Nothing is muted.")
	}
	return a.println(strings.Join(lines, "\n"))
}

func (a *app) unmuteCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unmute ID",
		Short:   "End a mute",
		Example: "  tripwire unmute 2",
		Args:    oneArgument("the id of a mute, as `mute` lists it"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.Atoi(args[0])
			if err != nil {
				return usageError{errors.New("a mute's id is the number that `" + a.program() + " mute` lists first")}
			}
			inbox, err := a.inbox()
			if err != nil {
				return err
			}
			mute, err := inbox.Unmute(cmd.Context(), id)
			if err != nil {
				return err
			}
			return a.println(fmt.Sprintf("Ended mute %d: %s.", id, mute.Scope()))
		},
	}
}
