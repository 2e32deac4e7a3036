package effects

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
)

const (
	// ChecksAtOnce is how many queries one share of a pass has under way.
	ChecksAtOnce = 4
	// A long pass gives its slot in the queue back this often.
	passSlice = 10 * time.Second
	// CheckMargin is by how much the lease on an effect or a plan outlasts its query, for saving the answer.
	CheckMargin = 10 * time.Second
)

// Checker asks a provider what became of the effects of one subject.
type Checker struct {
	// Ask must return soon after its context ends.
	Ask     func(ctx context.Context, e Effect) Answer
	Source  string // for the audit record
	Timeout time.Duration
	Lag     time.Duration // how far the answers may trail the provider's truth

	Provider string        // of the evidence; OwnProvider if empty
	Every    time.Duration // the least time between two queries about an effect, unless a pass names it
}

// Answer is what a provider said. With no outcome it means "ask later".
type Answer struct {
	Outcome           Outcome
	Output, Reference string
	Failure           string // see Finding
	Err               error  // why the provider could not be asked, if that is why there is no outcome
}

// Undecided says why an answer has settled nothing. Refusal is why it was not accepted, if it was not.
func (a Answer) Undecided(refusal error) string {
	switch {
	case refusal != nil:
		return fault.Text(fmt.Sprintf("the provider said %s, but %.500v", a.Outcome, refusal))
	case a.Err != nil:
		return fault.Text(fmt.Sprintf("%.500v", a.Err))
	case a.Outcome != "":
		return fmt.Sprintf("the provider said %s, which is about another attempt or contradicts other evidence", a.Outcome)
	}
	return "the provider could not say yet"
}

// CheckNext checks whatever in a share has gone longest unchecked, and reports whether there was any.
type CheckNext func(ctx context.Context, sh Share) (found bool, err error)

// CheckWith returns the CheckNext of a checker's effects.
func (s *Store) CheckWith(checker *Checker) CheckNext {
	return func(ctx context.Context, sh Share) (bool, error) { return s.checkNext(ctx, sh, checker) }
}

