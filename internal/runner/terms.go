package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/retention"
	"github.com/towpath-dev/towpath/jobs"
)

// terms are the parts of a definition that bind every worker, whether or not it handles that definition.
type terms struct {
	limit limits.Limit
	key   limits.KeyFunc
	keep  time.Duration
}

func (o *Options) terms() (terms, error) {
	limit, err := o.limit()
	if o.Retention != retention.Default {
		err = errors.Join(err, CheckRetention("Retention", o.Retention))
	}
	return terms{limit, o.Key, o.Retention}, err
}

// recordTerms stores this worker's limits and retention for all, before it takes any work.
func (r *Runner) recordTerms(ctx context.Context) error {
	var limited []limits.Rule
	kept := slices.Clone(r.registry.events)
	add := func(kind jobs.Kind, name string, t terms) {
		limited = append(limited, limits.Rule{Limit: t.limit, Kind: kind, Name: name, Keyed: t.key != nil})
		kept = append(kept, retention.Rule{Kind: kind, Name: name, Keep: t.keep})
	}
	keys := map[string]limits.KeyFunc{}
	for name, h := range r.registry.workflows {
		add(jobs.KindRun, name, h.terms)
		if h.limit.Any() {
			keys[name] = h.key
		}
	}
	for name, h := range r.registry.effects {
		add(jobs.KindEffect, name, h.terms)
	}
	for name, h := range r.registry.plans {
		add(jobs.KindPlan, name, h.terms)
	}
	if r.cfg.Retention != 0 {
		kept = append(kept, retention.Rule{Keep: r.cfg.Retention})
	}
	r.Runs.Limit(keys)
	if err := errors.Join(retention.Record(ctx, r.DB, kept), r.Limits.Record(ctx, limited), r.Limits.RestorePauses(ctx)); err != nil {
		return fmt.Errorf("record limits and retention: %w", err)
	}
	return nil
}
