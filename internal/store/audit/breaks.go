package audit

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// BreakAction is something that an operator has said about a break.
type BreakAction struct {
	Break     int64     `json:"break"`
	LostFrom  time.Time `json:"lost_from"`
	LostUntil time.Time `json:"lost_until"`
	Action    string    `json:"action"` // declare or nothing-lost
	Actor     string    `json:"actor"`
	Reason    string    `json:"reason"`
	At        time.Time `json:"at"`
}

// RecordBreakAction records who declared a break, or said that it lost nothing.
func RecordBreakAction(ctx context.Context, tx pg.Querier, pk int64, action string, by Operator) error {
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.break_action (break_pk, lost_from, lost_until, action, actor, reason)
		SELECT pk, lost_from, lost_until, $2, $3, $4 FROM towpath.break WHERE pk = $1`, pk, action, fault.Text(by.Actor), fault.Text(by.Reason))
}

// BreakActions returns those records, in order.
func BreakActions(ctx context.Context, q pg.Querier) ([]BreakAction, error) {
	all := []BreakAction{}
	err := q.Query(ctx, `SELECT break_pk, lost_from, lost_until, action, actor, reason, taken_at FROM towpath.break_action ORDER BY pk`,
		nil, func(row pg.Row) error {
			var a BreakAction
			err := row.Scan(&a.Break, pg.Time(&a.LostFrom), pg.Time(&a.LostUntil), &a.Action, &a.Actor, &a.Reason, pg.Time(&a.At))
			all = append(all, a)
			return err
		})
	return all, err
}
