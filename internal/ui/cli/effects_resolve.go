package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/reconcile"
)

type resolveFlags struct {
	as, evidence, note, result, reference string
	attempt                               int
	actor                                 func() string
}

func newEffectsResolveCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resolve {ID --as OUTCOME | FILTERS --as OUTCOME | --file FILE} --evidence REF --note TEXT",
		Short: "Say what became of an unknown effect, or of many",
		Long: `Say what became of an unknown effect, or of many.

With filters in place of an id it acts on all that match, once you have confirmed that.
Unless --status says otherwise, it takes those that are unknown.

With --file it applies a provider's records, as CSV or JSON Lines. Each row has a key
(the idempotency key) or an id, an outcome, and perhaps a reference, a result and an attempt.`,
		Example: `  towpath effects resolve charge-42 --as succeeded --result '{"id": "ch_1"}' \
    --reference ch_1 --evidence "ticket 7" --note "found in the provider's dashboard"
  towpath effects resolve --effect mail.send --since 2h --as not-applied --evidence "ticket 7" --note "the relay was down" --dry-run
  towpath effects resolve --file charges.csv --evidence "ticket 7" --note "the provider's export" --dry-run`,
		ValidArgsFunction: g.completeIDs(effectKind.ids, "unknown"),
	}
	var f resolveFlags
	f.add(cmd)
	wait, filters, bulk := addWaitFlags(cmd), effectKind.addFilterFlags(g, cmd), addBulkFlags(cmd)
	file := cmd.Flags().String("file", "", "a provider's records, as CSV or JSON Lines")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, filtered, err := filters()
		fromFile := cmd.Flags().Changed("file")
		switch {
		case err != nil:
			return err
		case len(args) > 0 && (filtered || fromFile || bulk.dryRun):
			return errors.New("filters, --file and --dry-run do not go with an id")
		case len(args) > 0:
			if err := oneID("the effect id")(cmd, args); err != nil {
				return err
			}
			return g.resolveOne(cmd, &f, args[0], wait)
		case filtered && fromFile:
			return errors.New("filters do not go with --file")
		case !filtered && !fromFile:
			return errors.New("give the effect id, or filters such as --status and --effect, or --file")
		}
		if err := bulk.check(cmd, wait); err != nil {
			return err
		}
		if fromFile {
			return g.resolveFile(cmd, &f, *file, bulk)
		}
		return g.resolveFiltered(cmd, &f, s, bulk)
	}
	return cmd
}

func (g *globals) resolveOne(cmd *cobra.Command, f *resolveFlags, id string, wait *waitFlags) error {
	res, err := f.resolution(cmd)
	if err != nil {
		return err
	}
	res.EffectID = id
	return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
		info, err := resolve(ctx, e, res)
		if err != nil {
			return err
		}
		report := func(info *engine.EffectInfo) error { return g.reportEffect(cmd, info, "is now") }
		if !wait.given() || res.Outcome == reconcile.DeadLetter {
			return report(info)
		}
		return effectKind.await(ctx, e, wait, info.ID, applied, report)
	})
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

// checkRequired checks that the flags for the audit record are there, and any others that are given as a name and a value.
func (f *resolveFlags) checkRequired(others ...[2]string) error {
	var missing []string
	for _, flag := range append(others, [][2]string{{"--evidence", f.evidence}, {"--note", f.note}, {"--actor", f.actor()}}...) {
		if strings.TrimSpace(flag[1]) == "" {
			missing = append(missing, flag[0])
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("a resolution needs %s", strings.Join(missing, ", "))
	}
	return nil
}

func (f *resolveFlags) resolution(cmd *cobra.Command) (res reconcile.Resolution, err error) {
	given := cmd.Flags().Changed
	if err := f.checkRequired([2]string{"--as", f.as}); err != nil {
		return res, err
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
	if err := ops.CheckResult(ctx, e, res.EffectID, res.Result); err != nil {
		return nil, err
	}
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
