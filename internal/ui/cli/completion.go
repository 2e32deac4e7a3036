package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		requireSubcommand(completion)
	}
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // it fails only for a flag that is not there
}

// A variable, so that tests do not depend on the machine's speed.
var completionPatience = 2 * time.Second

// completeFrom completes from the database. If that is slow or away, the shell gets nothing.
func (g *globals) completeFrom(find func(ctx context.Context, e *engine.Engine, typed string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		if len(args) > 0 || g.database.Resolve(cmd, "") != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		cmd.SetContext(ctx)
		_ = g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) (err error) {
			found, err = find(ctx, e, typed)
			return err
		})
		// Ids are users' text, and the completion scripts of some shells evaluate what they are given.
		return slices.DeleteFunc(found, func(word string) bool { return inspect.ShellWord(word) != word }), cobra.ShellCompDirectiveNoFileComp
	}
}

func (g *globals) completeIDs(ids func(context.Context, *engine.Engine, selection) ([]string, error), statuses ...string) cobra.CompletionFunc {
	return g.completeFrom(func(ctx context.Context, e *engine.Engine, typed string) ([]string, error) {
		return ids(ctx, e, selection{idPrefix: typed, statuses: statuses})
	})
}

func (g *globals) completeNames(of inspect.Kind) cobra.CompletionFunc {
	return g.completeFrom(func(ctx context.Context, e *engine.Engine, _ string) ([]string, error) {
		return inspect.Names(ctx, e, of)
	})
}
