package engine

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// The choice of an effect's entry whose call went through, though the code was told that it was cancelled.
const appliedAnyway = 1

// Call makes the effect once for this run and this entry, and waits for its
// final result. While the effect is unknown the run keeps waiting.
//
// An error that matches [ErrUnknown] means that the call may have happened. Another
// Call is another effect with another idempotency key, so do not make one then.
//
// If the run is cancelled, a call not yet sent is dropped, and one under way is
// awaited. Should that go through, Call returns its result or, with
// [CompensateOnFailure], returns [ErrCancelled] and has it compensated.
func (ef *Effect[In, Out]) Call(w *Context, name string, in In, opts ...CallOption) (Out, error) {
	var zero Out
	o := gather(ef.inherited(w), opts, CallOption.forCall)
	if o.compensate && o.failIfUnknown != nil {
		return zero, fault.New(fault.Invalid, "call %q has both CompensateOnFailure and FailIfUnknown: "+
			"an effect whose outcome is unknown cannot be compensated, so drop one", name)
	}
	e, err := w.reach(kindEffect, name)
	if err != nil {
		return zero, err
	}
	if h := w.a.core.registry.effects[ef.name]; o.compensate && e.first == 0 && h != nil && !h.compensates() {
		w.blockRun("call %q has CompensateOnFailure, but %v. Nothing was sent: fix that, then retry the run", name, noCompensation(ef.name))
	}
	ef.enqueueFrom(w, e, in, o, runs.EntryStarted)
	if !e.Done() {
		(&effectWait{w: w, e: e, opts: o, read: func(found effects.Effect) error {
			_, err := readOutput[Out](w.a.io, w.a.core, found)
			return err
		}}).settle()
	}
	if applied := e.Status == runs.EntryCompleted || e.Choice == appliedAnyway; applied && o.compensate {
		w.a.register(compensation{entry: e, always: e.Choice == appliedAnyway, run: func(w *Context) error { return w.undo(e) }})
	}
	return outcome[Out](w, e)
}

// Send enqueues the effect once for this run and this entry, and does not wait
// for it. From then on the effect is independent of the run.
func (ef *Effect[In, Out]) Send(w *Context, name string, in In, opts ...EnqueueOption) error {
	e, err := w.reach(kindEnqueue, name)
	if err != nil {
		return err
	}
	ef.enqueueFrom(w, e, in, gather(ef.inherited(w), opts, EnqueueOption.forEnqueue), runs.EntryCompleted)
	return w.failure(e)
}

func (ef *Effect[In, Out]) inherited(w *Context) options {
	o := ef.opts
	o.headers = o.headers.with(w.a.headers)
	return o
}

// enqueueFrom stores an entry's effect, in the commit that gives the entry a status.
func (ef *Effect[In, Out]) enqueueFrom(w *Context, e *entry, in In, o options, status runs.EntryStatus) {
	a := w.a
	n, err := ef.prepare(a.core, a.deriveID(e.EntryKey), in, o)
	row := e.next(status)
	if err == nil {
		row.Digest = w.checkInput(e, ef.name, n.Digest)
	}
	if w.reviveIfReopened(e); e.Done() || e.Ref != 0 {
		return
	}
	n.Tenant, n.RunPK, n.Called = a.run.Tenant, a.pk, status == runs.EntryStarted
	row.StartedAt = a.now()
	w.act(e, row, err, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) error {
		enqueued, err := a.core.Effects.Enqueue(ctx, tx, n)
		row.Ref = enqueued.PK
		return err
	})
}

// undo compensates the effect of an entry, and waits for the outcome.
func (w *Context) undo(of *entry) error {
	e, err := w.reachAs(kindUndo, of.Name)
	if err != nil {
		return err
	}
	if store := w.a.core.Effects; e.first == 0 {
		row := e.next(runs.EntryStarted)
		row.StartedAt = w.a.now()
		w.act(e, row, nil, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) (err error) {
			row.Ref, err = store.Compensate(ctx, tx, effects.Selector{PK: of.Ref})
			return err
		})
	}
	if !e.Done() {
		(&effectWait{w: w, e: e, read: func(effects.Effect) error { return nil }}).settle()
	}
	return w.failure(e)
}

