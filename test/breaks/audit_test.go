//go:build unix

package breaks

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func without(all []string, drop func(string) bool) []string { return slices.DeleteFunc(all, drop) }

// some shows the start of a list.
func some(all []string) string {
	slices.Sort(all)
	return fmt.Sprintf("%d, such as\n    %s", len(all), strings.Join(all[:min(len(all), 6)], "\n    "))
}

// plans returns those plans of some batches that exist, whether they stand alone or are an order's.
func (w *world) plans(batches ...batch) (all []*engine.PlanInfo) {
	for _, b := range batches {
		for _, kind := range []string{"plan", "order"} {
			b.forEach(kind, func(_ department, id string, _ int) {
				if plan, err := w.client.GetPlan(w.ctx, id); !errors.Is(err, engine.ErrNotFound) {
					require.NoError(w.t, err)
					all = append(all, plan)
				}
			})
		}
	}
	return all
}

// unfinished describes every run and effect that has not ended, and every such plan of some batches.
func (w *world) unfinished(batches ...batch) []string {
	left := column[string](w, `
		SELECT concat_ws(' ', 'run', id, 'is', status, note, error) FROM towpath.runs WHERE finished_at IS NULL
		UNION ALL
		SELECT concat_ws(' ', 'effect', id, 'is', status, note, error) FROM towpath.effects WHERE finished_at IS NULL`)
	for _, plan := range w.plans(batches...) {
		if plan.FinishedAt.IsZero() {
			left = append(left, fmt.Sprint("plan ", plan.ID, " is ", plan.Status, " ", plan.Note))
		}
	}
	return left
}

// finishAlone waits until all work has ended, with no person.
func (w *world) finishAlone(batches ...batch) {
	w.t.Helper()
	w.untilNone("all work has ended with no person", func() []string { return w.unfinished(batches...) })
}

// finishWithAPerson waits until all work has ended. Meanwhile somebody looks up, by
// its key, whatever is unknown and has no Check. They never touch what has one.
func (w *world) finishWithAPerson(batches ...batch) {
	w.t.Helper()
	desk := testenv.Trusting(w.client)
	w.untilNone("all work has ended", func() []string {
		for _, e := range w.effects(engine.EffectUnknown) {
			if !strings.Contains(e.ID, checked.name) {
				r := w.lookUp(e.IdempotencyKey, e.Attempts)
				if r.EffectID = e.ID; e.Compensates != "" && r.Outcome == reconcile.Succeeded {
					r.Result = []byte(`{}`)
				}
				w.requireResolved(second(desk.Resolve(w.ctx, r)))
			}
		}
		for _, plan := range w.plans(batches...) {
			if plan.Status == checkpoint.Unknown && plan.Plan != checked.labels.Name() {
				r := w.lookUp(plan.IdempotencyKey, plan.Attempt)
				r.PlanID, r.Step = plan.ID, plan.Done
				w.requireResolved(second(desk.ResolvePlan(w.ctx, r)))
			}
		}
		return w.unfinished(batches...)
	})
}

// requireResolved lets a conflict pass: a worker has come first, and the next round looks again.
func (w *world) requireResolved(err error) {
	if !errors.Is(err, engine.ErrConflict) {
		require.NoError(w.t, err)
	}
}

func (w *world) lookUp(key string, attempt int) reconcile.Resolution {
	r := testenv.Resolution("", reconcile.NotApplied, "")
	if found := w.provider.receiptFor(key); found != "" {
		result, err := json.Marshal(found)
		require.NoError(w.t, err)
		r.Outcome, r.Result = reconcile.Succeeded, result
	}
	r.Attempt = attempt
	return r
}

// effects lists those with any of some statuses, or with none given, all.
func (w *world) effects(statuses ...engine.EffectStatus) (all []engine.EffectInfo) {
	for filter := (engine.EffectFilter{Statuses: statuses, Limit: 1000}); ; {
		page, next, err := w.client.ListEffects(w.ctx, filter)
		require.NoError(w.t, err)
		if all, filter.Cursor = append(all, page...), next; next == "" {
			return all
		}
	}
}

func nothing(string) bool { return false }

// assertNoRepeat fails the test if anything was paid for twice. What may be repeated must still keep its key.
func (w *world) assertNoRepeat(mayRepeat func(what string) bool) {
	w.t.Helper()
	var repeated, rekeyed []string
	ledger := w.provider.ledger()
	for what, keys := range ledger {
		if len(keys) > 2 || (len(keys) == 2 && !mayRepeat(what)) {
			repeated = append(repeated, what)
		}
		if len(slices.Compact(slices.Clone(keys))) > 1 {
			rekeyed = append(rekeyed, what)
		}
	}
	if len(repeated) > 0 {
		w.t.Errorf("of %d calls, these were repeated: %s", len(ledger), some(repeated))
	}
	if len(rekeyed) > 0 {
		w.t.Errorf("of %d calls, these were sent under two keys: %s", len(ledger), some(rekeyed))
	}
}

// assertAllPaid checks that no call of some batches was left out, and that each piece of work ended with the provider's last answers.
func (w *world) assertAllPaid(batches ...batch) {
	w.t.Helper()
	ledger := w.provider.ledger()
	receipts := func(all ...string) (answers []string) {
		for _, what := range all {
			assert.NotEmpty(w.t, ledger[what], "%s was never paid for", what)
			answers = append(answers, receipt(what, len(ledger[what])))
		}
		return answers
	}
	for _, b := range batches {
		b.forEach("order", func(d department, id string, n int) {
			want := receipts(append([]string{id + " deposit", id + " balance", id + " postage"}, labelsOf(id)...)...)
			got, err := d.order.Attach(w.client, id).Wait(w.ctx)
			if b.order(n).Returned {
				assert.ErrorIs(w.t, err, errReturned, id)
				receipts(id + " balance refund")
			} else if assert.NoError(w.t, err, id) {
				assert.Equal(w.t, strings.Join(want, ", "), got)
			}
		})
		if b == quiet {
			continue
		}
		if b == midway {
			b.forEach("effect", func(_ department, id string, _ int) { receipts(id, id+" refund") })
			continue
		}
		b.forEach("effect", func(d department, id string, _ int) {
			got, err := d.charge.Attach(w.client, id).Result(w.ctx)
			assert.NoError(w.t, err, id)
			assert.Equal(w.t, receipts(id)[0], got)
		})
		b.forEach("plan", func(d department, id string, _ int) {
			got, err := d.labels.Attach(w.client, id).Wait(w.ctx)
			assert.NoError(w.t, err, id)
			assert.Equal(w.t, receipts(labelsOf(id)...), got)
		})
	}
	assert.Empty(w.t, column[string](w, `SELECT id FROM towpath.effects WHERE flagged`), "effects were flagged")
}
