package inspect

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
)

const (
	// Buckets is how many equal parts a series has.
	Buckets = 60
	// SeriesLimit is how many rows of a kind a series reads, newest first, so that it is quick however busy things are.
	SeriesLimit = 10_000
)

// Series is a count over time, oldest first.
type Series struct {
	Counts [Buckets]int
	Failed [Buckets]int // the part of each count that did not end well
	// Partial is how many of the oldest buckets were not read in full. Their counts are lower bounds.
	Partial int
}

// Activity is what all tenants' work has been doing. Its last bucket is still filling.
type Activity struct {
	From time.Time
	Step time.Duration

	Runs    Series // that ended in each bucket
	Effects Series // that succeeded
	Backlog Series // jobs that were due and not yet taken, as each bucket ended
}

// RecentActivity covers a period that ends with the bucket that holds now. The backlog is known for a day.
// A period of over five minutes must be of whole hours, since older backlog is kept by the minute.
func RecentActivity(ctx context.Context, e *engine.Engine, now time.Time, period time.Duration) (a Activity, err error) {
	a.Step = period / Buckets
	a.From = now.Truncate(a.Step).Add(a.Step - period)
	if a.Runs, err = a.finished(ctx, e, runsFinishedSQL); err != nil {
		return a, err
	}
	if a.Effects, err = a.finished(ctx, e, effectsFinishedSQL); err != nil {
		return a, err
	}
	a.Backlog, err = a.backlog(ctx, e)
	return a, err
}

// These read the indexes that retention keeps, which go by name and then by time. The
// buckets are the outer loop, so that the limit leaves out the oldest.
func finishedSQL(kind Kind, indexed, counted, failed string) string {
	name := kind.nameColumn()
	rows := `FROM towpath.` + string(kind) + ` WHERE ` + indexed + ` AND ` + name
	return `
	WITH RECURSIVE names AS (
		SELECT '' AS name
		UNION ALL
		SELECT next.* FROM names n, LATERAL (SELECT ` + name + ` ` + rows + ` > n.name ORDER BY ` + name + `, finished_at LIMIT 1) next),
	active AS MATERIALIZED (
		SELECT name FROM names n, LATERAL (SELECT ` + rows + ` = n.name AND finished_at >= $1 ORDER BY finished_at LIMIT 1) recent)
	SELECT bucket, count(*), count(*) FILTER (WHERE ` + counted + `), count(*) FILTER (WHERE ` + failed + `) FROM (
		SELECT bucket, status FROM generate_series($3::integer - 1, 0, -1) AS bucket, LATERAL (
			SELECT status FROM active n, LATERAL (
				SELECT status ` + rows + ` = n.name
				AND finished_at >= $1::timestamptz + bucket * $2::interval AND finished_at < $1 + (bucket + 1) * $2
				ORDER BY finished_at LIMIT $4) named
			LIMIT $4) ended
		LIMIT $4) newest
	GROUP BY bucket ORDER BY bucket DESC`
}

var (
	runsFinishedSQL    = finishedSQL(KindRun, `finished_at IS NOT NULL`, `true`, `status <> 'completed'`)
	effectsFinishedSQL = finishedSQL(KindEffect, `status IN ('succeeded', 'cancelled', 'compensated') AND input IS NOT NULL`, `status <> 'cancelled'`, `false`)
)

func (a *Activity) finished(ctx context.Context, e *engine.Engine, statement string) (s Series, err error) {
	var total int
	err = reader(e).Query(ctx, statement, []any{a.From, a.Step, Buckets, SeriesLimit}, func(row pg.Row) error {
		var bucket, read, count, failed int
		err := row.Scan(&bucket, &read, &count, &failed)
		s.Counts[bucket], s.Failed[bucket] = count, failed
		if total += read; total == SeriesLimit {
			s.Partial = bucket + 1
		}
		return err
	})
	return s, err
}

// Nothing samples the backlog, but each job knows when it fell due and when it was taken.
// One that was waiting at some time ended after that, so the newest jobs give the newest buckets in full.
// The jobs that the clean-up has deleted are counted by the minute, and have no state here.
const pastBacklogSQL = `
	SELECT state::text, floor(date_part('epoch', towpath.job_due(scheduled_at, metadata) - $1) / $2)::bigint,
	       coalesce(floor(date_part('epoch', taken_at - $1) / $2), $3)::bigint,
	       coalesce(floor(date_part('epoch', min(finalized_at) - $1) / $2), $3)::bigint, count(*)
	FROM (
		SELECT job.* FROM unnest('{completed,discarded,cancelled}'::towpath.river_job_state[]) AS ended(state), LATERAL (
			SELECT state, scheduled_at, metadata, coalesce(attempted_at, finalized_at) AS taken_at, finalized_at FROM towpath.river_job
			WHERE state = ended.state AND finalized_at >= $1 ORDER BY finalized_at DESC LIMIT $4) job
		UNION ALL
		(SELECT state, scheduled_at, metadata, attempted_at, NULL FROM towpath.river_job WHERE state = 'running' ORDER BY queue LIMIT $4)
		UNION ALL
		(SELECT state, scheduled_at, metadata, NULL, NULL FROM towpath.river_job WHERE state = 'available' AND scheduled_at <= now() ORDER BY queue LIMIT $4)
	) jobs GROUP BY 1, 2, 3
	UNION ALL
	SELECT '', ends::bigint - 1, ends::bigint, 0, jobs
	FROM towpath.past_backlog, LATERAL (SELECT date_part('epoch', minute - $1) / $2) AS bucket(ends) WHERE minute > $1 AND ends = floor(ends)`

func (a *Activity) backlog(ctx context.Context, e *engine.Engine) (s Series, err error) {
	read, reached := map[string]int{}, map[string]int{}
	err = reader(e).Query(ctx, pastBacklogSQL, []any{a.From, a.Step.Seconds(), Buckets, SeriesLimit}, func(row pg.Row) error {
		var state string
		var due, taken, ended, jobs int
		err := row.Scan(&state, &due, &taken, &ended, &jobs)
		for bucket := max(due, 0); bucket < min(taken, Buckets); bucket++ {
			s.Counts[bucket] += jobs
		}
		if read[state] == 0 || ended < reached[state] {
			reached[state] = ended
		}
		read[state] += jobs
		return err
	})
	for state, jobs := range read {
		if state != "" && jobs == SeriesLimit {
			s.Partial = max(s.Partial, min(reached[state], Buckets))
		}
	}
	return s, err
}
