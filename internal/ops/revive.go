package ops

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// ReviveAll revives some reopened entries, and those of their children.
func ReviveAll(ctx context.Context, s *store.Stores, tx *pg.Tx, reopened []replay.Entry) error {
	for _, entry := range reopened {
		deeper, err := Revive(ctx, s, tx, entry)
		if err == nil {
			err = ReviveAll(ctx, s, tx, deeper)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Revive gives what a reopened entry waits for another try. For a child, it returns the entries reopened in that.
func Revive(ctx context.Context, s *store.Stores, tx *pg.Tx, entry replay.Entry) ([]replay.Entry, error) {
	switch {
	case entry.Ref == 0, entry.Origin != "": // a fork leaves its source's work alone
	case entry.Kind == replay.KindEffect:
		return nil, reviveEffect(ctx, s, tx, entry.Ref)
	case entry.Kind == replay.KindPlan:
		return nil, revivePlan(ctx, tx, entry.Ref)
	case entry.Kind == replay.KindChild:
		return reviveChild(ctx, s, tx, entry.Ref)
	}
	return nil, nil
}

// revivePlan lets a run go on only if its plan can: one that has ended early stays so.
func revivePlan(ctx context.Context, tx *pg.Tx, pk int64) error {
	p, err := plans.Get(ctx, tx, plans.Selector{PK: pk})
	if err == nil && p.Info.Status != checkpoint.Completed {
		err = fault.New(fault.Conflict, "its plan %q is %s, which is final: start a new run for the items that are left", p.ID, p.Info.Status)
	}
	return err
}

func reviveEffect(ctx context.Context, s *store.Stores, tx *pg.Tx, pk int64) error {
	e, err := effects.Lock(ctx, tx, effects.Selector{PK: pk})
	if err == nil {
		_, err = s.Effects.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return s.Reopen(now) })
	}
	return err
}

// reviveChild resumes the same child. A new one would repeat the effects of the old.
func reviveChild(ctx context.Context, s *store.Stores, tx *pg.Tx, pk int64) ([]replay.Entry, error) {
	child, found, err := runs.LockChild(ctx, tx, pk)
	switch {
	case err != nil || child.Status == runs.Completed:
		return nil, err
	case !found:
		return nil, fault.New(fault.Conflict, "one of its children no longer exists")
	case child.Status == runs.Terminated:
		return nil, fault.New(fault.Conflict, "its child %q was terminated", child.ID)
	case child.Status.Finished():
		return s.Runs.Retry(ctx, tx, child, runs.Operator{Reason: "its parent was retried"})
	}
	stopping, err := runs.Stopping(ctx, tx, child)
	if stopping {
		return nil, fault.New(fault.Conflict, "its child %q is still being cancelled: try again once that has ended", child.ID)
	}
	return nil, err
}
