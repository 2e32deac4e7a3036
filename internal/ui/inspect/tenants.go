package inspect

import (
	"context"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/listing"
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

// Inbox counts a tenant's effects that wait for a person, each up to CountLimit.
type Inbox struct {
	Unknown     int
	Flagged     int       // and neither unknown nor acknowledged
	DeadLetters int       // and failed compensations
	ReadAt      time.Time // by the database's clock
}

// Quarantined returns how many are unknown or flagged.
func (in Inbox) Quarantined() int { return in.Unknown + in.Flagged }

const inboxSQL = `
	SELECT (SELECT count(*) FROM (
	            SELECT FROM towpath.effect WHERE status = 'unknown' AND tenant = $1 AND ` + listing.Listed + ` ORDER BY name LIMIT $2) e),
	       (SELECT count(*) FROM (
	            SELECT FROM (SELECT tenant, status FROM towpath.effect WHERE flagged AND NOT acknowledged ORDER BY pk OFFSET 0) few
	            WHERE tenant = $1 AND status <> 'unknown' LIMIT $2) e),
	       (SELECT count(*) FROM (
	            SELECT FROM towpath.effect WHERE status IN ('dead_letter', 'compensation_failed') AND tenant = $1 AND ` + listing.Listed + `
	              AND ` + unacknowledged + `
	            ORDER BY status, tenant, name LIMIT $2) e),
	       towpath.clock()`

// CountInbox returns the tenant's Inbox.
func CountInbox(ctx context.Context, e *engine.Engine) (in Inbox, err error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err == nil {
		_, err = pg.One(ctx, reader(e), inboxSQL, []any{tenant, CountLimit}, &in.Unknown, &in.Flagged, &in.DeadLetters, pg.Time(&in.ReadAt))
	}
	return in, err
}
