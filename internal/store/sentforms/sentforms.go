// Package sentforms remembers which of the console's forms have been sent, for all workers, so that none is acted on twice.
package sentforms

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
)

// KeptDays is how long a form is remembered. An older one must be refused.
const KeptDays = 7

// Take records that a form has been sent, and reports whether it is the first time. It forgets the forms that are too old.
func Take(ctx context.Context, q pg.Querier, id string) (first bool, err error) {
	return pg.One(ctx, q, `
		WITH forgotten AS (
			DELETE FROM towpath.sent_form WHERE id = ANY (ARRAY(
				SELECT id FROM towpath.sent_form WHERE sent_at < now() - ($2::integer + 1) * interval '1 day' LIMIT 100 FOR UPDATE SKIP LOCKED)))
		INSERT INTO towpath.sent_form (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING true`, []any{id, KeptDays}, nil)
}

// Outcome returns where a form has led, if it has been taken. That is empty while it is not known to have been done.
func Outcome(ctx context.Context, q pg.Querier, id string) (outcome string, taken bool, err error) {
	taken, err = pg.One(ctx, q, `SELECT coalesce(outcome, '') FROM towpath.sent_form WHERE id = $1`, []any{id}, &outcome)
	return outcome, taken, err
}

// Done records where a form has led.
func Done(ctx context.Context, q pg.Querier, id, outcome string) error {
	return pg.Exec(ctx, q, `UPDATE towpath.sent_form SET outcome = $2 WHERE id = $1`, id, outcome)
}

// Release lets a form that was refused be sent again.
func Release(ctx context.Context, q pg.Querier, id string) error {
	return pg.Exec(ctx, q, `DELETE FROM towpath.sent_form WHERE id = $1`, id)
}
