package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/migrations"
)

func (d *doctor) schema(ctx context.Context) ([]Finding, error) {
	db := store.Of(d.e).DB
	cfg := migrations.Config{Schema: string(db.Schema)}
	applied, latest, err := migrations.Status(ctx, db.Pool, cfg)
	if err != nil {
		return nil, err
	}
	f := Finding{Check: "schema", Level: OK, Summary: fmt.Sprintf("schema %q is at Towpath %d and River %d", db.Schema, applied.Towpath, applied.River)}
	if applied != latest {
		f.Summary += fmt.Sprintf(", and this build is at %d and %d", latest.Towpath, latest.River)
		f.Level, f.Remedy = Warning, "The schema is newer but compatible. Upgrade this program when you can."
	}
	if refusal := migrations.Check(ctx, db.Pool, cfg); refusal != nil {
		f.Level, f.Remedy = Problem, refusal.Error()
	}
	return []Finding{f}, ctx.Err()
}

func (d *doctor) liveWorkers(context.Context) ([]Finding, error) {
	f := Finding{Check: "workers", Level: OK, Count: len(d.workers), Summary: counted(len(d.workers), "worker") + " up"}
	if f.Count == 0 {
		f.Level, f.Summary, f.Remedy = Problem, "no worker is up, so nothing runs", "Start a worker on this database and schema. If one is running, read its log."
	}
	return []Finding{f}, nil
}

func (d *doctor) backlog(ctx context.Context) (findings []Finding, err error) {
	backlogs, err := Backlogs(ctx, d.e)
	for _, b := range backlogs {
		f := Finding{
			Check: "backlog", Level: Problem, Count: min(b.Jobs, CountLimit),
			Summary: fmt.Sprintf("queue %q has %s due, the oldest for %s", b.Queue, counted(min(b.Jobs, CountLimit), "job"), b.Oldest.Round(time.Second)),
			Remedy:  "Check that a worker listens on it. If one does, add workers or raise the queue's limit in their config.",
		}
		if b.Paused {
			f.Level, f.Summary, f.Remedy = Warning, f.Summary+", and is paused", "towpath queues resume "+ShellWord(b.Queue)
		}
		if b.Paused || b.Oldest > d.BacklogAge {
			findings = append(findings, f)
		}
	}
	if err != nil {
		return nil, err
	}
	paused, err := pg.Column[string](ctx, d.q, `SELECT name FROM towpath.river_queue WHERE paused_at IS NOT NULL ORDER BY name`)
	for _, queue := range paused {
		if !slices.ContainsFunc(backlogs, func(b Backlog) bool { return b.Queue == queue }) {
			findings = append(findings, Finding{
				Check: "backlog", Level: Warning, Summary: fmt.Sprintf("queue %q is paused", queue), Remedy: "towpath queues resume " + ShellWord(queue),
			})
		}
	}
	return orOK(findings, "backlog", fmt.Sprintf("no job has been due for over %s", d.BacklogAge)), err
}

// A transaction holds back vacuum once it has written or taken a snapshot. Its statement is left out, since it can hold a secret.
const transactionsSQL = `
	SELECT format('session %s (user %s, application %s, %s)', pid, usename, coalesce(nullif(application_name, ''), 'unnamed'), state),
	       format('SELECT pg_terminate_backend(%s)', pid), (extract(epoch FROM clock_timestamp() - xact_start) * 1e9)::bigint AS age
	FROM pg_stat_activity
	WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
	  AND coalesce(backend_xid, backend_xmin) IS NOT NULL AND xact_start < clock_timestamp() - $1::bigint * interval '1 microsecond'
	UNION ALL
	SELECT format('prepared transaction %L (user %s)', gid, owner), format('ROLLBACK PREPARED %L', gid),
	       (extract(epoch FROM clock_timestamp() - prepared) * 1e9)::bigint
	FROM pg_prepared_xacts WHERE database = current_database() AND prepared < clock_timestamp() - $1 * interval '1 microsecond'
	ORDER BY age DESC LIMIT 10`

func (d *doctor) transactions(ctx context.Context) (findings []Finding, err error) {
	type open struct {
		who, end string
		age      time.Duration
	}
	all, err := collect(ctx, d.q, transactionsSQL, []any{d.TransactionAge.Microseconds()},
		func(o *open) []any { return []any{&o.who, &o.end, (*int64)(&o.age)} })
	if err != nil {
		return nil, err
	}
	for _, o := range all {
		findings = append(findings, Finding{
			Check: "transactions", Level: Warning, Count: 1,
			Summary: fmt.Sprintf("%s has had a transaction open for %s, which holds back vacuum and slows every queue", o.who, o.age.Round(time.Second)),
			Remedy:  "Have its owner finish it, and set idle_in_transaction_session_timeout. To undo its work now: " + o.end,
		})
	}
	summary := fmt.Sprintf("no transaction has been open for over %s", d.TransactionAge)
	seesAll, err := pg.One(ctx, d.q, `SELECT WHERE pg_has_role('pg_read_all_stats', 'USAGE')`, nil)
	if !seesAll {
		summary += ", among this role's own; grant it pg_read_all_stats to see the others"
	}
	return orOK(findings, "transactions", summary), err
}
