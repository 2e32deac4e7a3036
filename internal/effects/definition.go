package effects

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Definition is what the last worker to start said of its handler.
type Definition struct {
	Queue       string
	Compensates bool
}

// Defined returns an effect's definition, which is zero if no worker has ever handled it.
func Defined(ctx context.Context, q pg.Querier, name string) (d Definition, err error) {
	_, err = pg.One(ctx, q, `SELECT queue, compensates FROM towpath.definition WHERE kind = $1 AND name = $2`,
		[]any{string(jobs.KindEffect), name}, &d.Queue, &d.Compensates)
	return d, err
}
