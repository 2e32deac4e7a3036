package bulkresolve

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/reconcile"
)

// effect is an effect with its audit records.
type effect struct {
	*engine.EffectInfo

	records []reconcile.Record
}

// examine reads a row's effect, and changes the row's verdict if it must not be applied.
func (b *Batch) examine(ctx context.Context, row Row, r *Result) (e effect, err error) {
	if e.EffectInfo, err = b.Engine.GetEffect(ctx, r.ID); err != nil {
		return e, err
	}
	if e.records, err = reconcile.New(b.Engine, reconcile.Config{}).Records(ctx, r.ID); err != nil {
		return e, err
	}
	r.Status = e.Status
	r.Verdict, r.Why = b.judge(row, e)
	if r.Verdict != Selected {
		return e, nil
	}
	if row.Outcome == reconcile.Succeeded && row.Result == nil && e.Status == engine.EffectUnknown && e.Compensates == "" {
		return e, ops.CheckNoResult(ctx, b.Engine, e.Effect)
	}
	return e, ops.CheckResult(ctx, b.Engine, r.ID, row.Result)
}

// judge holds the rules that make a batch safe to run again, by which time its effects have made further attempts.
func (b *Batch) judge(row Row, e effect) (Verdict, string) {
	if len(b.Statuses) > 0 && !slices.Contains(b.Statuses, e.Status) {
		return Skipped, "it is now " + string(e.Status)
	}
	if record, found := e.recordOf(row); found {
		why := fmt.Sprintf("attempt %d is already on record as %s", record.Attempt, record.Outcome)
		if e.Status == engine.EffectUnknown {
			why += fmt.Sprintf(", but the effect is unknown again: look into attempt %d", e.Attempts)
		}
		return Skipped, why
	}
	success := row.Outcome == reconcile.Succeeded
	switch {
	case success && e.wentThrough() && row.Result == nil && (row.Reference == "" || row.Reference == e.Reference),
		!success && e.agreesWith(row) && e.Status != engine.EffectDeadLetter:
		return Skipped, "it is " + string(e.Status)
	case row.Outcome == reconcile.DeadLetter && e.wentThrough():
		return Refused, fmt.Sprintf("it is %s, not unknown, so there is nothing to resolve", e.Status)
	case row.Attempt != 0 && row.Attempt != e.Attempts:
		return Refused, fmt.Sprintf("this is about attempt %d, but the last attempt is %d: look into that one", row.Attempt, e.Attempts)
	case success: // it is true whichever attempt went through
	case row.Attempt == 0 && e.Attempts > 1:
		return Refused, fmt.Sprintf("it has had %d attempts: look into the last, and name it as the attempt", e.Attempts)
	case row.Outcome == reconcile.NotApplied && !b.WrittenAt.IsZero() && e.UnknownSince.After(b.WrittenAt):
		return Refused, fmt.Sprintf("it became unknown at %s, after the file was written: get newer records", e.UnknownSince.UTC().Format(time.RFC3339))
	}
	return Selected, ""
}

// recordOf finds an audit record that says what a row says. A success under another reference is another call.
func (e effect) recordOf(row Row) (reconcile.Record, bool) {
	for _, record := range e.records {
		sameAttempt := row.Attempt == 0 || row.Attempt == record.Attempt
		sameCall := row.Outcome != reconcile.Succeeded || row.Reference == "" || row.Reference == record.Reference
		if record.Outcome == row.Outcome && sameAttempt && sameCall {
			return record, true
		}
	}
	return reconcile.Record{}, false
}

func (e effect) wentThrough() bool {
	return effects.Status(e.Status).Applied() || e.Status == engine.EffectSettling
}

// agreesWith reports whether the effect is not unknown, and its status is no contradiction of the row.
func (e effect) agreesWith(row Row) bool {
	return e.Status != engine.EffectUnknown && e.wentThrough() == (row.Outcome == reconcile.Succeeded)
}
