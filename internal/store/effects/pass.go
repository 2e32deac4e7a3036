package effects

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Subject is what one checker can ask about: an effect's calls, their compensations, or the steps of a plan.
type Subject struct {
	Name          string
	Compensations bool
	Plans         bool
}

// String is the name under which a worker's lease lists the checker. servedSQL spells it too.
func (s Subject) String() string {
	switch {
	case s.Plans:
		return "plan:" + s.Name
	case s.Compensations:
		return "compensation:" + s.Name
	}
	return "call:" + s.Name
}

// servedSQL tests whether a live worker can check the subject of p.
var servedSQL = liveSQL(jobs.KindReconcile, `CASE WHEN p.plans THEN 'plan:' WHEN p.compensations THEN 'compensation:' ELSE 'call:' END || p.name`)

// CheckablePlanSQL is a condition on a row of towpath.plan: it is unknown, and a worker has had a Check for it. A pass leaves the others out.
const CheckablePlanSQL = `status = 'unknown' AND EXISTS (
	SELECT FROM towpath.definition d WHERE d.kind = '` + string(jobs.KindReconcile) + `' AND d.name = 'plan:' || plan.name OFFSET 0)`

// Scope says what a pass takes. A zero field selects all.
type Scope struct {
	Tenant string
	PK     int64 // of an effect
	OfPlan bool  // PK is a plan's
}

// Pass is a reconciliation pass that has been asked for. It has one share for each subject.
type Pass struct {
	shares   []int64
	unserved int
}

// Counts is how a pass went.
type Counts struct {
	Succeeded, NotApplied, Undecided, Skipped, Unserved int
}

// All passes share a hint, which only has their waiters look again.
const passHint = "pass"

// PassTable describes the pass table to the reaper.
func (s *Store) PassTable() lease.Table {
	return lease.Table{Name: "pass", Kind: jobs.KindReconcile, Key: "pk"}
}

var requestSQL = `
	WITH waiting AS (
		SELECT p.*, ` + servedSQL + ` AS served FROM (
			SELECT name, compensates IS NOT NULL AS compensations, false AS plans, count(*) AS found FROM towpath.effect
			WHERE status = 'unknown' AND ($1 = '' OR tenant = $1) AND ($2::bigint = 0 OR pk = $2) AND NOT $4::boolean GROUP BY 1, 2
			UNION ALL
			SELECT name, false, true, count(*) FROM towpath.plan
			WHERE ` + CheckablePlanSQL + ` AND ($1 = '' OR tenant = $1) AND ($2 = 0 OR $4 AND pk = $2) GROUP BY 1) p),
	forgotten AS (
		DELETE FROM towpath.pass WHERE pk = ANY (ARRAY(
			SELECT pk FROM towpath.pass WHERE due_at IS NULL AND created_at < (SELECT towpath.clock()) - interval '1 day'
			FOR UPDATE SKIP LOCKED))),
	added AS (
		INSERT INTO towpath.pass (tenant, effect_pk, name, compensations, plans, found, queue, priority, job_id, due_at, created_at)
		SELECT nullif($1, ''), nullif($2, 0), name, compensations, plans, found, $3, 1, towpath.next_job_id(), now, now
		FROM waiting, towpath.clock() AS now WHERE served
		RETURNING pk, queue, priority, job_id, due_at)
	SELECT pk, 0, towpath.add_job('` + string(jobs.KindReconcile) + `', pk, queue, priority, due_at, job_id) FROM added
	UNION ALL
	SELECT 0, found, 0 FROM waiting WHERE NOT served`

// RequestPass adds a pass and its jobs. It covers the effects and plans that are unknown
// now, and that a live worker can check.
func (s *Store) RequestPass(ctx context.Context, tx *pg.Tx, scope Scope) (p Pass, err error) {
	err = tx.Query(ctx, requestSQL, []any{scope.Tenant, scope.PK, jobs.QueueMaintenance, scope.OfPlan}, func(row pg.Row) error {
		var share int64
		var unserved int
		err := row.Scan(&share, &unserved, nil)
		p.unserved += unserved
		if share != 0 {
			p.shares = append(p.shares, share)
		}
		return err
	})
	if len(p.shares) > 0 {
		s.jobs.AnnounceAfter(ctx, tx, jobs.QueueMaintenance, 0)
	}
	return p, err
}

var countsSQL = `
	SELECT coalesce(bool_and(due_at IS NULL OR stranded), true),
	       coalesce(sum(succeeded), 0), coalesce(sum(not_applied), 0), coalesce(sum(undecided), 0),
	       coalesce(sum(unasked) FILTER (WHERE NOT stranded), 0), coalesce(sum(unasked) FILTER (WHERE stranded), 0)
	FROM towpath.pass p, LATERAL (
		SELECT greatest(found - succeeded - not_applied - undecided, 0) AS unasked,
		       unserved OR (due_at IS NOT NULL AND NOT ` + servedSQL + `) AS stranded) s
	WHERE pk = ANY ($1::bigint[])`

// AwaitPass waits until each share of a pass is over, or has no worker left that could do it.
func (s *Store) AwaitPass(ctx context.Context, p Pass) (Counts, error) {
	counts := Counts{Unserved: p.unserved}
	if len(p.shares) == 0 {
		return counts, nil
	}
	err := s.bus.Await(ctx, passHint, func() (over bool, err error) {
		var c Counts
		if _, err = pg.One(ctx, s.db, countsSQL, []any{p.shares}, &over, &c.Succeeded, &c.NotApplied, &c.Undecided, &c.Skipped, &c.Unserved); err == nil {
			c.Unserved += p.unserved
			counts = c
		}
		return over, err
	})
	return counts, err
}

// Share is one row of the pass table.
type Share struct {
	Scope
	Subject

	pk      int64
	Since   time.Time // when the pass was asked for
	backoff *checkBackoff
}

// Count adds an answer to the share's counts. With no outcome it was undecided.
func (sh Share) Count(ctx context.Context, tx *pg.Tx, outcome Outcome) error {
	return pg.Exec(ctx, tx, `
		UPDATE towpath.pass SET succeeded = succeeded + ($2 = 'succeeded')::integer,
		       not_applied = not_applied + ($2 = 'not_applied')::integer, undecided = undecided + ($2 = '')::integer
		WHERE pk = $1`, sh.pk, string(outcome))
}

func (s *Store) openShare(ctx context.Context, pk int64) (sh Share, open bool, err error) {
	sh.pk, sh.backoff = pk, &s.backoff
	open, err = pg.One(ctx, s.db, `
		SELECT coalesce(tenant, ''), coalesce(effect_pk, 0), name, compensations, plans, created_at
		FROM towpath.pass WHERE pk = $1 AND due_at IS NOT NULL`, []any{pk}, &sh.Tenant, &sh.PK, &sh.Name, &sh.Compensations, &sh.Plans, &sh.Since)
	return sh, open, err
}

func (s *Store) closeShare(ctx context.Context, sh Share, unserved bool) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		tx.After(ctx, func() { s.bus.Publish(passHint) })
		return pg.Exec(ctx, tx, `UPDATE towpath.pass SET due_at = NULL, unserved = $2 WHERE pk = $1`, sh.pk, unserved)
	})
}
