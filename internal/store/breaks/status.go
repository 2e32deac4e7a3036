package breaks

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
)

// Status is what an operator is told of breaks.
type Status struct {
	Now       time.Time // by the database's clock
	CallsWait bool      // never on a standby, where no worker can work
	// Breaks is as from List. If the server has changed and has not been looked at yet, the
	// first is the inquiry that will open, which has no PK and whose lost time has not ended.
	Breaks []Break
}

// ReadStatus only reads, and works on a standby. While calls go on and there has been no break, it is one query.
func ReadStatus(ctx context.Context, q pg.Querier) (s Status, err error) {
	var recorded bool
	_, err = pg.One(ctx, q, `
		SELECT clock_timestamp(), NOT pg_is_in_recovery() AND towpath.call_token() = 0,
		       EXISTS (SELECT FROM towpath.break WHERE verdict IS DISTINCT FROM 'intact')`, nil, pg.Time(&s.Now), &s.CallsWait, &recorded)
	if err != nil || (!s.CallsWait && !recorded) {
		return s, err
	}
	if s.CallsWait {
		var b Break
		unseen, err := pg.One(ctx, q, previewSQL, nil, &b.Cause, &b.Routine, pg.Time(&b.LostFrom))
		if err != nil {
			return s, err
		}
		if unseen {
			b.LostUntil = s.Now
			s.Breaks = append(s.Breaks, b)
		}
	}
	all, err := List(ctx, q)
	s.Breaks = append(s.Breaks, all...)
	return s, err
}

// This says what towpath.notice_server would find, and must agree with it. Calling that instead would
// start the time that workers get to report, so merely looking could make the verdict worse.
const previewSQL = `
	SELECT cause, CASE cause WHEN 'crash' THEN NOT stale WHEN 'restart' THEN NOT (stale AND was.system_id IS NULL) ELSE false END, alive
	FROM towpath.server was LEFT JOIN towpath.server_start seen ON true,
	     LATERAL (SELECT greatest(was.alive_at, (SELECT max(renewed_at) FROM towpath.worker_lease)) AS alive) life,
	     LATERAL (SELECT alive < pg_postmaster_start_time() - interval '5 min' AS stale,
	                     CASE WHEN was.table_oid <> 'towpath.effect'::regclass OR was.system_id <> towpath.system_id() THEN 'restore'
	                          WHEN was.timeline <> towpath.timeline() THEN 'promotion'
	                          WHEN seen.token IS NULL THEN 'crash' ELSE 'restart' END AS cause) change
	WHERE (seen.started_at = pg_postmaster_start_time() AND seen.table_oid = 'towpath.effect'::regclass) IS NOT TRUE`

// Unknown counts what breaks have left unknown.
type Unknown struct {
	Effects int `json:"effects"`
	Plans   int `json:"plans"`
}

// UnknownByBreak counts for a tenant, or for all if that is empty. Each effect or plan counts for the break that was
// the latest when it became unknown. Counting stops at limit effects and as many plans, unless that is 0.
func UnknownByBreak(ctx context.Context, q pg.Querier, tenant string, limit int) (map[int64]Unknown, error) {
	all := map[int64]Unknown{}
	err := q.Query(ctx, `
		SELECT break_pk, count(*) FILTER (WHERE NOT is_plan), count(*) FILTER (WHERE is_plan) FROM (
			(SELECT break_pk, false AS is_plan FROM towpath.effect WHERE `+doubtedEffectSQL+` AND ($1::text = '' OR tenant = $1) LIMIT nullif($2::bigint, 0))
			UNION ALL
			(SELECT lost_step_break, true FROM towpath.plan WHERE `+doubtedPlanSQL+` AND ($1 = '' OR tenant = $1) LIMIT nullif($2, 0))) found
		GROUP BY break_pk`, []any{tenant, limit}, func(row pg.Row) error {
		var pk int64
		var n Unknown
		err := row.Scan(&pk, &n.Effects, &n.Plans)
		all[pk] = n
		return err
	})
	return all, err
}

// StillDismissed reports whether an operator's word that a break lost nothing stands. A worker that reports late can overrule it.
func StillDismissed(ctx context.Context, q pg.Querier, pk int64) (bool, error) {
	return pg.One(ctx, q, `SELECT FROM towpath.break WHERE pk = $1 AND dismissed_at IS NOT NULL`, []any{pk})
}
