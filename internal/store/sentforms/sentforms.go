// Package sentforms remembers which of the console's forms have been sent, for all workers, so that none is acted on twice.
package sentforms

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
)

// KeptDays is how long a form is remembered. An older one must be refused.
const KeptDays = 7

// Take records that a form has been sent, and reports whether it is the first time. It forgets the forms that are too old.
func Take(ctx context.Context, q pg.Querier, id, digest string) (first bool, err error) {
	return pg.One(ctx, q, `
		WITH forgotten AS (
			DELETE FROM towpath.sent_form WHERE id = ANY (ARRAY(
				SELECT id FROM towpath.sent_form WHERE sent_at < now() - ($2::integer + 1) * interval '1 day' LIMIT 100 FOR UPDATE SKIP LOCKED)))
		INSERT INTO towpath.sent_form (id, digest) VALUES ($1, $3) ON CONFLICT DO NOTHING RETURNING true`, []any{id, KeptDays, digest}, nil)
}

// Sent is a form that has been taken.
type Sent struct {
	Digest  string
	Outcome string // where it has led; empty while it is not known to have been done
}

// Get reports whether a form has been taken.
func Get(ctx context.Context, q pg.Querier, id string) (s Sent, taken bool, err error) {
	taken, err = pg.One(ctx, q, `SELECT digest, coalesce(outcome, '') FROM towpath.sent_form WHERE id = $1`, []any{id}, &s.Digest, &s.Outcome)
	return s, taken, err
}

// Done records where a form has led.
func Done(ctx context.Context, q pg.Querier, id, outcome string) error {
	return pg.Exec(ctx, q, `UPDATE towpath.sent_form SET outcome = $2 WHERE id = $1`, id, outcome)
}

// Release lets a form that was refused be sent again.
func Release(ctx context.Context, q pg.Querier, id string) error {
	return pg.Exec(ctx, q, `DELETE FROM towpath.sent_form WHERE id = $1`, id)
}
