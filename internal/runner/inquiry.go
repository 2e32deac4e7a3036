package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// This file is a worker's part in an inquiry, which opens whenever the database is on a new server: see 40_breaks.sql.

const (
	inquiryPoll = 100 * time.Millisecond
	// After a break, a worker looks this often for what is still unknown: while there is any, and otherwise.
	passPoll, idlePassPoll = 500 * time.Millisecond, time.Minute
	writeBackAtOnce        = 256
)

// attendInquiries runs for as long as the worker does.
func (r *Runner) attendInquiries(ctx context.Context) {
	var attended int64
	for {
		var err error
		wait := idlePassPoll
		if token := r.witness.currentToken(); token != attended {
			if err = r.attend(ctx, token); err == nil {
				attended = token
			}
		}
		if err == nil {
			wait, err = r.askProviders(ctx)
		}
		if err != nil {
			wait = passPoll
			if ctx.Err() == nil {
				r.Log.Debug("could not attend to the server's inquiry, and will try again", zap.Error(err))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.witness.changed:
		case <-r.doubted:
			_ = pg.Pause(ctx, 10, passPoll) // so that one pass takes many
		case <-time.After(wait):
		}
	}
}

// attend writes back what the worker remembers, and waits for the verdict.
func (r *Runner) attend(ctx context.Context, token int64) error {
	b, found, err := breaks.ByToken(ctx, r.DB, token)
	if err != nil || !found {
		return err
	}
	testimony, remembered := r.witness.recall(r.Jobs.River.ID(), b)
	warned := false
	for some := range slices.Chunk(remembered, writeBackAtOnce) {
		if testimony.Misses && !warned && b.Verdict != breaks.Recalled {
			if err := breaks.Warn(ctx, r.DB, token); err != nil {
				return err
			}
			warned = true
		}
		misses, err := r.writeBack(ctx, some, b.LostFrom)
		if err != nil {
			return err
		}
		if misses && !testimony.Misses {
			// At once, since a second try would find the attempts there.
			testimony.Misses = true
			r.witness.noteMissing(b.AliveAt)
		}
	}
	if err := breaks.Testify(ctx, r.DB, token, testimony); err != nil {
		return err
	}
	for {
		verdict, err := breaks.Judge(ctx, r.DB, token)
		if err != nil {
			return err
		}
		if verdict != breaks.Open {
			return r.logVerdict(ctx, b, testimony)
		}
		if err := pg.Pause(ctx, 10, 2*inquiryPoll); err != nil {
			return err
		}
	}
}

func (r *Runner) logVerdict(ctx context.Context, before breaks.Break, t breaks.Testimony) error {
	b, found, err := breaks.ByToken(ctx, r.DB, before.Token)
	if !found || b.Verdict == breaks.Intact || !b.DismissedAt.IsZero() || (before.Verdict != breaks.Open && !t.Misses) {
		return err
	}
	message := "the database has lost commits; workers have written back every attempt, so no call is repeated"
	if b.Verdict == breaks.Doubt {
		message = "the database may have lost commits; what could have been sent in that time becomes unknown: see `towpath recover`"
	}
	r.Log.Warn(message, zap.String("cause", b.Cause), zap.Time("lost_from", b.LostFrom), zap.Time("lost_until", b.LostUntil),
		zap.Int("attempts_written_back", b.Attempts), zap.Strings("silent_workers", b.Silent))
	return nil
}

// writeBack gives the database the attempts that it lacks, and reports whether it had acknowledged any of those.
func (r *Runner) writeBack(ctx context.Context, some []memory, lostFrom time.Time) (misses bool, _ error) {
	lost, errs := make([]bool, len(some)), make([]error, len(some))
	var wg sync.WaitGroup
	for i, m := range some {
		if m.Step == breaks.NoStep {
			wg.Go(func() { lost[i], errs[i] = r.recallEffect(ctx, m.Attempt) }) // these share statements
		} else {
			lost[i], errs[i] = r.recallStep(ctx, m.Attempt)
		}
	}
	wg.Wait()
	var missing []breaks.Attempt
	for i, m := range some {
		// An older one is not lost. Retention has deleted it.
		if lost[i] && m.StartedAt.After(lostFrom.Add(-clockSlack)) {
			missing = append(missing, m.Attempt)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return false, err
	}
	added, err := breaks.WriteBack(ctx, r.DB, r.Jobs.River.ID(), missing)
	return added > 0, err
}

var reportedClasses = map[string]retry.Class{
	"succeeded": retry.Succeeded, "failed": retry.Permanent, "not_applied": retry.NotApplied, "unknown": retry.Doubtful,
}

// recallEffect gives an effect the outcome of an attempt, and reports whether the attempt's own row is lost.
func (r *Runner) recallEffect(ctx context.Context, a breaks.Attempt) (lost bool, _ error) {
	e, err := r.Effects.Load(ctx, effects.Selector{Key: effects.Key{Tenant: a.Tenant, ID: a.ID}})
	if err != nil {
		return true, unlessGone(err)
	}
	_, err = r.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		lost = !e.CreatedAt.Equal(a.CreatedAt) || !s.Made(a.Number, a.Token)
		switch {
		case lost && a.Outcome == "succeeded" && slices.Equal(e.Digest, a.Digest):
			s.RecallSuccess(now, a.Output, a.Reference)
		case lost, a.Outcome == "", a.Outcome == "succeeded" && a.Output == "", s.Superseded(a.Number):
		default:
			s.Report(now, effects.Report{Attempt: a.Number, Class: reportedClasses[a.Outcome], Output: a.Output, Error: a.Error, Reference: a.Reference})
		}
		return nil
	})
	return lost, err
}

