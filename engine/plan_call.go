package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Call starts the plan once for this run and this entry, and waits for it as
// [PlanRef.Wait] does. The id is the plan's, by which it is resumed and resolved;
// if it is empty, one is made from the run's. The results together are one payload.
//
// If the run is cancelled, the plan starts no further step, and one under way is awaited.
func (p *Plan[Item, Result]) Call(w *Context, name, id string, items []Item, opts ...EnqueueOption) ([]Result, error) {
	e, err := w.reach(kindPlan, name)
	if err != nil {
		return nil, err
	}
	a, o := w.a, p.opts
	if o.headers = o.headers.with(a.headers); id == "" {
		id = a.deriveID(e.EntryKey)
	}
	n, err := p.prepare(a.core, id, items, gather(o, opts, EnqueueOption.forEnqueue))
	row := e.next(runs.EntryStarted)
	if err == nil {
		row.Digest = w.checkInput(e, p.name, n.Digest)
	}
	if !e.Done() && e.Ref == 0 {
		n.Tenant, n.RunPK, row.StartedAt = a.run.Tenant, a.pk, a.now()
		w.act(e, row, err, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) error {
			plan, err := a.core.Plans.Start(ctx, tx, n)
			if err == nil && !plan.Created {
				return fault.New(fault.Conflict, "call %q cannot have the id %q, which another plan has: choose another", name, id)
			}
			if err == nil {
				row.Ref = plan.PK
			}
			return err
		})
	}
	if !e.Done() {
		w.awaitPlan(e)
	}

	var results []Result
	if e.Output != nil {
		if results, err = payload.Decode[[]Result](e.Output); err != nil {
			w.undecodable("the recorded results of "+describe(e), err)
		}
	}
	return results, w.failure(e)
}

func (w *Context) awaitPlan(e *entry) {
	a, store := w.a, w.a.core.Plans
	waiter := w.watch(plans.Topic(e.Ref))
	defer w.unwatch(waiter)
	for !e.Done() {
		p, err := store.Load(a.life, plans.Selector{PK: e.Ref})
		w.check(err)
		cause := w.scope.cause()
		if cause != nil {
			p.Info, err = checkpoint.AskToStop(a.life, store.Checkpoints(nil, p), p.ID, cause.Message)
			w.check(err)
		}
		if !p.Info.Status.Final() {
			w.block(waiter, time.Time{})
			continue
		}

		raw, err := store.Checkpoints(nil, p).Results(a.life, p.ID)
		w.check(err)
		row := e.next(runs.EntryCompleted)
		output, err := payload.Encode(fmt.Sprintf("the list of results of plan %q", p.ID), append([]json.RawMessage{}, raw...), a.core.MaxPayload)
		var failure *Error
		switch {
		case err != nil:
			failure = fault.From(fmt.Errorf("%w, or read them from outside the workflow with Attach", err))
		case cause != nil && p.Info.Status == checkpoint.Stopped:
			failure = cause
		case p.Info.Status != checkpoint.Completed:
			failure = ofAnother(kindPlan, planFailure(p))
		}
		if failure != nil {
			failure, err = a.core.qualify(a.life, p, failure)
			w.check(err)
			row = e.failed(failure)
		}
		row.Output = output
		w.record(e, runs.Write{Entry: row})
	}
}

// revivePlan lets a run go on only if its plan can: one that has ended early stays so.
func revivePlan(ctx context.Context, tx *pg.Tx, pk int64) error {
	p, err := plans.Get(ctx, tx, plans.Selector{PK: pk})
	if err == nil && p.Info.Status != checkpoint.Completed {
		err = fault.New(fault.Conflict, "its plan %q is %s, which is final: start a new run for the items that are left", p.ID, p.Info.Status)
	}
	return err
}
