package effects

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// OffersCompensation reports whether an effect's handler has one, as the last worker to start declared it.
func OffersCompensation(ctx context.Context, q pg.Querier, name string) (bool, error) {
	return pg.One(ctx, q, `SELECT FROM towpath.definition WHERE kind = $1 AND name = $2 AND compensates`, []any{string(jobs.KindEffect), name})
}

// NoCompensation is the error for compensating an effect that offers none.
func NoCompensation(name string) error {
	return fault.New(fault.Conflict, "the handler of effect %q offers no compensation: register one with Compensate", name)
}
