package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/reconcile"
)

type resolveFlags struct {
	as, evidence, note, result, reference string
	attempt                               int
	actor                                 func() string
}

func newEffectsResolveCommand(g *globals) *cobra.Command {
	var f resolveFlags
	var wait *waitFlags
	cmd := &cobra.Command{
		Use:   "resolve ID --as succeeded|not-applied|dead-letter --evidence REF --note TEXT",
		Short: "Say what became of an unknown effect",
		Example: `  towpath effects resolve charge-42 --as succeeded --result '{"id": "ch_1"}' \
    --reference ch_1 --evidence "ticket 7" --note "found in the provider's dashboard"`,
		Args:              oneID("the effect id"),
		ValidArgsFunction: g.completeIDs(effectKind.ids, "unknown"),
		RunE: func(cmd *cobra.Command, args []string) error {
			res, err := f.resolution(cmd)
			if err != nil {
				return err
			}
			res.EffectID = args[0]
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				info, err := resolve(ctx, e, res)
				if err != nil {
					return err
				}
				if !wait.given() || res.Outcome == reconcile.DeadLetter {
					return g.reportEffect(cmd, info, "is now")
				}
				return effectKind.await(ctx, e, wait, info.ID, applied, func(info *engine.EffectInfo) error { return g.reportEffect(cmd, info, "is now") })
			})
		},
	}
	f.add(cmd)
	wait = addWaitFlags(cmd)
	return cmd
}

func (f *resolveFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.as, "as", "", "succeeded, not-applied (try it again) or dead-letter (give it up)")
	cmd.Flags().StringVar(&f.evidence, "evidence", "", "where the proof is, such as a dashboard link or a ticket")
	cmd.Flags().StringVar(&f.note, "note", "", "what you found")
	cmd.Flags().IntVar(&f.attempt, "attempt", 0, "the attempt that you looked into; required after more than one")
	cmd.Flags().StringVar(&f.result, "result", "", "a success's result: JSON, @FILE, or - for standard input")
	cmd.Flags().StringVar(&f.reference, "reference", "", "the provider's own id for a call that succeeded")
	f.actor = addActorFlag(cmd)
	completeFlag(cmd, "as", "succeeded", "not-applied", "dead-letter")
}

func (f *resolveFlags) resolution(cmd *cobra.Command) (res reconcile.Resolution, err error) {
	given := cmd.Flags().Changed
	var missing []string
	for _, flag := range [][2]string{{"--as", f.as}, {"--evidence", f.evidence}, {"--note", f.note}, {"--actor", f.actor()}} {
		if strings.TrimSpace(flag[1]) == "" {
			missing = append(missing, flag[0])
		}
	}
	if len(missing) > 0 {
		return res, fmt.Errorf("a resolution needs %s", strings.Join(missing, ", "))
	}
	if given("attempt") && f.attempt < 1 {
		return res, fmt.Errorf("--attempt is %d, but attempts count from 1", f.attempt)
	}
	res = reconcile.Resolution{
		Attempt: f.attempt, Reference: f.reference,
		Actor: f.actor(), Source: "cli", Evidence: f.evidence, Note: f.note,
	}
	res.Outcome, err = cmdline.Choose("--as", f.as, reconcile.Succeeded, reconcile.NotApplied, reconcile.DeadLetter)
	switch {
	case err != nil:
	case res.Outcome != reconcile.Succeeded && (given("result") || given("reference")):
		err = errors.New("--result and --reference go only with --as succeeded")
	case given("result"):
		res.Result, err = readJSON("--result", f.result, cmd.InOrStdin())
	}
	return res, err
}

func resolve(ctx context.Context, e *engine.Engine, res reconcile.Resolution) (*engine.EffectInfo, error) {
	// Whoever holds the database's credentials could write the rows anyway.
	var attempts int
	accept := func(_ context.Context, _ reconcile.Resolution, ef engine.EffectInfo) error {
		attempts = ef.Attempts
		return nil
	}
	info, err := reconcile.New(e, reconcile.Config{Authorize: accept, Verify: accept}).Resolve(ctx, res)
	switch invalid := errors.Is(err, fault.Invalid); {
	case err == nil:
		return info, nil
	case invalid && res.Attempt == 0 && attempts > 1:
		err = fmt.Errorf("%w: look into the last, and pass --attempt %d", err, attempts)
	case invalid && res.Outcome == reconcile.Succeeded:
		err = fmt.Errorf("%w: pass it as --result", err)
	}
	return nil, fmt.Errorf("resolve %q: %w", res.EffectID, err)
}
