package inspect

import (
	"context"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Each table has a unique index that begins with the tenant, so this hops from one tenant to the next.
var tenantsSQL = `SELECT tenant FROM (` + strings.Join(pg.Pluck([]string{"run", "effect", "plan", "schedule", "installation"}, func(table string) string {
	return `(
		WITH RECURSIVE hops AS (
			SELECT $1::text AS tenant
			UNION ALL
			SELECT next.* FROM hops h, LATERAL (SELECT tenant FROM towpath.` + table + ` WHERE tenant > h.tenant ORDER BY tenant LIMIT 1) next)
		SELECT tenant FROM hops OFFSET 1 LIMIT $2)`
}), " UNION ") + `) found ORDER BY tenant LIMIT $2`

// Tenants returns, in order, the first tenants after a given one that have any work, schedule or installation.
func Tenants(ctx context.Context, e *engine.Engine, after string, limit int) ([]string, error) {
	return pg.Column[string](ctx, reader(e), tenantsSQL, after, limit)
}

// TenantBacklog is a tenant's jobs that are due, and that no worker has taken.
type TenantBacklog struct {
	Tenant string
	Jobs   int
	Oldest time.Duration
	Queues []string
}

const tenantBacklogSQL = queuesWithJobs + `
	SELECT tenant, count(*), (extract(epoch FROM now() - min(due_at)) * 1e9)::bigint, array_agg(DISTINCT q.name)
	FROM queues q, generate_series(1, 4) AS level, LATERAL (
		SELECT args ->> 'tenant' AS tenant, towpath.job_due(scheduled_at, metadata) AS due_at FROM towpath.river_job
		WHERE state = 'available' AND queue = q.name AND priority = level AND scheduled_at <= now() ORDER BY scheduled_at LIMIT $1) due
	WHERE tenant IS NOT NULL GROUP BY tenant ORDER BY 2 DESC, 1 LIMIT $2`

// TenantBacklogs returns the largest, among the first BacklogLimit jobs of each queue and priority.
func TenantBacklogs(ctx context.Context, e *engine.Engine, limit int) ([]TenantBacklog, error) {
	return collect(ctx, reader(e), tenantBacklogSQL, []any{BacklogLimit, limit},
		func(b *TenantBacklog) []any { return []any{&b.Tenant, &b.Jobs, (*int64)(&b.Oldest), &b.Queues} })
}
