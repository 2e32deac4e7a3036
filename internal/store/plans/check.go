package plans

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Checker asks a provider what became of the steps that made the plans of one name unknown.
type Checker struct {
	// Ask must return soon after its context ends.
	Ask     func(ctx context.Context, p Plan, item []byte) effects.Answer
	Timeout time.Duration
	Lag     time.Duration // how far the answers may trail the provider's truth
}

// CheckWith returns how a reconciliation pass checks a checker's plans.
func (s *Store) CheckWith(checker Checker) effects.CheckNext {
	return func(ctx context.Context, sh effects.Share) (bool, error) { return s.checkNext(ctx, sh, checker) }
}

// As for an effect, the time is noted when a plan is taken, so a pass takes none twice. A plan that
// the first release left unknown has no unknown_at, and its first check stands in for that.
const claimCheckSQL = `
	UPDATE towpath.plan
	SET checked_at = towpath.clock(), unknown_at = coalesce(unknown_at, towpath.clock()),
	    check_answer = NULL, check_owner = $4, check_until = towpath.clock() + $5::bigint * interval '1 microsecond'
	WHERE pk = (
		SELECT pk FROM towpath.plan
		WHERE ($1 = '' OR tenant = $1) AND status = 'unknown' AND name = $2 AND greatest(checked_at, unknown_at, created_at) <= $3
		  AND tenant <> ALL ($6::text[]) AND ($7::bigint = 0 OR pk = $7)
		  AND (check_owner IS NULL OR check_until < towpath.clock() OR NOT EXISTS (SELECT FROM towpath.worker_lease WHERE id = check_owner))
		ORDER BY greatest(checked_at, unknown_at, created_at) LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
	RETURNING pk, checked_at, greatest(unknown_at, lost_step_lands_by)`

func (s *Store) checkNext(ctx context.Context, sh effects.Share, checker Checker) (found bool, err error) {
	// Counted from before the claim, so the query ends before the plan's lease does.
	askCtx, cancel := context.WithTimeout(ctx, checker.Timeout+time.Second)
	defer cancel()
	var p Plan
	var askedAt, unknownAt time.Time
	err = s.db.Transact(ctx, func(tx *pg.Tx) (err error) {
		var pk int64
		args := []any{sh.Tenant, sh.Name, sh.Since, s.jobs.River.ID(), (checker.Timeout + effects.CheckMargin).Microseconds(), sh.Resting(), sh.PK}
		found, err = pg.One(ctx, tx, claimCheckSQL, args, &pk, &askedAt, &unknownAt)
		if err == nil && found {
			p, err = Get(ctx, tx, Selector{PK: pk, Items: true})
		}
		return err
	})
	if err != nil || !found {
		return false, err
	}
	items, err := payload.Decode[[]json.RawMessage](p.Items)
	if err != nil {
		return true, err
	}

	answer := checker.Ask(askCtx, p, items[p.Info.Done])
	sh.Heard(p.Tenant, answer)
	// The call may still have been on its way, or not yet have shown at the provider.
	tooEarly := askedAt.Before(unknownAt.Add(checker.Lag)) || askedAt.Before(p.Info.Deadline.Add(checker.Lag))
	if answer.Outcome == effects.OutcomeNotApplied && tooEarly {
		err = fault.New(fault.Pending, "it was asked too early to rule the call out")
	} else {
		err = s.endCheck(ctx, sh, p, askedAt, answer, answer.Undecided(nil))
	}
	if _, refused := errors.AsType[*fault.Error](err); refused {
		err = s.endCheck(ctx, sh, p, askedAt, effects.Answer{}, answer.Undecided(err))
	}
	return true, err
}

// endCheck applies an answer, if there is one, counts it and gives the plan's lease back.
func (s *Store) endCheck(ctx context.Context, sh effects.Share, asked Plan, askedAt time.Time, answer effects.Answer, ifUndecided string) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		if answer.Outcome != "" {
			if err := s.admitAnswer(ctx, tx, asked, answer); err != nil {
				return err
			}
		}
		err := pg.Exec(ctx, tx, `
			UPDATE towpath.plan SET check_owner = NULL, check_until = NULL, check_answer = CASE WHEN $3 AND status = 'unknown' THEN $4::text END
			WHERE pk = $1 AND checked_at = $2`, asked.PK, askedAt, answer.Outcome == "", ifUndecided)
		if err != nil {
			return err
		}
		return sh.Count(ctx, tx, answer.Outcome)
	})
}

// admitAnswer refuses an answer that does not count with a *fault.Error.
func (s *Store) admitAnswer(ctx context.Context, tx *pg.Tx, asked Plan, answer effects.Answer) error {
	p, err := Get(ctx, tx, Selector{PK: asked.PK, Lock: true})
	if err != nil {
		return err
	}
	if !p.CreatedAt.Equal(asked.CreatedAt) || !bytes.Equal(p.Saved.State, asked.Saved.State) || p.Info.Revision != asked.Info.Revision {
		return fault.New(fault.Conflict, "the plan changed while the provider was being asked")
	}
	if answer.Outcome == effects.OutcomeNotApplied {
		// Such a step is unknown again if the result that was given for it did not decode.
		succeeded, err := pg.One(ctx, tx, `SELECT FROM towpath.resolution WHERE plan_pk = $1 AND step = $2 AND outcome = 'succeeded' LIMIT 1`,
			[]any{p.PK, p.Info.Done})
		if err != nil {
			return err
		}
		if succeeded {
			return fault.New(fault.Conflict, "only a person may overrule evidence that the step succeeded")
		}
	}
	return s.admit(ctx, tx, p, Evidence{
		Finding: checkpoint.Finding{Step: p.Info.Done, Attempt: p.Info.Attempt, Outcome: checkpoint.Outcome(answer.Outcome), Result: []byte(answer.Output)},
		Actor:   s.jobs.River.ID(), Source: "check", Proof: "check:" + rand.Text(),
		Note: "the provider was asked by a reconciliation pass", Reference: answer.Reference,
	})
}
