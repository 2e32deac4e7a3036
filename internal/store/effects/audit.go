package effects

import (
	"cmp"
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// Resolution is an audit record. The database refuses to change one.
type Resolution struct {
	Step, Attempt                 int // Step is a plan's
	Outcome                       Outcome
	Actor, Source, Evidence, Note string
	Reference                     string
	From, To                      Status
	Flagged                       bool
	At                            time.Time
}

// NewResolution is a finding, with who gave it and how.
type NewResolution struct {
	Finding

	Actor, Source, Proof string
	// Evidence is kept with a provider's evidence. It is nil for a person's.
	Evidence *Evidence
}

// Admit is the last step of every resolution, on an effect that tx has locked. It
// keeps the evidence, changes the status, adds the audit record and inserts the next job.
func (s *Store) Admit(ctx context.Context, tx *pg.Tx, before Effect, r NewResolution) (verdict Verdict, after Effect, err error) {
	if r.Evidence != nil && r.Attempt <= before.Attempt { // a later attempt is refused below
		// Evidence commits with all that follows from it, so a second delivery has nothing left to do.
		if added, err := keep(ctx, tx, before, *r.Evidence); err != nil || !added {
			return Duplicate, before, err
		}
	}
	if failed, err := sinceFailed(ctx, tx, before, r.Finding); err != nil || failed {
		return Stale, before, err
	}
	settles := before.Policy.Settles
	if before.Attempt == 0 { // no attempt has stored a policy yet
		if settles, err = definedToSettle(ctx, tx, before.Name); err != nil {
			return "", before, err
		}
	}
	after, err = s.ApplyIn(ctx, tx, before, func(now time.Time, s *State) (err error) {
		s.Policy.Settles = settles
		verdict, err = s.Resolve(now, r.Finding)
		return err
	})
	if err != nil || (verdict != Applied && verdict != Kept && verdict != Contradicts) {
		return verdict, after, err
	}
	return verdict, after, audit.RecordResolution(ctx, tx, audit.Resolution{
		Tenant: after.Tenant, SubjectID: after.ID, EffectPK: after.PK, Attempt: cmp.Or(r.Attempt, after.Attempt), Outcome: string(r.Outcome),
		Actor: r.Actor, Source: r.Source, Evidence: r.Proof, Note: r.Note, Reference: r.Reference,
		From: string(before.Status), To: string(after.Status), Flagged: verdict == Contradicts,
	})
}

// Resolutions returns the audit records of some effects, by PK and in order.
func (s *Store) Resolutions(ctx context.Context, pks ...int64) (map[int64][]Resolution, error) {
	return s.resolutions(ctx, "effect_pk", pks)
}

// PlanResolutions returns the audit records of a plan, in order.
func (s *Store) PlanResolutions(ctx context.Context, pk int64) ([]Resolution, error) {
	all, err := s.resolutions(ctx, "plan_pk", []int64{pk})
	return all[pk], err
}

func (s *Store) resolutions(ctx context.Context, subject string, pks []int64) (map[int64][]Resolution, error) {
	all := map[int64][]Resolution{}
	err := s.db.Query(ctx, `
		SELECT `+subject+`, coalesce(step, 0), attempt, outcome, actor, source, evidence, note, reference,
		       from_status, to_status, flagged, resolved_at
		FROM towpath.resolution WHERE `+subject+` = ANY ($1::bigint[]) ORDER BY pk`, []any{pks}, func(row pg.Row) error {
		var pk int64
		var r Resolution
		err := row.Scan(&pk, &r.Step, &r.Attempt, (*string)(&r.Outcome), &r.Actor, &r.Source, &r.Evidence, &r.Note, &r.Reference,
			(*string)(&r.From), (*string)(&r.To), &r.Flagged, pg.Time(&r.At))
		all[pk] = append(all[pk], r)
		return err
	})
	return all, err
}

// Action is something that an operator did to an effect.
type Action struct {
	Action, Actor, Reason string
	At                    time.Time
}

// Actions returns what operators have done to an effect, in order.
func (s *Store) Actions(ctx context.Context, pk int64) (all []Action, err error) {
	err = s.db.Query(ctx, `SELECT action, actor, reason, taken_at FROM towpath.action WHERE effect_pk = $1 ORDER BY pk`,
		[]any{pk}, func(row pg.Row) error {
			var a Action
			err := row.Scan(&a.Action, &a.Actor, &a.Reason, pg.Time(&a.At))
			all = append(all, a)
			return err
		})
	return all, err
}
