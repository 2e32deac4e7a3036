package schedules

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// A pass under way is looked at again after a quarter of its age, within these bounds.
const (
	soonestLook = 100 * time.Millisecond
	latestLook  = time.Second
)

// Reconciliation is the managed schedule's row.
type Reconciliation struct {
	Every     time.Duration // 0 is off
	ChosenAt  time.Time
	ChosenBy  runs.Operator
	NextAt    time.Time
	Holder    string
	HeldSince time.Time
	Last      *Pass

	pass  effects.PassRef
	timer timer
}

// Pass is how a managed pass went, as it is stored.
type Pass struct {
	Code       string    `json:"code"` // ok, unserved or failed
	Worker     string    `json:"worker"`
	StartedAt  time.Time `json:"started_at"`
	EndedAt    time.Time `json:"ended_at"`
	Succeeded  int       `json:"succeeded"`
	NotApplied int       `json:"not_applied"`
	Undecided  int       `json:"undecided"`
	Skipped    int       `json:"skipped"`
	Unserved   int       `json:"unserved"`
}

func readReconciliation(ctx context.Context, q pg.Querier, lock string) (r Reconciliation, found bool, err error) {
	var last []byte
	found, err = pg.One(ctx, q, `
		SELECT every, chosen_at, actor, reason, next_at, holder, held_since, shares, unserved, last_pass::text, coalesce(job_id, 0), due_at
		FROM towpath.reconcile_schedule WHERE pk = 1 `+lock, nil,
		&r.Every, pg.Time(&r.ChosenAt), &r.ChosenBy.Actor, &r.ChosenBy.Reason, pg.Time(&r.NextAt), &r.Holder, pg.Time(&r.HeldSince),
		&r.pass.Shares, &r.pass.Unserved, &last, &r.timer.job, pg.Time(&r.timer.due))
	if err == nil && last != nil {
		err = json.Unmarshal(last, &r.Last)
	}
	return r, found, err
}

// Reconciliation returns the managed schedule, and how many effects are unknown.
func (s Store) Reconciliation(ctx context.Context) (r Reconciliation, unknown int, err error) {
	if r, _, err = readReconciliation(ctx, s.DB, ""); err == nil {
		unknown, err = s.Effects.CountUnknown(ctx)
	}
	return r, unknown, err
}

// ChooseReconciliation sets the interval, or with 0 turns the schedule off, as an operator's choice.
func (s Store) ChooseReconciliation(ctx context.Context, every time.Duration, by runs.Operator) error {
	return s.configure(ctx, every, func(r *Reconciliation, now time.Time) {
		r.ChosenAt, r.ChosenBy = now, by
		r.setEvery(every, now)
	})
}

// ForgetChoice lets starting workers set the interval again.
func (s Store) ForgetChoice(ctx context.Context, by runs.Operator) error {
	return s.configure(ctx, 0, func(r *Reconciliation, _ time.Time) { r.ChosenAt, r.ChosenBy = time.Time{}, by })
}

// OfferReconciliation sets the interval unless an operator has chosen one, and returns the row as it then is.
func (s Store) OfferReconciliation(ctx context.Context, every time.Duration) (after Reconciliation, err error) {
	err = s.configure(ctx, every, func(r *Reconciliation, now time.Time) {
		if r.ChosenAt.IsZero() {
			r.setEvery(every, now)
		}
		after = *r
	})
	return after, err
}

// setEvery never puts the next pass off, so restarts cannot starve it.
func (r *Reconciliation) setEvery(every time.Duration, now time.Time) {
	r.Every = every.Truncate(time.Microsecond)
	switch {
	case every == 0:
		r.NextAt = time.Time{}
	case r.NextAt.IsZero():
		r.NextAt = now
	case r.NextAt.After(now.Add(r.Every)):
		r.NextAt = now.Add(r.Every)
	}
}

func (s Store) configure(ctx context.Context, every time.Duration, change func(*Reconciliation, time.Time)) error {
	if every != 0 && every < time.Second {
		return invalid("the reconciliation interval is %s: use 1s or more", every)
	}
	return s.DB.Transact(ctx, func(tx *pg.Tx) error {
		if err := pg.Exec(ctx, tx, `INSERT INTO towpath.reconcile_schedule DEFAULT VALUES ON CONFLICT DO NOTHING`); err != nil {
			return err
		}
		return s.changeReconciliation(ctx, tx, 0, func(r *Reconciliation, now time.Time) error {
			change(r, now)
			return nil
		})
	})
}

