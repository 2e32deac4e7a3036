package jobs

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/towpath-dev/towpath/internal/pg"
)

// driver is River's own, but for how a fetch is planned. Left to itself the planner expects a job for
// every free slot, and so reads all of a table of tens of thousands to mark the one or two that it finds.
type driver struct {
	*riverpgxv5.Driver

	db *pg.DB
}

func (d driver) GetExecutor() riverdriver.Executor { return executor{d.Driver.GetExecutor(), d} }

type executor struct {
	riverdriver.Executor

	driver driver
}

func (e executor) JobGetAvailable(ctx context.Context, params *riverdriver.JobGetAvailableParams) (*riverdriver.JobGetAvailableResult, error) {
	var fetched *riverdriver.JobGetAvailableResult
	if err := e.driver.db.Probing(ctx, func(conn pgx.Tx) (err error) {
		fetched, err = e.driver.UnwrapExecutor(conn).JobGetAvailable(ctx, params)
		return err
	}); err != nil {
		return nil, err
	}
	return fetched, nil
}
