package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agent-tripwire/tripwire/digest/listing"
	"github.com/agent-tripwire/tripwire/hook/events"
	"github.com/agent-tripwire/tripwire/settings"
)

// addFilterFlags gives a command the filters of `log`, and returns the way to read them.
func addFilterFlags(cmd *cobra.Command) func() (listing.Filter, error) {
	var query listing.Query
	flags := pflag.NewFlagSet("filters", pflag.ContinueOnError)
	flags.StringVar(&query.Since, "since", "", "only rows from this `time` on")
	flags.StringVar(&query.Until, "until", "", "only rows up to this `time`")
	flags.StringVar(&query.Session, "session", "", "only the session with this `id`, or else those whose ids start with it")
	flags.StringSliceVar(&query.Levels, "level", nil, "only these `levels`: urgent, notice or routine")
	flags.StringSliceVar(&query.Projects, "project", nil, "only these projects: `names` or globs, in any letter case")
	flags.StringSliceVar(&query.Aims, "aim", nil, "only these `aims`, such as credentials")
	flags.StringSliceVar(&query.Tools, "tool", nil, "only these tools: `names` or globs")
	flags.StringSliceVar(&query.Bys, "by", nil, "only these guards: `names` or globs")
	flags.StringSliceVar(&query.Hows, "how", nil, "only these `ways` of being refused, such as hook_refused")
	flags.StringSliceVar(&query.Sources, "source", nil, "only these hosts or servers: `names` or globs")
	flags.StringSliceVar(&query.Rules, "rule", nil, "only these rules of a guard: `ids` or globs")
	flags.StringSliceVar(&query.Machines, "machine", nil, "only these machines: `names` or globs")
	flags.StringVar(&query.Like, "like", "", "only rows of the same kind as the row with this `seq` or id")
	cmd.Flags().AddFlagSet(flags)
	completeWords(cmd, "how", events.Hows)
	completeWords(cmd, "aim", events.Aims)
	completeWords(cmd, "level", settings.Levels)

	return func() (listing.Filter, error) {
		if err := rejectEmpty(flags); err != nil {
			return listing.Filter{}, err
		}
		filter, err := query.Filter(time.Now())
		if err != nil {
			return filter, usageError{err}
		}
		return filter, nil
	}
}

// rejectEmpty keeps an unset shell variable from turning a filter off.
func rejectEmpty(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Value.String() == flag.DefValue && flag.Value.Type() != "bool" {
			err = usagef("--%s is empty", flag.Name)
		}
	})
	return err
}

func completeWords[W ~string](cmd *cobra.Command, flag string, words []W) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(listing.Names(words), cobra.ShellCompDirectiveNoFileComp))
}