// WorkPass is the job of one share of a pass. Find returns how this worker
// checks a subject, or nil. Once draining is closed, the rest is left to another worker.
func (s *Store) WorkPass(ctx context.Context, job dispatch.Job, draining <-chan struct{}, find func(Subject) CheckNext) error {
	sh, open, err := s.openShare(ctx, job.Row)
	if err != nil || !open {
		return err
	}
	checkNext := find(sh.Subject)
	if checkNext == nil {
		if handled, snooze := job.PutBack(ctx, sh.String()); handled {
			return snooze
		}
		return s.closeShare(ctx, sh, true)
	}

	var wg sync.WaitGroup
	var exhausted atomic.Bool
	errs := make([]error, ChecksAtOnce)
	began := time.Now()
	for i := range errs {
		wg.Go(func() {
			for more := true; more && errs[i] == nil && time.Since(began) < passSlice; {
				select {
				case <-draining:
					return
				default:
				}
				more, errs[i] = checkNext(ctx, sh)
				if !more {
					exhausted.Store(true)
				}
			}
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if !exhausted.Load() {
		return river.JobSnooze(0)
	}
	return s.closeShare(ctx, sh, false)
}

// The time is noted when an effect is taken, not when it has been checked. So one
// that hangs or kills its checker goes to the back too, and a pass takes none twice.
var claimCheckSQL = `
	WITH claimed AS (
		UPDATE towpath.effect
		SET checked_at = towpath.clock(), check_answer = NULL, check_owner = $6, check_until = towpath.clock() + $7::bigint * interval '1 microsecond'
		WHERE pk = (
			SELECT pk FROM towpath.effect
			WHERE ($1 = '' OR tenant = $1) AND ($2::bigint = 0 OR pk = $2) AND status = 'unknown' AND name = $3
			  AND (compensates IS NOT NULL) = $4 AND greatest(checked_at, unknown_since) <= $5
			  AND ($2::bigint <> 0 OR checked_at IS NULL OR checked_at < unknown_since
			       OR checked_at <= $5::timestamptz - $8::bigint * interval '1 microsecond')
			  AND tenant <> ALL ($9::text[])
			  AND (check_owner IS NULL OR check_until < towpath.clock() OR NOT EXISTS (SELECT FROM towpath.worker_lease WHERE id = check_owner))
			ORDER BY greatest(checked_at, unknown_since) LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
		RETURNING *)
	SELECT ` + columnsSQL("true", "false") + `, e.checked_at FROM claimed e`

func (s *Store) checkNext(ctx context.Context, sh Share, checker *Checker) (found bool, err error) {
	// Counted from before the claim, so the query ends before the effect's lease does.
	askCtx, cancel := context.WithTimeout(ctx, checker.Timeout+time.Second)
	defer cancel()
	var e Effect
	var askedAt time.Time
	worker := s.jobs.River.ID()
	err = s.db.Transact(ctx, func(tx *pg.Tx) error {
		e = Effect{} // what an earlier try claimed was rolled back
		args := []any{
			sh.Tenant, sh.PK, sh.Name, sh.Compensations, sh.Since, worker,
			(checker.Timeout + CheckMargin).Microseconds(), checker.Every.Microseconds(), sh.Resting(),
		}
		return tx.Query(ctx, claimCheckSQL, args, func(row pg.Row) (err error) {
			e, err = scanEffect(row, time.Now(), &askedAt)
			return err
		})
	})
	if err != nil || e.PK == 0 {
		return false, err
	}

	answer := checker.Ask(askCtx, e)
	sh.Heard(e.Tenant, answer)
	res := NewResolution{
		Actor: worker, Source: checker.Source, Proof: "check:" + rand.Text(),
		Finding: Finding{
			Outcome: answer.Outcome, Output: answer.Output, Reference: answer.Reference, Failure: answer.Failure,
			Note: "the provider was asked by a reconciliation pass", AskedAt: askedAt, Lag: checker.Lag,
		},
	}
	if answer.Outcome == OutcomeNotApplied {
		// Noted before the query. A success, though, may be any attempt's.
		res.Attempt = e.Attempt
	}
	res.Evidence = &Evidence{
		Provider: cmp.Or(checker.Provider, OwnProvider), DeliveryID: res.Proof, EventType: checker.Source, Outcome: answer.Outcome, Attempt: res.Attempt,
		Proof: res.Proof, ResourceID: answer.Reference, Verifier: worker, Result: []byte(answer.Output), OccurredAt: askedAt,
		Failure: answer.Failure,
	}
	err = s.endCheck(ctx, sh, e, askedAt, res, answer.Undecided(nil))
	if _, refused := errors.AsType[*fault.Error](err); refused { // asked too early, or a success with no result
		err = s.endCheck(ctx, sh, e, askedAt, NewResolution{}, answer.Undecided(err))
	}
	return true, err
}

// endCheck applies an answer, if there is one, counts it and gives the effect's lease back.
func (s *Store) endCheck(ctx context.Context, sh Share, asked Effect, askedAt time.Time, res NewResolution, ifUndecided string) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		counted := res.Outcome
		if res.Outcome != "" {
			e, err := Lock(ctx, tx, asked.Again())
			if err != nil {
				return err
			}
			// Only a person may overrule a flag, and the same answer would go on record at every pass.
			verdict := Contradicts
			if !e.Flagged || res.Outcome != OutcomeNotApplied {
				if verdict, _, err = s.Admit(ctx, tx, e, res); err != nil {
					return err
				}
			}
			if verdict == Stale || verdict == Contradicts {
				counted = ""
			}
		}
		err := pg.Exec(ctx, tx, `
			UPDATE towpath.effect SET check_owner = NULL, check_until = NULL, check_answer = CASE WHEN $3 AND status = 'unknown' THEN $4::text END
			WHERE pk = $1 AND checked_at = $2`, asked.PK, askedAt, counted == "", ifUndecided)
		if err != nil {
			return err
		}
		return sh.Count(ctx, tx, counted)
	})
}
