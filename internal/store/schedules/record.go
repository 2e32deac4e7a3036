package schedules

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// A schedule keeps its newest records of each kind. They go by number and not by
// age, so that a quarterly job's last skip is still there when somebody asks.
const keptRecords = 1000

// Action is something that was done to a schedule.
type Action struct {
	Action, Detail, Actor, Reason string
	At                            time.Time
}

func (l *locked) recordSkips(ctx context.Context, skips []Skip) error {
	if len(skips) == 0 {
		return nil
	}
	err := pg.Exec(ctx, l.tx, `
		INSERT INTO towpath.schedule_skip (tenant, schedule_id, first_tick, last_tick, ticks, reason)
		SELECT $1, $2, * FROM unnest($3::timestamptz[], $4::timestamptz[], $5::integer[], $6::text[])`, l.Tenant, l.ID,
		pg.Pluck(skips, func(s Skip) time.Time { return s.First }), pg.Pluck(skips, func(s Skip) time.Time { return s.Last }),
		pg.Pluck(skips, func(s Skip) int { return s.Count }), pg.Pluck(skips, func(s Skip) string { return s.Reason }))
	if err != nil {
		return err
	}
	return l.prune(ctx, "towpath.schedule_skip")
}

func (l *locked) recordAction(ctx context.Context, action, detail string, by runs.Operator) error {
	err := pg.Exec(ctx, l.tx, `
		INSERT INTO towpath.schedule_action (tenant, schedule_id, action, detail, actor, reason) VALUES ($1, $2, $3, $4, $5, $6)`,
		l.Tenant, l.ID, action, detail, by.Actor, by.Reason)
	if err != nil {
		return err
	}
	return l.prune(ctx, "towpath.schedule_action")
}

func (l *locked) prune(ctx context.Context, table string) error {
	return pg.Exec(ctx, l.tx, `
		DELETE FROM `+table+` WHERE pk = ANY (ARRAY(
			SELECT pk FROM `+table+` WHERE tenant = $1 AND schedule_id = $2 ORDER BY pk DESC OFFSET $3))`, l.Tenant, l.ID, keptRecords)
}

// forgetDeleted removes the records of schedules that were deleted over 30 days ago.
func (s Store) forgetDeleted(ctx context.Context) error {
	return pg.Exec(ctx, s.DB, `
		WITH gone AS (
			SELECT tenant, schedule_id, recorded_at FROM towpath.schedule_action
			WHERE action = 'delete' AND recorded_at < (SELECT towpath.clock()) - interval '30 days' LIMIT 100),
		skips AS (
			DELETE FROM towpath.schedule_skip s USING gone g
			WHERE s.tenant = g.tenant AND s.schedule_id = ANY (ARRAY[g.schedule_id]) AND s.recorded_at <= g.recorded_at)
		DELETE FROM towpath.schedule_action a USING gone g
		WHERE a.tenant = g.tenant AND a.schedule_id = ANY (ARRAY[g.schedule_id]) AND a.recorded_at <= g.recorded_at`)
}

// Records returns a schedule's skips and actions, oldest first, even for a while after its deletion.
func (s Store) Records(ctx context.Context, key Key) (skips []Skip, actions []Action, err error) {
	args := []any{key.Tenant, key.ID}
	err = s.DB.Query(ctx, `
		SELECT action, detail, actor, reason, recorded_at FROM towpath.schedule_action
		WHERE tenant = $1 AND schedule_id = $2 ORDER BY pk`, args, func(row pg.Row) error {
		var a Action
		err := row.Scan(&a.Action, &a.Detail, &a.Actor, &a.Reason, pg.Time(&a.At))
		actions = append(actions, a)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if len(actions) == 0 { // every schedule has been set
		return nil, nil, key.notFound()
	}
	err = s.DB.Query(ctx, `
		SELECT first_tick, last_tick, ticks, reason, recorded_at FROM towpath.schedule_skip
		WHERE tenant = $1 AND schedule_id = $2 ORDER BY pk`, args, func(row pg.Row) error {
		var k Skip
		err := row.Scan(pg.Time(&k.First), pg.Time(&k.Last), &k.Count, &k.Reason, pg.Time(&k.RecordedAt))
		skips = append(skips, k)
		return err
	})
	return skips, actions, err
}
