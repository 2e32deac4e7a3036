package scheduler

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/schedules"
	"github.com/towpath-dev/towpath/reconcile"
)

// Reconciliation is the managed schedule, which has the workers check every
// tenant's unknown effects at an interval. It is off until someone turns it on,
// and begins no pass until its last one has ended.
type Reconciliation struct {
	Enabled bool          `json:"enabled"`
	Every   time.Duration `json:"every"`
	NextAt  time.Time     `json:"next_at,omitzero"`

	// ChosenAt is when an operator made this setting. It is zero if starting workers make it.
	ChosenAt time.Time `json:"chosen_at,omitzero"`
	Actor    string    `json:"actor,omitzero"` // the last operator to enable, disable or reset it
	Reason   string    `json:"reason,omitzero"`

	// Holder is the worker that began the pass under way, if there is one.
	Holder    string    `json:"holder,omitzero"`
	HeldSince time.Time `json:"held_since,omitzero"`

	LastPass *Pass `json:"last_pass,omitzero"`
	Unknown  int   `json:"unknown"` // effects that are unknown now
}

// Pass is how one of the managed schedule's passes went.
type Pass struct {
	reconcile.Counts

	// Code is "ok", "unserved" if no live worker could check some effect, or "failed" if the pass could not begin.
	Code      string    `json:"code"`
	Worker    string    `json:"worker"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at"`
}

// enterAll begins a call on the managed schedule, which spans tenants.
func enterAll(ctx context.Context, e *engine.Engine) (schedules.Store, error) {
	if store.OneTenant(e) {
		return schedules.Store{}, fmt.Errorf("%w: the reconciliation schedule needs the engine itself, not one tenant's view", reconcile.ErrRefused)
	}
	_, err := store.Enter(ctx, e, nil)
	return store.Of(e).Schedules, err
}

// GetReconciliation returns the managed schedule as it stands.
func GetReconciliation(ctx context.Context, e *engine.Engine) (*Reconciliation, error) {
	table, err := enterAll(ctx, e)
	if err != nil {
		return nil, err
	}
	r, unknown, err := table.Reconciliation(ctx)
	if err != nil {
		return nil, err
	}
	status := &Reconciliation{
		Enabled: r.Every > 0, Every: r.Every, NextAt: r.NextAt, ChosenAt: r.ChosenAt, Actor: r.ChosenBy.Actor, Reason: r.ChosenBy.Reason,
		Holder: r.Holder, HeldSince: r.HeldSince, Unknown: unknown,
	}
	if p := r.Last; p != nil {
		status.LastPass = &Pass{Code: p.Code, Worker: p.Worker, StartedAt: p.StartedAt, EndedAt: p.EndedAt, Counts: reconcile.Counts{
			Succeeded: p.Succeeded, NotApplied: p.NotApplied, Undecided: p.Undecided, Skipped: p.Skipped, Unserved: p.Unserved,
		}}
	}
	return status, nil
}

// ConfigureReconciliation applies a starting worker's setting: an interval of a
// second or more, or 0 for off. If an operator has chosen another, it logs the
// difference and leaves that.
func ConfigureReconciliation(ctx context.Context, e *engine.Engine, every time.Duration) error {
	table, err := enterAll(ctx, e)
	if err != nil {
		return err
	}
	r, err := table.OfferReconciliation(ctx, every)
	if err == nil && r.Every != every.Truncate(time.Microsecond) {
		store.Of(e).Log.Warn("an operator's reconciliation setting differs from this worker's, and stands until `towpath reconcile reset`",
			zap.String("chosen", setting(r.Every)), zap.String("configured", setting(every)),
			zap.String("actor", r.ChosenBy.Actor), zap.String("reason", r.ChosenBy.Reason), zap.Time("chosen_at", r.ChosenAt))
	}
	return err
}

func setting(every time.Duration) string {
	if every == 0 {
		return "off"
	}
	return "every " + every.String()
}

// EnableReconciliation is an operator's choice of an interval, of a second or
// more. If the schedule was off, a pass begins at once.
func EnableReconciliation(ctx context.Context, e *engine.Engine, every time.Duration, opts ...engine.OperatorOption) error {
	if every == 0 {
		return fault.New(fault.Invalid, "the reconciliation interval is 0s: use 1s or more")
	}
	return choose(ctx, e, every, opts)
}

// DisableReconciliation is an operator's choice to begin no more passes. One that is under way goes on.
func DisableReconciliation(ctx context.Context, e *engine.Engine, opts ...engine.OperatorOption) error {
	return choose(ctx, e, 0, opts)
}

func choose(ctx context.Context, e *engine.Engine, every time.Duration, opts []engine.OperatorOption) error {
	table, err := enterAll(ctx, e)
	if err != nil {
		return err
	}
	return table.ChooseReconciliation(ctx, every, operator(opts))
}

// ResetReconciliation withdraws an operator's choice. The setting stays as it is until a starting worker applies its own.
func ResetReconciliation(ctx context.Context, e *engine.Engine, opts ...engine.OperatorOption) error {
	table, err := enterAll(ctx, e)
	if err != nil {
		return err
	}
	return table.ForgetChoice(ctx, operator(opts))
}
