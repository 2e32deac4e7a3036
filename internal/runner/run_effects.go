package runner

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// This file has what a run's commands do to effects, inside the transaction that records them.

func (h *runHost) startEffect(ctx context.Context, tx *pg.Tx, c replay.StartEffect) (pk int64, err error) {
	run, n := &h.activation.Run, newEffect(c.Work)
	n.Tenant, n.RunPK, n.Called = run.Tenant, h.pk, c.Called
	if n.Labels, err = runs.Inherit(ctx, tx, h.pk, n.Labels); err != nil {
		return 0, err
	}
	if c.Shared {
		return h.runner.Effects.Share(ctx, tx, n)
	}
	if c.Repeats {
		if n.Pieces, err = h.pieces.Store(ctx, tx, h.pk, run.Generation, n.Input); err != nil {
			return 0, err
		}
	}
	enqueued, err := h.runner.Effects.Enqueue(ctx, tx, n)
	return enqueued.PK, err
}

// letGo reports whether another run still wants an effect, and which run made it.
func (h *runHost) letGo(ctx context.Context, tx *pg.Tx, pk int64) (wanted bool, maker int64, err error) {
	e, err := effects.Lock(ctx, tx, effects.Selector{PK: pk})
	if err == nil {
		wanted, err = effects.LetGo(ctx, tx, e, h.pk)
	}
	return wanted, e.RunPK, err
}

func (h *runHost) compensate(ctx context.Context, tx *pg.Tx, c replay.Compensate, row *replay.Entry) error {
	wanted, maker, err := h.letGo(ctx, tx, c.Effect)
	if wanted || err != nil {
		row.Status = replay.Completed
		return err
	}
	if row.Ref, err = h.runner.Effects.Compensate(ctx, tx, effects.Selector{PK: c.Effect}); err != nil || maker == h.pk {
		return err
	}
	return runs.Follow(ctx, tx, h.pk, replay.Follow{Kind: replay.KindEffect, Ref: row.Ref})
}

// changeEffect changes an effect under its lock. If the effect is gone, the run finds that out at its next look.
func (h *runHost) changeEffect(ctx context.Context, tx *pg.Tx, pk int64, change func(effects.Effect, time.Time, *effects.State) error) error {
	e, err := effects.Lock(ctx, tx, effects.Selector{PK: pk})
	if errors.Is(err, fault.NotFound) {
		return errOutdated
	}
	if err == nil {
		_, err = h.runner.Effects.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return change(e, now, s) })
	}
	return err
}
