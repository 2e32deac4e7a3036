package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

// This file has the reads of the check before a deploy.

// Unfinished lists the statuses of a run that has not ended.
var Unfinished = []Status{Pending, Running, Waiting, Blocked}

// CountUnfinished counts a tenant's runs that have not ended, or with no tenant those of all.
func (s *Store) CountUnfinished(ctx context.Context, tenant string) (n int, err error) {
	_, err = pg.One(ctx, s.db.Reader(), `
		SELECT count(*) FROM towpath.run WHERE status IN ('pending', 'running', 'waiting', 'blocked') AND ($1::text = '' OR tenant = $1)`, []any{tenant}, &n)
	return n, err
}

// UnfinishedPage returns the keys of the next such runs after a key. The order is that of the keys alone, so a run
// that changes its status meanwhile is neither missed nor met twice.
func (s *Store) UnfinishedPage(ctx context.Context, tenant string, after int64, size int) ([]int64, error) {
	return pg.Column[int64](ctx, s.db.Reader(), `
		SELECT r.pk FROM unnest($4::text[]) AS wanted, LATERAL (
			SELECT pk FROM towpath.run WHERE status = wanted AND status <> 'completed' AND pk > $2 AND ($1::text = '' OR tenant = $1)
			ORDER BY status, pk LIMIT $3) r
		ORDER BY pk LIMIT $3`, tenant, after, size, pg.Pluck(Unfinished, func(s Status) string { return string(s) }))
}

// Snapshot reads a run and the journal of its present generation, with no claim. It reports false if the run has ended.
func (s *Store) Snapshot(ctx context.Context, pk int64) (run replay.Run, rows []replay.Entry, found bool, err error) {
	found, err = pg.One(ctx, s.db.Reader(), `
		SELECT tenant, id, workflow, input::text, headers::text, generation, journal_from, parent_pk IS NOT NULL AND NOT detached,
		       created_at, scheduled_at
		FROM towpath.run WHERE pk = $1 AND finished_at IS NULL`, []any{pk},
		&run.Tenant, &run.ID, &run.Workflow, &run.Input, &run.Headers, &run.Generation, &run.JournalFrom, &run.Attached,
		pg.Time(&run.CreatedAt), pg.Time(&run.ScheduledAt))
	if found && err == nil {
		rows, err = scanEntries(ctx, s.db.Reader(), `
			SELECT `+entryColumns+` FROM towpath.journal WHERE run_pk = $1 AND seq > $2 AND generation = $3 ORDER BY seq`, pk, run.JournalFrom, run.Generation)
	}
	return run, rows, found, err
}