// changeReconciliation changes the row, if there is one, under its lock, and sets its timer.
func (s Store) changeReconciliation(ctx context.Context, tx *pg.Tx, spentJob int64, change func(*Reconciliation, time.Time) error) error {
	r, found, err := readReconciliation(ctx, tx, "FOR NO KEY UPDATE")
	if err != nil || !found {
		return err
	}
	now, err := clock(ctx, tx)
	if err != nil {
		return err
	}
	if err := change(&r, now); err != nil {
		return err
	}
	due := r.NextAt
	if r.Holder != "" {
		due = now.Add(min(max(now.Sub(r.HeldSince)/4, soonestLook), latestLook).Truncate(time.Microsecond))
	}
	if err := s.reset(ctx, tx, &r.timer, jobs.KindReconcileTick, 1, spentJob, due, now); err != nil {
		return err
	}
	last, err := json.Marshal(r.Last)
	if err != nil {
		return err
	}
	return pg.Exec(ctx, tx, `
		UPDATE towpath.reconcile_schedule
		SET every = $1, chosen_at = $2, actor = $3, reason = $4, next_at = $5, holder = $6, held_since = $7, shares = $8, unserved = $9,
		    last_pass = $10::text::json, job_id = nullif($11::bigint, 0), due_at = $12
		WHERE pk = 1`,
		r.Every, pg.NullTime(r.ChosenAt), r.ChosenBy.Actor, r.ChosenBy.Reason, pg.NullTime(r.NextAt), r.Holder, pg.NullTime(r.HeldSince),
		r.pass.Shares, r.pass.Unserved, string(last), r.timer.job, pg.NullTime(r.timer.due))
}

// workReconciliation is the managed schedule's timer, and its periodic job. No
// worker waits for a pass: the row names its shares, so any worker can see it end.
func (s Store) workReconciliation(ctx context.Context, job dispatch.Job) error {
	var notBegun error
	step := func(begin func(*pg.Tx, *Reconciliation, time.Time) error) error {
		return s.DB.Transact(ctx, func(tx *pg.Tx) error {
			return s.changeReconciliation(ctx, tx, job.ID, func(r *Reconciliation, now time.Time) error {
				if err := s.endPass(ctx, tx, r, now); err != nil || r.Holder != "" || r.Every == 0 || r.NextAt.After(now) {
					return err
				}
				r.NextAt = r.NextAt.Add(r.Every)
				if !r.NextAt.After(now) {
					r.NextAt = now.Add(r.Every)
				}
				return begin(tx, r, now)
			})
		})
	}
	err := step(func(tx *pg.Tx, r *Reconciliation, now time.Time) error {
		var pass effects.Pass
		if pass, notBegun = s.Effects.RequestPass(ctx, tx, effects.Scope{}); notBegun != nil {
			return notBegun
		}
		r.pass, r.Holder, r.HeldSince = pass.Ref(), s.Jobs.River.ID(), now
		return s.endPass(ctx, tx, r, now) // most find nothing to do
	})
	if !pg.Refused(notBegun) {
		return err
	}
	return errors.Join(err, step(func(_ *pg.Tx, r *Reconciliation, now time.Time) error {
		r.Last = &Pass{Code: "failed", Worker: s.Jobs.River.ID(), StartedAt: now, EndedAt: now}
		return nil
	}))
}

// endPass records the pass under way, if there is one and it is over.
func (s Store) endPass(ctx context.Context, tx *pg.Tx, r *Reconciliation, now time.Time) error {
	if r.Holder == "" {
		return nil
	}
	c, over, err := effects.Ended(ctx, tx, r.pass)
	if err != nil || !over {
		return err
	}
	r.Last = &Pass{
		Code: "ok", Worker: r.Holder, StartedAt: r.HeldSince, EndedAt: now,
		Succeeded: c.Succeeded, NotApplied: c.NotApplied, Undecided: c.Undecided, Skipped: c.Skipped, Unserved: c.Unserved,
	}
	if c.Unserved > 0 {
		r.Last.Code = "unserved"
	}
	r.pass, r.Holder, r.HeldSince = effects.PassRef{}, "", time.Time{}
	return nil
}
