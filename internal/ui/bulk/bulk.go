// Package bulk carries out the console's batches: it checks each row for the preview and, once that is confirmed, applies it.
//
// The work goes on in the background of the process that was asked. A row is judged again when it is applied, and applying one twice
// does no harm. So if that process goes away, any other can go on with the batch.
package bulk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/batches"
)

// The verbs of a batch.
const (
	Ask     = "ask"
	Resolve = "resolve"
	Retry   = "retry"
)

const (
	savedEvery  = 20 // rows
	askedAtOnce = 4
	rowTimeout  = 2 * time.Minute
	// A provider that has settled none of this many in a row is left in peace, until somebody says to go on.
	mostUndecided = 100
)

// Add stores a new batch of the tenant's, and returns its id.
func Add(ctx context.Context, e *engine.Engine, b batches.Batch, rows []batches.Row) (id string, err error) {
	if b.Tenant, err = store.Enter(ctx, e, nil); err != nil {
		return "", err
	}
	b.ID = rand.Text()
	return b.ID, batches.Add(ctx, store.Of(e).DB, b, rows)
}

// Go sets to work on an unfinished batch, unless somebody is at it. The channel is closed when that work has stopped.
func Go(ctx context.Context, e *engine.Engine, id string) (<-chan struct{}, error) {
	r := &runner{e: e, db: store.Of(e).DB, name: rand.Text()}
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	stopped := make(chan struct{})
	taken, err := batches.Take(ctx, r.db.Reader(), id, r.name)
	if err == nil && taken {
		r.Batch, err = batches.Get(ctx, r.db, tenant, id)
	}
	if err != nil || !taken {
		close(stopped)
		return stopped, err
	}
	go func() {
		defer close(stopped)
		r.run(context.WithoutCancel(ctx))
	}()
	return stopped, nil
}

// runner works through one phase of a batch.
type runner struct {
	batches.Batch

	e         *engine.Engine
	db        *pg.DB
	name      string
	undecided int
}

var errTakenAway = errors.New("the batch was taken from this runner")

func (r *runner) run(ctx context.Context) {
	working, stop := context.WithCancel(ctx)
	var pulse sync.WaitGroup
	pulse.Go(func() { r.keepAlive(working) })
	err := r.work(ctx)
	stop()
	pulse.Wait()

	ctx, cancel := context.WithTimeout(ctx, batches.Pulse)
	defer cancel()
	if err == nil {
		err = batches.Advance(ctx, r.db.Reader(), r.ID, r.name)
	} else {
		err = batches.Halt(ctx, r.db.Reader(), r.ID, r.name, err.Error())
	}
	if err != nil {
		store.Of(r.e).Log.Warn("a batch of the console's has stopped: open it to go on", zap.String("batch", r.ID), zap.Error(err))
	}
}

func (r *runner) keepAlive(ctx context.Context) {
	pulse := time.NewTicker(batches.Pulse)
	defer pulse.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-pulse.C:
			_, _ = batches.Keep(ctx, r.db.Reader(), r.ID, r.name) // work finds out for itself
		}
	}
}

func (r *runner) work(ctx context.Context) error {
	page := batches.Page{Verdict: batches.Unchecked, Size: savedEvery, Results: true}
	if r.Phase == batches.Applying {
		page.Verdict = batches.Selected
	}
	if r.asking() {
		page.Size = askedAtOnce
	}
	for {
		rows, err := r.workPage(ctx, page)
		if err != nil || len(rows) == 0 {
			return err
		}
		page.After = rows[len(rows)-1].Number
		for _, row := range rows {
			if r.undecided++; row.Verdict != Undecided {
				r.undecided = 0
			}
		}
		if r.undecided >= mostUndecided {
			return fmt.Errorf("none of the last %d could be settled, so the provider may be down", mostUndecided)
		}
	}
}

func (r *runner) asking() bool { return r.Verb == Ask && r.Phase == batches.Applying }

func (r *runner) workPage(ctx context.Context, page batches.Page) ([]batches.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, rowTimeout+time.Minute)
	defer cancel()
	switch own, err := batches.Keep(ctx, r.db.Reader(), r.ID, r.name); {
	case err != nil:
		return nil, err
	case !own:
		return nil, errTakenAway
	}
	rows, err := batches.Rows(ctx, r.db, r.ID, page)
	if err != nil {
		return nil, err
	}
	visiting, stop := context.WithTimeout(ctx, rowTimeout)
	defer stop()
	errs := make([]error, len(rows))
	var asks sync.WaitGroup
	for i := range rows {
		if r.asking() {
			asks.Go(func() { errs[i] = r.visit(visiting, &rows[i]) })
		} else if errs[i] = r.visit(visiting, &rows[i]); errs[i] != nil {
			break
		}
	}
	asks.Wait()
	return rows, errors.Join(errors.Join(errs...), batches.Save(ctx, r.db.Reader(), r.ID, page.Verdict, rows))
}
