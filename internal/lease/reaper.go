package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/jobs"
)

const (
	reapEvery  = 2 * time.Second
	sweepEvery = 5 * time.Second

	// How long the reaper tries a locked row before leaving it for its next pass.
	patience = time.Second
)

// Claim is a process's hold on a row. Every write under it checks all its fields.
type Claim struct {
	PK    int64
	Epoch int64
	Owner string
	// Progress is nil, or the last that was written under the claim.
	Progress *Progress
}

// Table is a table whose rows are worked by jobs. It has the columns pk, queue,
// priority, job_id and due_at.
type Table struct {
	Name string
	Kind jobs.Kind
	Key  string // the column that a job's args name

	// Take ends a claim whose owner is not working on it, and adds the row's next job.
	// It is nil if rows are never owned. Otherwise they also have tenant, id, status, owner and epoch.
	Take func(ctx context.Context, c Claim, crashed bool) error
}

func (k *Keeper) reapLoop(ctx context.Context) {
	reap, sweep := time.NewTicker(reapEvery), time.NewTicker(sweepEvery)
	defer reap.Stop()
	defer sweep.Stop()
	var reaping, sweeping pace
	routine := func(ctx context.Context) error { return errors.Join(reaping.run(ctx, k.reapOnce), k.Jobs.Promote(ctx)) }
	for pass := routine; ; {
		passCtx, cancel := context.WithTimeout(ctx, 10*time.Second)
		if err := pass(passCtx); err != nil && ctx.Err() == nil {
			k.Log.Warn("upkeep failed, and will be tried again", zap.Error(err))
		}
		cancel()
		select {
		case <-ctx.Done():
			return
		case <-k.reap: // a worker has gone
			reaping.resumes, pass = time.Time{}, routine
		case <-reap.C:
			pass = routine
		case <-sweep.C:
			pass = func(ctx context.Context) error { return sweeping.run(ctx, k.sweepOnce) }
		}
	}
}

func (k *Keeper) sweepOnce(ctx context.Context) (found bool, err error) {
	for _, table := range k.Tables {
		more, sweepErr := k.Jobs.Sweep(ctx, table.Kind, table.Name, table.Key)
		found, err = found || more, errors.Join(err, sweepErr)
	}
	return found, err
}

const ownedSQL = `
	SELECT pk, epoch, owner, tenant, id FROM towpath.%s
	WHERE status = 'running' AND (owner = $1 OR NOT EXISTS (SELECT FROM towpath.worker_lease WHERE worker_lease.id = owner))`

// reapOnce takes away the rows of processes that have no lease, and those that
// this process owns but is not working on, as after a claim whose answer was lost.
// It keeps no state, so whatever it misses or skips is found again next time.
func (k *Keeper) reapOnce(ctx context.Context) (found bool, err error) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, table := range k.Tables {
		if table.Take == nil {
			continue
		}
		err = errors.Join(err, k.DB.Query(ctx, fmt.Sprintf(ownedSQL, table.Name), []any{k.id}, func(row pg.Row) error {
			var c Claim
			name := dispatch.Name{Kind: table.Kind}
			if err := row.Scan(&c.PK, &c.Epoch, &c.Owner, &name.Tenant, &name.ID); err != nil {
				return err
			}
			// Work counts as under way from before its claim until after its last write.
			if c.Owner != k.id || !k.Jobs.Working(name, c.PK) {
				found = true
				wg.Go(func() { k.take(ctx, table, c) })
			}
			return nil
		}))
	}
	return found, errors.Join(err, k.Jobs.ReplaceOrphans(ctx))
}

func (k *Keeper) take(ctx context.Context, table Table, c Claim) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := table.Take(ctx, c, c.Owner != k.id); err != nil {
		k.Log.Debug("row left for the next pass", zap.String("table", table.Name), zap.Int64("pk", c.PK), zap.Error(err))
	}
}
