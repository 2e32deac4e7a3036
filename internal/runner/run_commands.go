package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

// errOutdated means that a command's condition does not hold.
var errOutdated = errors.New("the command is outdated")

// commitCommand carries out w's command in the commit that stores its row. The commonest commands take one
// statement for both. That stores nothing if an id is taken, which is left to a transaction to look into.
func (h *runHost) commitCommand(ctx context.Context, write *runs.Write, w *replay.Write) (clock pg.Clock, err error) {
	stored := false
	switch c := w.Command.(type) {
	case replay.StartEffect:
		if c.Shared || c.Repeats {
			break
		}
		var added effects.Added
		added, w.Begun, err = h.addEffect(ctx, write, c, w.UnlessCancelled)
		clock, stored, w.Outdated = added.Clock, added.Stored, added.Cancelled
	case replay.StartChild:
		clock, stored, err = h.runner.Runs.StartChild(ctx, write, newRun(c))
	case replay.SaveSuccess:
		clock, stored, err = c.Attempt.(*callInPlace).save(ctx, write) //nolint:forcetypeassert // addEffect made it
		w.Outdated = !stored
		return clock, err
	}
	if err == nil && !stored && !w.Outdated {
		clock, w.Outdated, err = h.transact(ctx, write, w.Command)
	}
	return clock, err
}

// transact carries any command out, in a transaction.
func (h *runHost) transact(ctx context.Context, write *runs.Write, c replay.Command) (_ pg.Clock, outdated bool, _ error) {
	var lastOutdated atomic.Bool // the function may be rolled back and run again, even after ctx has ended
	clock, err := h.runner.Runs.Transact(ctx, write, func(ctx context.Context, tx *pg.Tx, row *replay.Entry) error {
		err := h.carryOut(ctx, tx, c, row)
		lastOutdated.Store(errors.Is(err, errOutdated))
		switch _, refused := errors.AsType[*fault.Error](err); {
		case errors.Is(err, errOutdated):
			row.Status = ""
		case refused && row.Status != "":
			row.Status, row.Error = replay.Failed, fault.Encode(err)
		default:
			return err
		}
		return nil
	})
	return clock, lastOutdated.Load(), err
}

// carryOut does what a command says. A *fault.Error is a refusal, after which the transaction goes on.
func (h *runHost) carryOut(ctx context.Context, tx *pg.Tx, command replay.Command, row *replay.Entry) (err error) {
	stores, tenant := h.runner.Stores, h.activation.Run.Tenant
	switch c := command.(type) {
	case replay.StartEffect:
		row.Ref, err = h.startEffect(ctx, tx, c)
	case replay.StartPlan:
		n := newPlan(c)
		n.Tenant, n.RunPK = tenant, h.pk
		if n.Labels, err = runs.Inherit(ctx, tx, h.pk, n.Labels); err != nil {
			return err
		}
		plan, err := stores.Plans.Start(ctx, tx, n)
		if err == nil && !plan.Created {
			return fault.New(fault.Conflict, "call %q cannot have the id %q, which another plan has: choose another", row.Name, c.ID)
		}
		if err == nil {
			row.Ref = plan.PK
		}
		return err
	case replay.StartChild:
		n := newRun(c)
		n.Tenant, n.Parent = tenant, h.pk
		if n.Labels, err = runs.Inherit(ctx, tx, h.pk, n.Labels); err != nil {
			return err
		}
		child, err := stores.Runs.Start(ctx, tx, n)
		if err == nil && !child.Created {
			return fault.New(fault.Conflict, "child %q cannot have the id %q, which another run has: choose another ChildID", row.Name, c.ID)
		}
		row.Ref = child.PK
		return err
	case replay.Revive:
		if _, err = ops.Revive(ctx, stores, tx, *row); err == nil && row.Kind == replay.KindEffect {
			err = effects.WantAgain(ctx, tx, row.Ref, h.pk)
		}
	case replay.Compensate:
		err = h.compensate(ctx, tx, c, row)
	case replay.LetGo:
		var wanted bool
		if wanted, _, err = h.letGo(ctx, tx, c.Effect); err == nil && !wanted {
			err = errOutdated
		}
	case replay.Follow:
		err = runs.Follow(ctx, tx, h.pk, c)
	case replay.AddChunk:
		err = streams.Add(ctx, tx, h.pk, h.activation.Run.Generation, row.Key, c.Value)
	case replay.GiveUp:
		err = h.changeEffect(ctx, tx, c.Effect, func(_ effects.Effect, now time.Time, s *effects.State) error {
			s.GiveUp(now)
			return nil
		})
	case replay.AcceptFailure:
		err = h.changeEffect(ctx, tx, c.Effect, func(e effects.Effect, now time.Time, s *effects.State) error {
			if e.Epoch != c.Version {
				return errOutdated
			}
			s.GiveUp(now)
			// A failed compensation is over for the run, but an operator may still retry it.
			s.ActedOn = e.Compensates == 0
			return nil
		})
	case replay.MarkUnreadable:
		err = h.changeEffect(ctx, tx, c.Effect, func(_ effects.Effect, _ time.Time, s *effects.State) error {
			s.Unreadable = s.Unreadable || s.Output == string(c.Output)
			return nil
		})
	case replay.StopPlan:
		var p plans.Plan
		if p, err = plans.Get(ctx, tx, plans.Selector{PK: c.Plan}); err == nil {
			_, err = checkpoint.AskToStop(ctx, stores.Plans.Checkpoints(tx, p), p.ID, c.Reason)
		}
	case replay.CancelChildren:
		err = stores.Runs.CancelChildren(ctx, tx, h.pk, c)
	case replay.Send:
		row.Ref, err = stores.Runs.Send(ctx, tx, runs.Message{Send: c, Tenant: tenant})
	case replay.SetAside:
		err = runs.SetAside(ctx, tx, h.pk, c.Message, c.Why)
	case replay.Reply:
		err = stores.Runs.Reply(ctx, tx, h.key(), h.pk, c.Update, c.Value, c.Failure)
	case replay.Seal:
		var sealed bool
		if sealed, err = runs.Seal(ctx, tx, h.pk, c.Mailboxes); err == nil && !sealed {
			err = errOutdated
		}
	case replay.Emit:
		err = stores.Runs.Emit(ctx, tx, runs.NewEvent(tenant, c))
	case replay.Watch:
		if err = runs.Watch(ctx, tx, h.pk, row.Seq, pg.Pluck(c.Events, h.eventKey)); err == nil {
			err = runs.WatchTickets(ctx, tx, h.pk, c, row.DueAt)
		}
	case replay.Unwatch:
		var answered bool
		if answered, err = runs.UnwatchTickets(ctx, tx, h.pk, c); answered {
			return errOutdated
		} else if err == nil {
			err = runs.Unwatch(ctx, tx, h.pk, c.Seq)
		}
	case replay.DropAnswer:
		err = runs.DropAnswer(ctx, tx, h.pk, c)
	case replay.OpenTicket:
		row.Ref, err = row.Seq, runs.OpenTicket(ctx, tx, h.pk, row, c.Shape)
	case replay.SetLabels:
		err = runs.SetLabels(ctx, tx, h.pk, c.Labels)
	case replay.SetState:
		err = runs.SetState(ctx, tx, h.pk, h.activation.Run.Generation, c)
	default:
		panic(fmt.Sprintf("the host has no case for the command %T", c))
	}
	return err
}

func (h *runHost) eventKey(e replay.Event) runs.EventKey {
	return runs.EventKey{Event: e, Tenant: h.activation.Run.Tenant}
}
