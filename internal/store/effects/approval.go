package effects

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/jobs"
)

// KindAuthorizer is the kind of the definition that a worker with an authorizer records for each
// effect that it handles. A worker without one never removes it, and sends no effect of that name.
const KindAuthorizer jobs.Kind = "authorizer"

// needsAuthorizerSQL tests whether the effect with the given name has such a definition.
func needsAuthorizerSQL(name string) string {
	return `EXISTS (SELECT FROM towpath.definition d WHERE d.kind = '` + string(KindAuthorizer) + `' AND d.name = ` + name + ` OFFSET 0)`
}

// liveSQL tests whether a live worker has a definition of the given kind and name.
func liveSQL(kind jobs.Kind, name string) string {
	return `EXISTS (SELECT FROM towpath.worker_lease WHERE expires_at > clock_timestamp() AND '` + string(kind) + `:' || ` + name + ` = ANY (handles))`
}

// RequireAuthorizer records that definition, for a worker that did not when it started.
func (s *Store) RequireAuthorizer(ctx context.Context, name, queue string) error {
	return definitions.AddIfMissing(ctx, s.db, KindAuthorizer, name, queue)
}

// AuthorizerIsUp reports whether a live worker that handles an effect has an authorizer.
func (s *Store) AuthorizerIsUp(ctx context.Context, name string) (bool, error) {
	return pg.One(ctx, s.db, `SELECT WHERE `+liveSQL(KindAuthorizer, "$1::text"), []any{name})
}

// LiftApproval lets workers with no authorizer send the effects of a name again, and records who allowed that.
func (s *Store) LiftApproval(ctx context.Context, name string, by audit.Operator) error {
	up, err := s.AuthorizerIsUp(ctx, name)
	if err != nil {
		return err
	}
	if up {
		return fault.New(fault.Conflict, "a worker with an authorizer still handles effect %q, and would require approval again: stop it first", name)
	}
	err = s.db.Transact(ctx, func(tx *pg.Tx) error {
		lifted, err := definitions.Remove(ctx, tx, KindAuthorizer, name)
		if err != nil {
			return err
		}
		if !lifted {
			return fault.New(fault.NotFound, "effect %q does not need approval, so there is nothing to lift: check the name", name)
		}
		return audit.RecordApprovalLift(ctx, tx, name, by)
	})
	if err != nil {
		return err
	}
	return s.Nudge(ctx, "", []string{name})
}

// Approval is the name of an effect that only a worker with an authorizer may send.
type Approval struct {
	Effect       string `json:"effect"`
	Handled      bool   `json:"handled"`       // by a live worker
	AuthorizerUp bool   `json:"authorizer_up"` // one of those has an authorizer
}

// Approvals returns them all, by name.
func Approvals(ctx context.Context, q pg.Querier) ([]Approval, error) {
	all := []Approval{}
	err := q.Query(ctx, `
		SELECT name, `+liveSQL(jobs.KindEffect, "name")+`, `+liveSQL(KindAuthorizer, "name")+`
		FROM towpath.definition WHERE kind = $1 ORDER BY name`, []any{string(KindAuthorizer)}, func(row pg.Row) error {
		var a Approval
		err := row.Scan(&a.Effect, &a.Handled, &a.AuthorizerUp)
		all = append(all, a)
		return err
	})
	return all, err
}

// Lift is the audit record of LiftApproval. The database refuses to change one.
type Lift struct {
	Effect string    `json:"effect"`
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Lifts returns them all, oldest first.
func Lifts(ctx context.Context, q pg.Querier) ([]Lift, error) {
	all := []Lift{}
	err := q.Query(ctx, `SELECT name, actor, reason, lifted_at FROM towpath.approval_lift ORDER BY pk`, nil, func(row pg.Row) error {
		var l Lift
		err := row.Scan(&l.Effect, &l.Actor, &l.Reason, pg.Time(&l.At))
		all = append(all, l)
		return err
	})
	return all, err
}
