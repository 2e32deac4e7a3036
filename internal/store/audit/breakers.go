package audit

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// BreakerAction is the opening or the closing of a circuit breaker.
type BreakerAction struct {
	Tenant, Name, Key string
	Opens             bool
}

// RecordBreakerAction records who opened or closed a circuit breaker.
func RecordBreakerAction(ctx context.Context, tx pg.Querier, a BreakerAction, by Operator) error {
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.breaker_action (tenant, name, key, action, actor, reason)
		VALUES ($1, $2, left($3, 200), CASE WHEN $4 THEN 'open' ELSE 'close' END, $5, $6)`,
		a.Tenant, a.Name, fault.Text(a.Key), a.Opens, fault.Text(by.Actor), fault.Text(by.Reason))
}
