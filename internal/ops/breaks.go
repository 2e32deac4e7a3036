package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// ShowBreaks returns the breaks, and what each has left unknown, by its PK. It only reads.
// One tenant's view counts only that tenant's work. Counting stops at limit, unless that is 0.
func ShowBreaks(ctx context.Context, v store.Viewer, limit int) (breaks.Status, map[int64]breaks.Unknown, error) {
	tenant, err := store.Enter(ctx, v, nil)
	if err != nil {
		return breaks.Status{}, nil, err
	}
	if !store.OneTenant(v) {
		tenant = ""
	}
	q := store.Of(v).DB.Reader()
	status, err := breaks.ReadStatus(ctx, q)
	if err != nil || len(status.Breaks) == 0 {
		return status, nil, err
	}
	unknown, err := breaks.UnknownByBreak(ctx, q, tenant, limit)
	return status, unknown, err
}

// DeclareBreak says that the database may have lost any commit since a time, though nothing showed it. Calls
// wait until a worker has closed the inquiry. Then whatever could have been sent in that time becomes unknown.
func DeclareBreak(ctx context.Context, v store.Viewer, since time.Time, by Operator) error {
	if err := enterForBreak(ctx, v, by); err != nil {
		return err
	}
	return store.Of(v).DB.Transact(ctx, func(tx *pg.Tx) error {
		pk, err := breaks.Declare(ctx, tx, since)
		if err != nil {
			return err
		}
		return audit.RecordBreakAction(ctx, tx, pk, "declare", by)
	})
}

// DismissBreak says that the latest break lost nothing. Whatever is unknown only because of it is resolved as not
// applied, and so is sent. It returns how much that was, also with an error. Calling it again finishes the rest.
func DismissBreak(ctx context.Context, v store.Viewer, by Operator) (released breaks.Unknown, err error) {
	if err := enterForBreak(ctx, v, by); err != nil {
		return released, err
	}
	s := store.Of(v)
	var b breaks.Break
	err = s.DB.Transact(ctx, func(tx *pg.Tx) (err error) {
		if b, err = breaks.Dismiss(ctx, tx); err != nil || !b.DismissedAt.IsZero() {
			return err
		}
		return audit.RecordBreakAction(ctx, tx, b.PK, "nothing-lost", by)
	})
	// In rounds, since a worker that read the break just before may still make more unknown.
	for err == nil {
		before := released
		if err = releaseDoubted(ctx, s, b.PK, by, &released); released == before {
			break
		}
	}
	return released, err
}

func enterForBreak(ctx context.Context, v store.Viewer, by Operator) error {
	if strings.TrimSpace(by.Reason) == "" || strings.TrimSpace(by.Actor) == "" {
		return fault.New(fault.Invalid, "saying what a break has lost needs an actor and a reason, for the audit record")
	}
	return store.EnterForAll(ctx, v, "a break")
}

// releaseDoubted resolves what dismissed breaks have left unknown, each in its own transaction, and adds to the counts.
func releaseDoubted(ctx context.Context, s *store.Stores, breakPK int64, by Operator, released *breaks.Unknown) error {
	all, err := breaks.Doubted(ctx, s.DB.Reader())
	if err != nil {
		return err
	}
	proof := fmt.Sprintf("break %d lost nothing", breakPK)
	for _, subject := range all {
		stands, err := breaks.StillDismissed(ctx, s.DB, breakPK)
		if err != nil {
			return err
		}
		if !stands {
			return fault.New(fault.Conflict, "a worker has just reported that break %d did lose commits, so the rest stays unknown", breakPK)
		}
		release, count := releaseEffect, &released.Effects
		if subject.Plan {
			release, count = releasePlan, &released.Plans
		}
		switch err := release(ctx, s, subject, proof, by); {
		case err == nil:
			*count++
		case errors.Is(err, fault.Conflict), errors.Is(err, fault.NotFound): // a Check or a person was first
		default:
			return fmt.Errorf("resolve %q of tenant %q: %w", subject.ID, subject.Tenant, err)
		}
	}
	return nil
}

// breakSource is the source in the audit records of those resolutions.
const breakSource = "recover"

func releaseEffect(ctx context.Context, s *store.Stores, subject breaks.Subject, proof string, by Operator) error {
	return s.DB.Transact(ctx, func(tx *pg.Tx) error {
		e, err := effects.Lock(ctx, tx, effects.Selector{Key: effects.Key{Tenant: subject.Tenant, ID: subject.ID}})
		if err != nil {
			return err
		}
		// A flag is evidence that a call went through. A word about the whole break must not overrule that.
		if e.Status != effects.Unknown || e.Flagged {
			return fault.New(fault.Conflict, "there is other evidence about effect %q", e.ID)
		}
		_, _, err = s.Effects.Admit(ctx, tx, e, effects.NewResolution{
			Finding: effects.Finding{Outcome: effects.OutcomeNotApplied, Attempt: subject.Attempt, Note: by.Reason, ByPerson: true, NeverBegun: true},
			Actor:   by.Actor, Source: breakSource, Proof: proof,
		})
		return err
	})
}

func releasePlan(ctx context.Context, s *store.Stores, subject breaks.Subject, proof string, by Operator) error {
	p, err := s.Plans.Load(ctx, plans.Selector{Key: plans.Key{Tenant: subject.Tenant, ID: subject.ID}})
	if err == nil {
		err = s.Plans.NoteNothingLost(ctx, p)
	}
	if err != nil {
		return err
	}
	return s.Plans.Admit(ctx, p.Key, p.Info.Revision, plans.Evidence{
		Finding: checkpoint.Finding{Step: subject.Step, Attempt: subject.Attempt, Outcome: checkpoint.NotApplied},
		Actor:   by.Actor, Source: breakSource, Proof: proof, Note: by.Reason,
	})
}
