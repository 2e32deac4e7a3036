package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/store/retention"
	"github.com/towpath-dev/towpath/jobs"
)

// RetainEvent registers an event's retention. Zero goes back to the default.
func (r *Runner) RetainEvent(name string, d time.Duration) {
	r.registry.change("event", name, func() error {
		if slices.ContainsFunc(r.registry.events, func(rule retention.Rule) bool { return rule.Name == name }) {
			return errors.New("it has two retentions: remove one")
		}
		r.registry.events = append(r.registry.events, retention.Rule{Kind: jobs.KindEvent, Name: name, Keep: cmp.Or(d, retention.Default)})
		return errors.Join(payload.CheckName("its name", name), CheckRetention("its retention", d))
	})
}

// CheckRetention refuses a retention under a second. A bare number such as 30 is nanoseconds, and must not be taken at its word.
func CheckRetention(what string, d time.Duration) error {
	if d != 0 && d < time.Second {
		return fmt.Errorf("%s is %s: use 1s or more, Forever, or 0 for the default", what, d)
	}
	return nil
}

// CleanUp deletes what has outlived its retention.
func (r *Runner) CleanUp(ctx context.Context) (retention.Counts, error) {
	settings := retention.Settings{Audit: r.cfg.AuditRetention}
	if !r.started.Load() { // so its own has not been stored
		settings.AtLeast = r.cfg.Retention
	}
	counts, err := retention.Clean(ctx, r.DB, settings)
	return counts, errors.Join(err, r.finishedJobs.Clean(ctx, r.DB), r.Limits.Mend(ctx), breaks.Expire(ctx, r.DB))
}

// workCleanup is the periodic job. A long one is not joined by the next, and does not hold up a shutdown.
func (r *Runner) workCleanup(ctx context.Context, _ dispatch.Job) error {
	if !r.cleaning.TryLock() {
		return nil
	}
	defer r.cleaning.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-r.draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	n, err := r.CleanUp(ctx)
	if n != (retention.Counts{}) {
		r.Log.Info("deleted what had outlived its retention", zap.Int("runs", n.Runs), zap.Int("effects", n.Effects),
			zap.Int("plans", n.Plans), zap.Int("events", n.Events), zap.Int("resolutions", n.Resolutions))
	}
	if ctx.Err() != nil {
		return nil // the next tick goes on from here
	}
	return err
}
