package effects

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Subject is what one checker can ask about: an effect's calls, or their compensations.
type Subject struct {
	Name          string
	Compensations bool
}

// String is the name under which a worker's lease lists the checker. servedSQL spells it too.
func (s Subject) String() string {
	if s.Compensations {
		return "compensation:" + s.Name
	}
	return "call:" + s.Name
}

// servedSQL tests whether a live worker can check the subject of p.
const servedSQL = `EXISTS (
	SELECT FROM towpath.lease WHERE expires_at > clock_timestamp()
	AND '` + string(jobs.KindReconcile) + `:' || CASE WHEN p.compensations THEN 'compensation:' ELSE 'call:' END || p.name = ANY (handles))`

// Scope says which unknown effects a pass takes. A zero field selects all.
type Scope struct {
	Tenant string
	PK     int64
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

const requestSQL = `
	WITH waiting AS (
		SELECT p.*, ` + servedSQL + ` AS served FROM (
			SELECT name, compensates IS NOT NULL AS compensations, count(*) AS found FROM towpath.effect
			WHERE status = 'unknown' AND ($1 = '' OR tenant = $1) AND ($2::bigint = 0 OR pk = $2) GROUP BY 1, 2) p),
	forgotten AS (
		DELETE FROM towpath.pass WHERE pk = ANY (ARRAY(
			SELECT pk FROM towpath.pass WHERE due_at IS NULL AND created_at < (SELECT towpath.clock()) - interval '1 day'
			FOR UPDATE SKIP LOCKED))),
	added AS (
		INSERT INTO towpath.pass (tenant, effect_pk, name, compensations, found, queue, priority, job_id, due_at, created_at)
		SELECT nullif($1, ''), nullif($2, 0), name, compensations, found, $3, 1, towpath.next_job_id(), now, now
		FROM waiting, towpath.clock() AS now WHERE served
		RETURNING pk, queue, priority, job_id, due_at)
	SELECT pk, 0, towpath.add_job('` + string(jobs.KindReconcile) + `', pk, queue, priority, due_at, job_id) FROM added
	UNION ALL
	SELECT 0, found, 0 FROM waiting WHERE NOT served`

// RequestPass adds a pass and its jobs. It covers the effects that are unknown
// now, and that a live worker can check.
func (s *Store) RequestPass(ctx context.Context, tx *pg.Tx, scope Scope) (p Pass, err error) {
	err = tx.Query(ctx, requestSQL, []any{scope.Tenant, scope.PK, jobs.QueueMaintenance}, func(row pg.Row) error {
		var share int64
		var unserved int
		err := row.Scan(&share, &unserved, nil)
		if p.unserved += unserved; share != 0 {
			p.shares = append(p.shares, share)
		}
		return err
	})
	if len(p.shares) > 0 {
		s.jobs.AnnounceAfter(ctx, tx, jobs.QueueMaintenance, 0)
	}
	return p, err
}

const countsSQL = `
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

// share is one row of the pass table.
type share struct {
	Scope
	Subject

	pk    int64
	since time.Time
}

func (s *Store) openShare(ctx context.Context, pk int64) (sh share, open bool, err error) {
	sh.pk = pk
	open, err = pg.One(ctx, s.db, `
		SELECT coalesce(tenant, ''), coalesce(effect_pk, 0), name, compensations, created_at
		FROM towpath.pass WHERE pk = $1 AND due_at IS NOT NULL`, []any{pk}, &sh.Tenant, &sh.PK, &sh.Name, &sh.Compensations, &sh.since)
	return sh, open, err
}

func (s *Store) closeShare(ctx context.Context, sh share, unserved bool) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		tx.After(ctx, func() { s.bus.Publish(passHint) })
		return pg.Exec(ctx, tx, `UPDATE towpath.pass SET due_at = NULL, unserved = $2 WHERE pk = $1`, sh.pk, unserved)
	})
}