// effectWait is an entry that waits for its effect.
type effectWait struct {
	w    *Context
	e    *entry
	opts options
	read func(effects.Effect) error
}

func (t *effectWait) settle() {
	w, e, a := t.w, t.e, t.w.a
	waiter := w.watch(effects.Topic(e.Ref))
	defer w.unwatch(waiter)
	for !e.Done() {
		found, err := a.core.Effects.Load(a.life, effects.Selector{PK: e.Ref})
		if errors.Is(err, ErrNotFound) {
			w.blockRun("the effect of %s no longer exists, so its outcome cannot be known", describe(e))
		}
		w.check(err)

		giveUpAt := t.giveUpAt(found.State)
		switch cause := w.scope.cause(); {
		case found.Status.Applied():
			t.succeed(found, cause)
		case found.Status.Final(), !giveUpAt.IsZero() && !found.ReadAt.Before(giveUpAt):
			t.fail(cause)
		case cause != nil && !found.GivenUp:
			_, err := a.core.Effects.Apply(a.life, found, func(now time.Time, s *effects.State) error {
				s.GiveUp(now)
				return nil
			})
			w.check(err)
		default:
			w.block(waiter, giveUpAt)
		}
	}
}

// giveUpAt is when FailIfUnknown ends the wait, or zero.
func (t *effectWait) giveUpAt(s effects.State) time.Time {
	if t.opts.failIfUnknown == nil || s.Status != effects.Unknown {
		return time.Time{}
	}
	return s.UnknownSince.Add(min(*t.opts.failIfUnknown, longestTimeout))
}

func (t *effectWait) succeed(found effects.Effect, cause *Error) {
	if err := t.read(found); err != nil {
		t.w.blockRun("%v, then retry the run", err)
	}
	row := t.e.next(runs.EntryCompleted)
	row.Output = []byte(found.Output)
	if t.opts.compensate && (cause == errRunCancelled || cause == errRunTimedOut) {
		row = t.e.failed(cause)
		row.Choice = appliedAnyway
	}
	row.Attempt = found.Attempt
	t.w.record(t.e, runs.Write{Entry: row})
}

// fail records a failure under the effect's lock, and marks the effect as acted
// on. Otherwise an operator could revive it while the run goes on as if it had failed.
func (t *effectWait) fail(cause *Error) {
	store, pk := t.w.a.core.Effects, t.e.Ref
	t.w.transact(t.e, runs.Write{Entry: t.e.next(runs.EntryFailed)}, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) error {
		found, err := effects.Lock(ctx, tx, effects.Selector{PK: pk})
		if err != nil {
			return err
		}
		var failure *Error
		switch giveUpAt := t.giveUpAt(found.State); {
		case found.Status == effects.Cancelled && cause != nil:
			failure = found.Failure(cause)
		case found.Status.Final() && !found.Status.Applied():
			failure = found.Failure(ofAnother(kindEffect, fault.Decode([]byte(found.Error))))
		case !giveUpAt.IsZero() && !found.ReadAt.Before(giveUpAt):
			failure = fault.New(fault.Unknown, "the outcome of effect %q is still unknown, and it will not be tried again", found.ID)
		default:
			row.Status = "" // it has moved on, so look again
			return nil
		}
		row.Error, row.Attempt = fault.Encode(failure), found.Attempt
		_, err = store.ApplyIn(ctx, tx, found, func(now time.Time, s *effects.State) error {
			s.GiveUp(now)
			// A failed compensation is over for the run, but an operator may still retry it.
			s.ActedOn = found.Compensates == 0
			return nil
		})
		return err
	})
}
