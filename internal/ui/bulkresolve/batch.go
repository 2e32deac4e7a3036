package bulkresolve

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

// Verdict is what became of a row.
type Verdict string

// The verdicts.
const (
	Selected  Verdict = "selected"  // it is still to be applied
	Done      Verdict = "done"      // it was applied, and has its audit record
	Skipped   Verdict = "skipped"   // it says nothing new
	Refused   Verdict = "refused"   // it cannot be used, or contradicts what is known
	Unmatched Verdict = "unmatched" // the tenant has no such effect
)

// Result is a row's verdict. Its JSON is that of the other bulk commands, with a few more fields.
type Result struct {
	Line    int                 `json:"line,omitempty"`
	ID      string              `json:"id"`
	Key     string              `json:"key,omitempty"`
	Status  engine.EffectStatus `json:"status"` // before the row was applied
	As      reconcile.Outcome   `json:"as"`
	Verdict Verdict             `json:"outcome"`
	Why     string              `json:"error,omitempty"`
}

// Batch is many resolutions by one person, whom the caller has authorized. Call Preview, and then Apply.
type Batch struct {
	Engine *engine.Engine // one tenant's view
	Rows   []Row
	// These go into each audit record.
	Actor, Source, Evidence, Note string

	// WrittenAt is when the rows' file was last changed. It cannot rule out a call that became unknown after that.
	WrittenAt time.Time
	// Statuses are those that a filter selected. An effect that has left them is skipped.
	Statuses []engine.EffectStatus
}

// Preview finds each row's effect, and says what can be told without changing anything.
func (b *Batch) Preview(ctx context.Context, progress func(done int)) ([]Result, error) {
	results, err := b.Match(ctx)
	if err != nil {
		return nil, err
	}
	return results, b.eachSelected(ctx, results, progress, b.Check)
}

// Apply resolves the rows that Preview selected, each in a transaction of its own, and updates their results.
// It stops only for trouble that the next row would meet too.
func (b *Batch) Apply(ctx context.Context, results []Result, progress func(done int)) error {
	return b.eachSelected(ctx, results, progress, b.Resolve)
}

func (b *Batch) eachSelected(ctx context.Context, results []Result, progress func(done int), visit func(context.Context, Row, *Result) error) error {
	for i := range results {
		if r := &results[i]; r.Verdict == Selected {
			if err := visit(ctx, b.Rows[i], r); err != nil {
				return fmt.Errorf("stopped at %q; it is safe to run this again: %w", r.ID, err)
			}
		}
		progress(i + 1)
	}
	return nil
}

// Check is Preview for one row that Match has selected.
func (b *Batch) Check(ctx context.Context, row Row, r *Result) error {
	_, err := b.examine(ctx, row, r)
	return r.take(err)
}

// Resolve is Apply for one row.
func (b *Batch) Resolve(ctx context.Context, row Row, r *Result) error {
	return r.take(b.apply(ctx, row, r))
}

// take makes a refusal the row's verdict, and returns any other error.
func (r *Result) take(err error) error {
	switch _, refused := errors.AsType[*engine.Error](err); {
	case errors.Is(err, engine.ErrNotFound):
		r.Verdict, r.Why = Unmatched, "no effect of the tenant has this id"
	case refused:
		r.Verdict, r.Why = Refused, err.Error()
	default:
		return err
	}
	return nil
}

// Match gives each row its effect's id, and refuses rows that disagree with each other.
func (b *Batch) Match(ctx context.Context) ([]Result, error) {
	var keys []string
	for _, row := range b.Rows {
		if row.Key != "" {
			keys = append(keys, row.Key)
		}
	}
	ids, err := inspect.EffectIDs(ctx, b.Engine, keys)
	if err != nil {
		return nil, fmt.Errorf("look up the keys: %w", err)
	}

	results := make([]Result, len(b.Rows))
	for i, row := range b.Rows {
		r := Result{Line: row.Line, ID: row.ID, Key: row.Key, As: row.Outcome, Verdict: Selected}
		id, found := ids[row.Key]
		if found {
			r.ID = id
		}
		switch {
		case row.Problem != "":
			r.Verdict, r.Why = Refused, row.Problem
		case row.Key != "" && !found:
			r.Verdict, r.Why = Unmatched, "no effect of the tenant has this key"
		case row.ID != "" && row.ID != r.ID:
			r.Verdict = Refused
			r.Why = fmt.Sprintf("its key is this effect's, but its id is %.80q: if that is the provider's id, call the column \"reference\"", row.ID)
		}
		results[i] = r
	}
	refuseDisagreements(results)
	return results, nil
}

// refuseDisagreements lets only a success stand when an effect's rows differ. A provider lists a failed try
// before the one that went through, and applying those in order would send the call again. A row that
// is itself unusable counts too, since it may be that success.
func refuseDisagreements(results []Result) {
	lines := map[string]map[reconcile.Outcome]int{}
	for _, r := range results {
		if lines[r.ID] == nil {
			lines[r.ID] = map[reconcile.Outcome]int{}
		}
		lines[r.ID][r.As] = r.Line
	}
	for i := range results {
		r := &results[i]
		if r.Verdict != Selected || r.As == reconcile.Succeeded {
			continue
		}
		for _, other := range []reconcile.Outcome{reconcile.Succeeded, reconcile.NotApplied, reconcile.DeadLetter, ""} {
			if line, ok := lines[r.ID][other]; ok && other != r.As {
				r.Verdict, r.Why = Refused, fmt.Sprintf("line %d gives the same effect another outcome", line)
				break
			}
		}
	}
}

func (b *Batch) apply(ctx context.Context, row Row, r *Result) error {
	seen, err := b.examine(ctx, row, r)
	if err != nil || r.Verdict != Selected {
		return err
	}
	res := reconcile.Resolution{
		EffectID: r.ID, Outcome: row.Outcome, Attempt: seen.Attempts, Result: row.Result, Reference: row.Reference,
		Actor: b.Actor, Source: b.Source, Evidence: b.Evidence, Note: b.Note,
	}
	if row.Line != 0 {
		res.Evidence += fmt.Sprintf(" (line %d)", row.Line)
	}
	unchanged := func(_ context.Context, _ reconcile.Resolution, now engine.EffectInfo) error {
		if now.Status != seen.Status || now.Attempts != seen.Attempts {
			return fault.New(fault.Conflict, "it changed while it was being resolved, and is now %s", now.Status)
		}
		return nil
	}
	reconciler := reconcile.New(b.Engine, reconcile.Config{Authorize: unchanged, Verify: unchanged})
	_, refusal := reconciler.Resolve(ctx, res)
	if refusal == nil {
		r.Verdict = Done
		return nil
	}
	if !errors.Is(refusal, engine.ErrConflict) || !seen.agreesWith(row) {
		return refusal
	}
	// The row agrees with the effect's status. That is a conflict worth telling only if it left a record: a second success.
	records, err := reconciler.Records(ctx, r.ID)
	if err != nil {
		return err
	}
	if len(records) > len(seen.records) {
		return refusal
	}
	r.Verdict, r.Why = Skipped, "it is "+string(seen.Status)
	return nil
}
