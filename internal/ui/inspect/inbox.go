package inspect

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/listing"
)

// Inbox counts a tenant's work that waits for a person, each up to about CountLimit.
type Inbox struct {
	Unknown     int       // effects and plans
	Flagged     int       // and neither unknown nor acknowledged
	DeadLetters int       // and failed compensations
	Blocked     int       // runs
	ReadAt      time.Time // by the database's clock
}

// Quarantined returns how many are unknown or flagged.
func (in Inbox) Quarantined() int { return in.Unknown + in.Flagged }

func countSQL(rows string) string { return `(SELECT count(*) FROM (` + rows + ` LIMIT $2) counted)` }

const (
	ofTenant       = ` AND tenant = $1 AND ` + listing.Listed
	flaggedEffects = `(SELECT * FROM towpath.effect WHERE flagged AND NOT acknowledged ORDER BY pk OFFSET 0) few WHERE tenant = $1 AND status IS DISTINCT FROM 'unknown'`
	flaggedPlans   = `(SELECT * FROM towpath.plan WHERE ` + audit.PlanFlagged + ` OFFSET 0) few WHERE tenant = $1 AND status <> 'unknown'`
)

var inboxSQL = `SELECT ` +
	countSQL(`SELECT FROM towpath.effect WHERE status = 'unknown'`+ofTenant+` ORDER BY name`) + ` + ` +
	countSQL(`SELECT FROM towpath.plan WHERE status = 'unknown'`+ofTenant+` ORDER BY name`) + `, ` +
	countSQL(`SELECT FROM `+flaggedEffects) + ` + ` + countSQL(`SELECT FROM `+flaggedPlans) + `, ` +
	countSQL(`SELECT FROM towpath.effect WHERE status IN ('dead_letter', 'compensation_failed')`+ofTenant+
		` AND `+unacknowledged+` AND `+notACompensation+` ORDER BY status, tenant, name`) + `, ` +
	countSQL(`SELECT FROM towpath.run WHERE status = 'blocked'`+ofTenant+` ORDER BY workflow`) + `, towpath.clock()`

// CountInbox returns the tenant's Inbox.
func CountInbox(ctx context.Context, e *engine.Engine) (in Inbox, err error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err == nil {
		_, err = pg.One(ctx, reader(e), inboxSQL, []any{tenant, CountLimit}, &in.Unknown, &in.Flagged, &in.DeadLetters, &in.Blocked, pg.Time(&in.ReadAt))
	}
	return in, err
}
