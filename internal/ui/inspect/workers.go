package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/jobs"
)

func (k Kind) job() string {
	return string(map[Kind]jobs.Kind{KindRun: jobs.KindRun, KindEffect: jobs.KindEffect, KindPlan: jobs.KindPlan}[k])
}

// Worker is a process whose lease has not expired. Workers serve all tenants.
type Worker struct {
	ID        string    `json:"id"`
	StartedAt time.Time `json:"started_at"`
	ExpiresAt time.Time `json:"expires_at"`

	handles []string
}

// Handles returns the names of the workflows, effects or plans that the worker handles, sorted.
func (w Worker) Handles(kind Kind) (names []string) {
	for _, handle := range w.handles {
		if name, ok := strings.CutPrefix(handle, kind.job()+":"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Workers returns the live workers, oldest first.
func Workers(ctx context.Context, e *engine.Engine) ([]Worker, error) {
	return collect(ctx, reader(e), `
		SELECT id, started_at, expires_at, handles FROM towpath.worker_lease WHERE expires_at > clock_timestamp() ORDER BY started_at, id`, nil,
		func(w *Worker) []any { return []any{&w.ID, pg.Time(&w.StartedAt), pg.Time(&w.ExpiresAt), &w.handles} })
}

func handled(workers []Worker, kind Kind, name string) bool {
	handle := kind.job() + ":" + name
	return slices.ContainsFunc(workers, func(w Worker) bool { return slices.Contains(w.handles, handle) })
}

// Checked reports whether a worker has a Check for the effects or the plans of a name, or for their compensations.
func Checked(workers []Worker, kind Kind, name string) bool {
	return slices.ContainsFunc(workers, func(w Worker) bool {
		has := func(s effects.Subject) bool {
			return slices.Contains(w.handles, string(jobs.KindReconcile)+":"+s.String())
		}
		return has(effects.Subject{Name: name, Plans: kind == KindPlan}) || (kind == KindEffect && has(effects.Subject{Name: name, Compensations: true}))
	})
}

// Names returns every name of a kind that a worker has ever handled, sorted.
func Names(ctx context.Context, e *engine.Engine, kind Kind) ([]string, error) {
	return pg.Column[string](ctx, reader(e), `SELECT name FROM towpath.definition WHERE kind = $1 ORDER BY name`, kind.job())
}

// Backlog is the jobs of a queue, of all tenants, that are due and that no worker has taken.
type Backlog struct {
	Queue  string        `json:"queue"`
	Jobs   int           `json:"jobs"` // up to BacklogLimit
	Oldest time.Duration `json:"oldest"`
	Paused bool          `json:"paused"`
}

// BacklogLimit is how far into a backlog anything here looks.
const BacklogLimit = 10_000

const queuesWithJobs = `
	WITH RECURSIVE queues AS (
		SELECT '' AS name
		UNION ALL
		SELECT next.queue FROM queues q, LATERAL (
			SELECT queue FROM towpath.river_job WHERE state = 'available' AND queue > q.name ORDER BY queue LIMIT 1) next)`

const backlogSQL = queuesWithJobs + `
	SELECT q.name, least(count(*), $1), (extract(epoch FROM now() - min(due_at)) * 1e9)::bigint,
	       EXISTS (SELECT FROM towpath.river_queue WHERE name = q.name AND paused_at IS NOT NULL)
	FROM queues q, generate_series(1, 4) AS level, LATERAL (
		SELECT towpath.job_due(scheduled_at, metadata) AS due_at FROM towpath.river_job
		WHERE state = 'available' AND queue = q.name AND priority = level AND scheduled_at <= now() ORDER BY scheduled_at LIMIT $1) due
	GROUP BY q.name ORDER BY q.name`

// Backlogs returns the backlog of each queue that has one.
func Backlogs(ctx context.Context, e *engine.Engine) ([]Backlog, error) {
	return collect(ctx, reader(e), backlogSQL, []any{BacklogLimit},
		func(b *Backlog) []any { return []any{&b.Queue, &b.Jobs, (*int64)(&b.Oldest), &b.Paused} })
}