// recallStep is recallEffect for a plan's step.
func (r *Runner) recallStep(ctx context.Context, a breaks.Attempt) (lost bool, _ error) {
	p, err := r.Plans.Load(ctx, plans.Selector{Key: plans.Key{Tenant: a.Tenant, ID: a.ID}})
	if err != nil {
		return true, unlessGone(err)
	}
	at := p.Info
	lost = !p.CreatedAt.Equal(a.CreatedAt) || at.Done < a.Step || (at.Done == a.Step && at.Attempt < a.Number)
	if at.Done == a.Step && at.Begun && a.Outcome == "succeeded" && a.Output != "" && slices.Equal(p.Digest, a.Digest) {
		plan := checkpoint.Plan[json.RawMessage, json.RawMessage]{Key: p.ID, MaxResult: r.MaxPayload}
		err = plan.Report(ctx, r.Plans.Checkpoints(nil, p), checkpoint.Step[json.RawMessage]{Index: a.Step, Attempt: at.Attempt}, json.RawMessage(a.Output))
	}
	return lost, err
}

func unlessGone(err error) error {
	if errors.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// writeBackOne is for an attempt that ends after the database has lost its start.
func (r *Runner) writeBackOne(ctx context.Context, a breaks.Attempt) error {
	// Its row first, in case its effect is being made again just now.
	err := pg.Retry(ctx, func() error {
		_, err := breaks.WriteBack(ctx, r.DB, r.Jobs.River.ID(), []breaks.Attempt{a})
		return err
	})
	if err == nil && a.Step == breaks.NoStep {
		_, err = r.recallEffect(ctx, a)
	} else if err == nil {
		_, err = r.recallStep(ctx, a)
	}
	return err
}

// askProviders has a reconciliation pass made if one is due for what a break has left unknown. It returns when to look again.
func (r *Runner) askProviders(ctx context.Context) (wait time.Duration, err error) {
	wait = idlePassPoll
	err = r.DB.Transact(ctx, func(tx *pg.Tx) error {
		anyUnknown, recent, due, err := breaks.TakePass(ctx, tx)
		switch {
		case recent:
			wait = passPoll
		case anyUnknown:
			wait = 10 * passPoll
		}
		if err == nil && due {
			_, err = r.Effects.RequestPass(ctx, tx, effects.Scope{})
		}
		return err
	})
	return wait, err
}

// noteDoubt is called when a break has made something unknown.
func (r *Runner) noteDoubt() {
	select {
	case r.doubted <- struct{}{}:
	default:
	}
}

// awaitVerdict holds a job while calls must wait. It gives the job back if the worker is stopping.
func (r *Runner) awaitVerdict(ctx context.Context, callsWait func() (bool, error)) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.draining:
			return river.JobSnooze(0)
		case <-time.After(inquiryPoll):
		}
		if wait, err := callsWait(); err != nil || !wait {
			return err
		}
	}
}
