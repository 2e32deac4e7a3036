package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/retention"
	"github.com/towpath-dev/towpath/jobs"
)

// Forever is the retention of what is never deleted.
const Forever time.Duration = math.MaxInt64

var errResultDeleted = NewError("result_deleted", "the result was deleted")

// ErrResultDeleted means that an effect went through, but so long ago that retention has deleted its result.
var ErrResultDeleted error = errResultDeleted

// Retention is how long a definition's runs, effects or plans are kept once they have
// finished, up to [Forever], in place of [Config].Retention. It holds, also for work that
// finished earlier, from when a worker that handles the definition starts.
//
// Taking the option out, as a rollback may, never shortens it: the work is then kept for the
// longer of the stored time and [Config].Retention. Retention(0) removes the stored time.
type Retention time.Duration

func (d Retention) forWorkflow(o *options) { o.retention = cmp.Or(time.Duration(d), retention.Default) }
func (d Retention) forEffect(o *options)   { d.forWorkflow(o) }
func (d Retention) forPlan(o *options)     { d.forWorkflow(o) }

// A bare number such as 30 is nanoseconds, and must not be taken at its word.
func checkRetention(what string, d time.Duration) error {
	if d != 0 && d < time.Second {
		return fmt.Errorf("%s is %s: use 1s or more, Forever, or 0 for the default", what, d)
	}
	return nil
}

// Retain is [Retention] for an event, counted from its emit. Call it before [Engine.Start].
// It is stored, and holds until a worker starts with another; 0 goes back to [Config].Retention.
func (ev *Event[T]) Retain(e *Engine, d time.Duration) {
	r := &e.core.registry
	r.change("event", ev.name, func() error {
		if slices.ContainsFunc(r.events, func(rule retention.Rule) bool { return rule.Name == ev.name }) {
			return errors.New("it has two retentions: remove one")
		}
		r.events = append(r.events, retention.Rule{Kind: jobs.KindEvent, Name: ev.name, Keep: cmp.Or(d, retention.Default)})
		return errors.Join(payload.CheckName("its name", ev.name), checkRetention("its retention", d))
	})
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
	if err := e.enterForAll(ctx, "a clean-up"); err != nil {
		return Cleaned{}, err
	}
	return e.core.cleanUp(ctx)
}

func (c *core) cleanUp(ctx context.Context) (Cleaned, error) {
	settings := retention.Settings{Audit: c.cfg.AuditRetention}
	if !c.started.Load() { // so its own has not been stored
		settings.AtLeast = c.cfg.Retention
	}
	counts, err := retention.Clean(ctx, c.DB, settings)
	return Cleaned(counts), errors.Join(err, c.limits.Mend(ctx))
}

// workCleanup is the periodic job. A long one is not joined by the next, and does not hold up a shutdown.
func (c *core) workCleanup(ctx context.Context, _ dispatch.Job) error {
	// A test that skips a month must not lose its runs to a tick of the real clock.
	if c.Kit != nil || !c.cleaning.TryLock() {
		return nil
	}
	defer c.cleaning.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-c.draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	n, err := c.cleanUp(ctx)
	if n != (Cleaned{}) {
		c.Log.Info("deleted what had outlived its retention", zap.Int("runs", n.Runs), zap.Int("effects", n.Effects),
			zap.Int("plans", n.Plans), zap.Int("events", n.Events), zap.Int("resolutions", n.Resolutions))
	}
	if ctx.Err() != nil {
		return nil // the next tick goes on from here
	}
	return err
}
