package engine

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/retention"
)

// Forever is the retention of what is never deleted.
const Forever time.Duration = math.MaxInt64

var errResultDeleted = NewError("result_deleted", "the result was deleted")

// ErrResultDeleted means that work went through, but its result has been erased or, for an effect, deleted by retention.
var ErrResultDeleted error = errResultDeleted

// Retention is how long a definition's runs, effects or plans are kept once they have
// finished, up to [Forever], in place of [Config].Retention. It holds, also for work that
// finished earlier, from when a worker that handles the definition starts.
//
// Taking the option out, as a rollback may, never shortens it: the work is then kept for the
// longer of the stored time and [Config].Retention. Retention(0) removes the stored time.
type Retention time.Duration

func (d Retention) forWorkflow(o *options) { o.Retention = cmp.Or(time.Duration(d), retention.Default) }
func (d Retention) forEffect(o *options)   { d.forWorkflow(o) }
func (d Retention) forPlan(o *options)     { d.forWorkflow(o) }

// Retain is [Retention] for an event, counted from its emit. Call it before [Engine.Start].
// It is stored, and holds until a worker starts with another; 0 goes back to [Config].Retention.
func (ev *Event[T]) Retain(e *Engine, d time.Duration) {
	runner.Of(e).RetainEvent(ev.name, d)
}

// Cleaned counts what a clean-up deleted.
type Cleaned struct {
	Runs        int `json:"runs"`
	Effects     int `json:"effects"`
	Plans       int `json:"plans"`
	Events      int `json:"events"`
	Resolutions int `json:"resolutions"`
}

// CleanUp deletes what has outlived its retention, in every tenant, as workers do by
// themselves each minute. It needs no worker. After an error, the counts say how far it got.
func (e *Engine) CleanUp(ctx context.Context) (Cleaned, error) {
	if err := store.EnterForAll(ctx, e, "a clean-up"); err != nil {
		return Cleaned{}, err
	}
	counts, err := runner.Of(e).CleanUp(ctx)
	return Cleaned(counts), err
}
