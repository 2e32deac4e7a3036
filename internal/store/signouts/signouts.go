// Package signouts remembers which of the console's sessions were signed out, for all workers.
package signouts

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
)

// Add records a sign-out, and forgets those whose sessions have expired anyway.
// It keeps them a day longer, since a worker judges expiry by its own clock.
func Add(ctx context.Context, q pg.Querier, session string, expires time.Time) error {
	return pg.Exec(ctx, q, `
		WITH forgotten AS (
			DELETE FROM towpath.sign_out WHERE session IN (
				SELECT session FROM towpath.sign_out WHERE expires_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED))
		INSERT INTO towpath.sign_out (session, expires_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, session, expires)
}

// Has reports whether a session was signed out.
func Has(ctx context.Context, q pg.Querier, session string) (bool, error) {
	return pg.One(ctx, q, `SELECT true FROM towpath.sign_out WHERE session = $1`, []any{session}, nil)
}
