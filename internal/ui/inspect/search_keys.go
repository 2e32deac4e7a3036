package inspect

import (
	"context"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/listing"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// scanKeys works out the key of each effect, or of each step of each plan, since no column holds it. It tries those that are unknown first.
func (s *searcher) scanKeys(ctx context.Context, scan *Scan) error {
	wanted, steps, size := strings.ToLower(s.Text), `, 0`, s.Stride
	if scan.Kind == KindPlan {
		steps, size = `, steps`, max(s.Stride/100, 1)
	}
	last, n := *scan.Last, 0
	consider := func(row pg.Row) error {
		var steps int
		err := row.Scan(&last.Tenant, &last.ID, &steps)
		fits := last.Kind == KindEffect && effects.Key{Tenant: last.Tenant, ID: last.ID}.IdempotencyKey() == wanted
		for step := range steps {
			fits = fits || plans.Key{Tenant: last.Tenant, ID: last.ID}.IdempotencyKey(step) == wanted
		}
		if n++; fits {
			scan.hits = []Ref{last}
		}
		return err
	}
	var err error
	if s.After == nil {
		err = s.q.Query(ctx, `SELECT tenant, id`+steps+` FROM towpath.`+string(scan.Kind)+` WHERE status = 'unknown' AND `+listing.Listed+` LIMIT $1`,
			[]any{size}, consider)
	}
	for more := scan.hits == nil; more && err == nil; more = scan.Last != nil && scan.hits == nil && time.Now().Before(s.until) {
		n = 0
		err = s.q.Query(ctx, scan.Kind.stride(steps), []any{scan.Last.Tenant, scan.Last.ID, size}, consider)
		if scan.Rows, scan.Last = scan.Rows+n, new(last); n < size {
			scan.Last = nil
		}
	}
	if scan.hits != nil {
		scan.Last = nil // no other has that key
	}
	return err
}
