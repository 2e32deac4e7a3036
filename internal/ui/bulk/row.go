package bulk

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/store/batches"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/ui/bulkresolve"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

// The last verdicts of a row. One that was asked about gets its outcome, or Undecided.
const (
	Done      = string(bulkresolve.Done)
	Skipped   = string(bulkresolve.Skipped)
	Refused   = string(bulkresolve.Refused)
	Undecided = "undecided"
)

// FromFile returns the rows for a provider's records, each matched with its effect.
func FromFile(ctx context.Context, e *engine.Engine, file *bulkresolve.File) ([]batches.Row, error) {
	results, err := (&bulkresolve.Batch{Engine: e, Rows: file.Rows}).Match(ctx)
	rows := make([]batches.Row, len(results))
	for i, matched := range results {
		row := file.Rows[i]
		rows[i] = batches.Row{
			Kind: string(inspect.KindEffect), ID: matched.ID, Outcome: string(row.Outcome), Result: string(row.Result), Why: matched.Why,
			Given: batches.Given{Line: row.Line, Key: row.Key, Attempt: row.Attempt, Reference: row.Reference},
		}
		if matched.Verdict != bulkresolve.Selected {
			rows[i].Verdict = string(matched.Verdict)
		}
	}
	return rows, err
}

// visit gives a row its next verdict. It fails only for trouble that the next row would meet too.
func (r *runner) visit(ctx context.Context, row *batches.Row) (err error) {
	next := *row
	switch {
	case r.Verb == Resolve && row.Kind == string(inspect.KindEffect):
		err = r.resolveEffect(ctx, &next)
	case r.Phase == batches.Checking:
		err = ops.Refusal(ctx, func(ctx context.Context) error { return r.act(ctx, &next) })
		if next.Verdict != Skipped {
			next.Verdict, next.Why = batches.Selected, ""
		}
	default:
		err = r.act(ctx, &next)
	}
	if _, refused := errors.AsType[*fault.Error](err); refused {
		next.Verdict, next.Why, err = Refused, err.Error(), nil
	}
	if err != nil {
		return fmt.Errorf("at %s %q: %w", row.Kind, row.ID, err)
	}
	*row = next
	return nil
}

func resultOf(row *batches.Row) []byte {
	if row.Result == "" {
		return nil
	}
	return []byte(row.Result)
}

func (r *runner) resolveEffect(ctx context.Context, row *batches.Row) error {
	b := bulkresolve.Batch{Engine: r.e, Actor: r.Actor, Source: "console", Evidence: r.Evidence, Note: r.Note, WrittenAt: r.WrittenAt}
	if row.Line == 0 {
		b.Statuses = []engine.EffectStatus{engine.EffectUnknown}
	}
	given := bulkresolve.Row{Line: row.Line, ID: row.ID, Outcome: reconcile.Outcome(row.Outcome), Attempt: row.Attempt, Reference: row.Reference, Result: resultOf(row)}
	visit, result := b.Resolve, bulkresolve.Result{ID: row.ID, Verdict: bulkresolve.Selected}
	if r.Phase == batches.Checking {
		visit = b.Check
	}
	err := visit(ctx, given, &result)
	row.Status, row.Verdict, row.Why = string(result.Status), string(result.Verdict), result.Why
	if row.Verdict == batches.Selected && result.Status != engine.EffectUnknown {
		row.Why = "it is not unknown, so if this contradicts what is known of it, it is only flagged"
	}
	return err
}

// act does what the batch is for to a row's subject, unless that has left the status in which it was selected.
func (r *runner) act(ctx context.Context, row *batches.Row) error {
	kind, by := inspect.Kind(row.Kind), ops.Operator{Actor: r.Actor, Reason: r.Note}
	status, retries, err := inspect.StatusOf(ctx, r.e, kind, row.ID)
	if err != nil {
		return err
	}
	if status != row.Status {
		row.Verdict, row.Why = Skipped, "it is now "+status
		return nil
	}
	if r.Phase == batches.Checking {
		row.Retries = retries
	}
	if r.Verb == Retry && retries != row.Retries {
		row.Verdict, row.Why = Skipped, "it has been retried since the preview"
		return nil
	}
	switch row.Verdict = Done; {
	case r.Verb == Ask:
		return r.ask(ctx, row)
	case r.Verb == Resolve:
		return r.resolvePlan(ctx, row)
	case kind == inspect.KindRun:
		return ops.RetryRun(ctx, r.e, row.ID, by)
	}
	return ops.RetryEffect(ctx, r.e, row.ID, by)
}

func (r *runner) resolvePlan(ctx context.Context, row *batches.Row) error {
	res := reconcile.Resolution{
		PlanID: row.ID, Step: row.Step, Attempt: row.Attempt, Outcome: reconcile.Outcome(row.Outcome), Result: resultOf(row),
		Actor: r.Actor, Source: "console", Evidence: r.Evidence, Note: r.Note,
	}
	if r.Phase == batches.Checking {
		res.Actor, res.Evidence, res.Note = "to come", "to come", "to come" // they are given with the confirmation
	}
	if err := ops.CheckStepResult(ctx, r.e, row.ID, res.Result); err != nil {
		return err
	}
	accept := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
	_, err := reconcile.New(r.e, reconcile.Config{Authorize: accept, Verify: accept}).ResolvePlan(ctx, res)
	return err
}

func (r *runner) ask(ctx context.Context, row *batches.Row) error {
	ask := ops.AskAboutEffect
	if row.Kind == string(inspect.KindPlan) {
		ask = ops.AskAboutPlan
	}
	counts, err := ask(ctx, r.e, row.ID)
	switch {
	case counts.Succeeded > 0:
		row.Verdict = string(effects.OutcomeSucceeded)
	case counts.NotApplied > 0:
		row.Verdict = string(effects.OutcomeNotApplied)
	case counts.Skipped > 0:
		row.Verdict, row.Why = Skipped, "somebody else got to it first"
	case counts.Undecided > 0 && err == nil:
		var check inspect.Check
		check, err = inspect.LastCheck(ctx, r.e, inspect.Kind(row.Kind), row.ID)
		row.Verdict, row.Why = Undecided, check.Answer
	}
	return err
}
