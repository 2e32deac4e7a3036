package limits

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Rule is one definition's limit, which may be none.
type Rule struct {
	Limit

	Kind  jobs.Kind
	Name  string
	Keyed bool // it has a PerKey
}

// A limit that was removed keeps its row, with nulls.
const recordSQL = `
	INSERT INTO towpath.work_limit AS old (kind, name, at_once, rate, period, keyed)
	SELECT kind, name, nullif(at_once, 0), nullif(rate, 0), nullif(period, 0) * interval '1 microsecond', keyed
	FROM unnest($1::text[], $2::text[], $3::integer[], $4::integer[], $5::bigint[], $6::boolean[]) AS rule(kind, name, at_once, rate, period, keyed)
	WHERE at_once <> 0 OR rate <> 0 OR (kind, name) IN (SELECT kind, name FROM towpath.work_limit) ORDER BY 1, 2
	ON CONFLICT (kind, name) DO UPDATE SET at_once = excluded.at_once, rate = excluded.rate, period = excluded.period, keyed = excluded.keyed
	WHERE old IS DISTINCT FROM excluded
	RETURNING name`

// Record stores a starting worker's limits. If any has changed, work that now fits is let go.
func (s *Store) Record(ctx context.Context, rules []Rule) error {
	var changed []string
	err := s.db.Transact(ctx, func(tx *pg.Tx) (err error) {
		changed, err = pg.Column[string](ctx, tx, recordSQL,
			pg.Pluck(rules, func(r Rule) string { return string(r.Kind) }),
			pg.Pluck(rules, func(r Rule) string { return r.Name }),
			pg.Pluck(rules, func(r Rule) int { return r.AtOnce }),
			pg.Pluck(rules, func(r Rule) int { return r.Rate }),
			pg.Pluck(rules, func(r Rule) int64 { return r.Period.Microseconds() }),
			pg.Pluck(rules, func(r Rule) bool { return r.Keyed }))
		return err
	})
	if err != nil || len(changed) == 0 {
		return err
	}
	if err := s.retime(ctx, changed); err != nil {
		return err
	}
	return s.Mend(ctx)
}

// timedSQL finds the lines of some names whose first member has a turn for a later time. Adding an empty
// string to the status keeps the planner from going through every held effect by the index on that.
const timedSQL = `
	SELECT pk FROM towpath.line l WHERE kind = $1 AND name = ANY ($2::text[]) AND CASE kind
		WHEN 'towpath_plan' THEN EXISTS (SELECT FROM towpath.plan WHERE line_pk = l.pk AND turn = 'taken' AND turn_at IS NOT NULL OFFSET 0)
		ELSE EXISTS (SELECT FROM towpath.effect WHERE line_pk = l.pk AND turn IS NOT NULL AND status || '' = 'held' OFFSET 0) END`

// retime works out afresh when such lines open, since that time was set under the old rate.
func (s *Store) retime(ctx context.Context, names []string) error {
	for kind, recall := range map[jobs.Kind]string{jobs.KindEffect: "recall_turn", jobs.KindPlan: "recall_plan_turn"} {
		lines, err := pg.Column[int64](ctx, s.db, timedSQL, string(kind), names)
		if err != nil {
			return err
		}
		for _, line := range lines {
			if err := s.advance(ctx, `SELECT towpath.advance_lines(ARRAY[towpath.`+recall+`($1)], '{}')::text`, line); err != nil {
				return err
			}
		}
	}
	return nil
}

const mendAtOnce = 500

const mendSQL = `
	SELECT l.pk, CASE
		WHEN towpath.line_has(l.pk, l.kind, 'waiting') THEN (least(w.at_once, (SELECT allowed FROM towpath.breaker WHERE line_id = l.id AND state <> 'closed')) <= CASE l.kind
			WHEN 'towpath_run' THEN (SELECT count(*) FROM towpath.run WHERE line_pk = l.pk AND turn = 'taken' AND finished_at IS NULL)
			WHEN 'towpath_plan' THEN (SELECT count(*) FROM towpath.plan WHERE line_pk = l.pk AND turn = 'taken')
			ELSE (SELECT count(*) FROM towpath.effect WHERE line_pk = l.pk AND turn = 'taken') END) IS NOT TRUE
		ELSE NOT towpath.line_has(l.pk, l.kind, 'taken')
		     AND NOT EXISTS (SELECT FROM towpath.line_start WHERE line_pk = l.pk AND started_at > now - w.period) END
	FROM (SELECT * FROM towpath.line WHERE pk > $1 ORDER BY pk LIMIT $2) l
	LEFT JOIN towpath.work_limit w USING (kind, name), towpath.clock() AS now ORDER BY l.pk`

// Mend advances the lines that may have a turn to give, as after a change of limits
// or the deletion of a row by hand, and removes the lines and breakers that have fallen out of use.
func (s *Store) Mend(ctx context.Context) error {
	for last, seen := int64(0), mendAtOnce; seen == mendAtOnce; {
		var lines []int64
		seen = 0
		err := s.db.Query(ctx, mendSQL, []any{last, mendAtOnce}, func(row pg.Row) error {
			var needed bool
			err := row.Scan(&last, &needed)
			seen++
			if needed {
				lines = append(lines, last)
			}
			return err
		})
		for _, line := range lines {
			if err == nil {
				err = s.Advance(ctx, line)
			}
		}
		if err != nil {
			return err
		}
	}
	return pg.Exec(ctx, s.db, expireBreakersSQL)
}
