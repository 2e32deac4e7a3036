package runner

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
)

const (
	rerouteAtOnce = 500
	rerouteEvery  = 5 * time.Second
)

// reroute gives the work that SQL added before its name was recorded the settings of its definition.
func (r *Runner) reroute(ctx context.Context) error {
	for more := true; more; {
		err := r.DB.Transact(ctx, func(tx *pg.Tx) error {
			queues, err := pg.Column[string](ctx, tx, `SELECT towpath.reroute($1)`, rerouteAtOnce)
			for _, queue := range queues {
				r.Jobs.AnnounceAfter(ctx, tx, queue, 0)
			}
			more = len(queues) == rerouteAtOnce
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// keepRerouting catches the transactions that were still open when their names were recorded.
// It waits for Start to return, and goes on until the engine stops.
func (r *Runner) keepRerouting(ctx context.Context) {
	r.lifecycle.Lock()
	started := r.started.Load()
	r.lifecycle.Unlock()
	if !started {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		<-r.draining
		cancel()
	}()
	for ticks := time.Tick(rerouteEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := r.reroute(ctx); err != nil && ctx.Err() == nil {
			r.Log.Warn("could not route early work, and will try again", zap.Error(err))
		}
	}
}
