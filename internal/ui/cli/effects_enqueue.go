package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newEffectsEnqueueCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "enqueue NAME --input JSON",
		Short:             "Store an effect for a worker to send",
		Example:           `  towpath effects enqueue card.charge --id charge-42 --input '{"total": 1999}'`,
		Args:              oneID("the effect's name"),
		ValidArgsFunction: g.completeNames(inspect.KindEffect),
	}
	readWork, wait := addWorkFlags(cmd), addWaitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		work, err := readWork(args[0])
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			id, created, err := ops.Enqueue(ctx, e, work)
			if err != nil {
				return err
			}
			verb := "was there already, and is"
			if created {
				verb = "was enqueued, and is"
			}
			return effectKind.awaitAccepted(ctx, e, wait, id, applied, func(info *engine.EffectInfo) error {
				return cmp.Or(g.reportEffect(cmd, info, verb), g.reportOutput(cmd, wait, info.Output))
			})
		})
	}
	return cmd
}
