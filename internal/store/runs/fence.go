package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
)

// ErrFenced means that a write was refused because its claim has ended.
var ErrFenced error = batch.Final("the run is no longer this worker's")

// fenceSQL joins requests, which have the columns pk, epoch, owner and after, to the runs that are still
// theirs, and locks those until the commit. A mere test of the epoch would not do: the write could
// still commit after a new owner had read the journal. A run that somebody has locked is left out too.
func fenceSQL(columns string) string {
	return `LATERAL (
		SELECT ` + columns + ` FROM towpath.run
		WHERE ` + claimStands + ` FOR NO KEY UPDATE SKIP LOCKED) run`
}

// Claims mostly have the same owner, so the first stands for those that claimArgs leaves out.
//
// A database that has lost commits hands keys out again. But no epoch is used twice, and the holder's last row must still be there.
const claimStands = `pk = request.pk AND epoch = request.epoch AND owner = coalesce(request.owner, ($3::text[])[1])
	AND (coalesce(request.after, 0) = 0 OR (SELECT true FROM towpath.journal WHERE run_pk = request.pk AND seq = request.after))`

const stillOwnedSQL = `
	SELECT n FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[]) WITH ORDINALITY AS request(pk, epoch, owner, after, n), LATERAL (
		SELECT FROM towpath.run WHERE ` + claimStands + ` LIMIT 1) run`

// fencedQuery runs a statement with a fence. Its first arguments are the claims, and it returns a
// row for each that passed, which scan reads and whose number it gives. For each of the others
// refuse gets the reason: ErrFenced, or batch.ErrBusy while its claim stands.
func fencedQuery(ctx context.Context, q pg.Querier, statement string, claims []lease.Claim, args []any,
	scan func(pg.Row) (n int, err error), refuse func(i int, why error),
) error {
	passed := make([]bool, len(claims))
	err := q.Query(ctx, statement, append(claimArgs(claims), args...), func(row pg.Row) error {
		n, err := scan(row)
		if err == nil {
			passed[n-1] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	var refused []int
	for i := range claims {
		if !passed[i] {
			refused = append(refused, i)
		}
	}
	if len(refused) == 0 {
		return nil
	}
	// The others may have committed, so a failure here is not theirs.
	busy, err := pg.Column[int](ctx, q, stillOwnedSQL, claimArgs(pg.Pluck(refused, func(i int) lease.Claim { return claims[i] }))...)
	if err == nil {
		err = ErrFenced
	}
	for _, i := range refused {
		refuse(i, err)
	}
	for _, n := range busy {
		refuse(refused[n-1], batch.ErrBusy)
	}
	return nil
}

func claimArgs(claims []lease.Claim) []any {
	return []any{
		pg.Pluck(claims, func(c lease.Claim) int64 { return c.PK }),
		pg.Pluck(claims, func(c lease.Claim) int64 { return c.Epoch }),
		append([]string{claims[0].Owner}, pg.PluckUnless(claims[1:], claims[0].Owner, func(c lease.Claim) string { return c.Owner })...),
		pg.PluckUnless(claims, 0, func(c lease.Claim) int64 {
			seq, _ := c.Progress.Last()
			return seq
		}),
	}
}
