package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// AtOnce allows at most this many unfinished runs of a workflow, or attempts under way of an
// effect or of a plan's steps, in each tenant and across all workers. With PerKey it holds for each key.
// The rest wait, and occupy no worker.
type AtOnce int

// These mark an option that was given twice. To let the last one win would silently drop a limit.
var (
	repeatedAtOnce = new(int)
	repeatedRate   = new(Rate)
)

func (n AtOnce) forWorkflow(o *options) { o.atOnce = once(o.atOnce, int(n), repeatedAtOnce) }
func (n AtOnce) forEffect(o *options)   { n.forWorkflow(o) }
func (n AtOnce) forPlan(o *options)     { n.forWorkflow(o) }

func once[T any](earlier *T, value T, repeated *T) *T {
	if earlier != nil {
		return repeated
	}
	return &value
}

// Rate allows at most Attempts of an effect, or of a plan's steps, to begin in any stretch of time
// as long as Per, in each tenant and across all workers. With [Effect.PerKey] it holds for each key.
type Rate struct {
	Attempts int
	Per      time.Duration
}

func (r Rate) forEffect(o *options) { o.rate = once(o.rate, r, repeatedRate) }
func (r Rate) forPlan(o *options)   { r.forEffect(o) }

// PerKey returns the workflow with its [AtOnce] holding for each key apart. Runs with
// the same key begin in the order in which they were due, however they were started.
//
// A worker calls key, perhaps more than once, so it must be quick and depend on the input alone.
func (wf *Workflow[In, Out]) PerKey(key func(In) string) *Workflow[In, Out] {
	return &Workflow[In, Out]{wf.name, withKey(wf.opts, key)}
}

// PerKey returns the effect with its [AtOnce] and [Rate] holding for each key apart,
// so that nothing limits it overall.
//
// A worker calls key, perhaps more than once, so it must be quick and depend on the input alone.
func (ef *Effect[In, Out]) PerKey(key func(In) string) *Effect[In, Out] {
	return &Effect[In, Out]{ef.name, withKey(ef.opts, key)}
}

func withKey[In any](o options, key func(In) string) options {
	o.badKey = key == nil || o.key != nil
	o.key = func(input []byte) (string, error) {
		in, err := payload.Decode[In](input)
		if err != nil {
			return "", err
		}
		return key(in), nil
	}
	return o
}

// Each turn costs a count of those that are taken, and each attempt under a Rate a row.
const (
	maxAtOnce = 10_000
	maxRate   = 1_000_000
	minPer    = time.Millisecond
	maxPer    = 366 * 24 * time.Hour
)

func (o *options) limit() (l limits.Limit, err error) {
	const instead = "a definition takes one of each, and they hold either all overall or all per key: " +
		"for both, give a workflow the limit per key and have it call an effect with the overall one"
	switch {
	case o.atOnce == repeatedAtOnce:
		return l, errors.New("it has more than one AtOnce, but " + instead)
	case o.rate == repeatedRate:
		return l, errors.New("it has more than one Rate, but " + instead)
	}
	if o.atOnce != nil {
		l.AtOnce = *o.atOnce
		if l.AtOnce < 1 || l.AtOnce > maxAtOnce {
			return l, fmt.Errorf("AtOnce is %d: use 1 to %d, or leave it out", l.AtOnce, maxAtOnce)
		}
	}
	if o.rate != nil {
		l.Rate, l.Period = o.rate.Attempts, o.rate.Per
		if l.Rate < 1 || l.Rate > maxRate || l.Period < minPer || l.Period > maxPer {
			return l, fmt.Errorf("its Rate is %d per %s: use 1 to %d attempts, per %s to 366 days", l.Rate, l.Period, maxRate, minPer)
		}
	}
	switch {
	case o.badKey:
		return l, errors.New("PerKey takes a function that is not nil, and only once")
	case o.key != nil && !l.Any():
		return l, errors.New("PerKey has no limit to apply: add AtOnce or, for an effect, Rate")
	}
	return l, nil
}
