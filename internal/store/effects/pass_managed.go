package effects

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
)

// PassRef is a Pass in a form that can be stored, for another process to see it end.
type PassRef struct {
	Shares   []int64
	Unserved int
}

// Ref returns the pass as it can be stored.
func (p Pass) Ref() PassRef { return PassRef{p.shares, p.unserved} }

// Ended reports whether every share of a pass is closed, and if so its counts. Unlike
// AwaitPass it waits for a share that has no worker, since one may come back to it.
func Ended(ctx context.Context, q pg.Querier, p PassRef) (c Counts, over bool, err error) {
	if len(p.Shares) == 0 {
		return Counts{Unserved: p.Unserved}, true, nil
	}
	open, err := pg.One(ctx, q, `SELECT FROM towpath.pass WHERE pk = ANY ($1::bigint[]) AND due_at IS NOT NULL LIMIT 1`, []any{p.Shares})
	if err != nil || open {
		return c, false, err
	}
	_, err = pg.One(ctx, q, countsSQL, []any{p.Shares}, &over, &c.Succeeded, &c.NotApplied, &c.Undecided, &c.Skipped, &c.Unserved)
	c.Unserved += p.Unserved
	return c, over, err
}

// CountUnknown returns how many effects of all tenants are unknown.
func (s *Store) CountUnknown(ctx context.Context) (n int, err error) {
	_, err = pg.One(ctx, s.db, `SELECT count(*) FROM towpath.effect WHERE status = 'unknown'`, nil, &n)
	return n, err
}
