package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// Options is what the engine's typed options add up to.
type Options struct {
	Queue      string
	Priority   int
	Headers    map[string]string
	Labels     map[string]string
	StartAt    time.Time
	Reuse      bool
	RunTimeout time.Duration

	AtOnce    []int // more than one is refused, since to let the last win would silently drop a limit
	Rate      []Rate
	Key       limits.KeyFunc
	BadKey    bool
	Retention time.Duration
	Shapes    definitions.Shapes

	Timeout *time.Duration
	Retry   retry.Policy

	Lenient        bool
	InputMayChange bool
	Interruptible  bool
	EffectID       *string
	RepeatSafe     *time.Duration
	CheckAfter     time.Duration
	Compensate     bool
	FailIfUnknown  *time.Duration

	ChildID            *string
	Detached           bool
	Shielded, FailFast bool
	DuplicateKey       *string
	// OrStart prepares the run that a message starts if its id has no live one.
	OrStart       func(id string, inherited map[string]string, maxPayload int) (replay.StartChild, error)
	Actor, Reason string
	CallAgain     []string
}

// Rate is engine.Rate.
type Rate struct {
	Attempts int
	Per      time.Duration
}

// Declared is embedded in a workflow, an effect or a plan, and holds its options. It has
// no exported member, so it adds nothing to their API.
type Declared struct{ options Options }

func (d *Declared) declared() *Declared { return d }

// Declare holds some options.
func Declare(o Options) Declared { return Declared{o} }

// OptionsOf returns the options that something was declared with.
func OptionsOf(d interface{ declared() *Declared }) Options { return d.declared().options }

// WithShapes returns a definition's options, with the shapes of its input and result.
func WithShapes[In, Out any](d interface{ declared() *Declared }) Options {
	o := OptionsOf(d)
	o.Shapes = definitions.Shapes{Input: payload.ShapeOf[In](), Result: payload.ShapeOf[Out]()}
	return o
}

// DecodeHeaders reads stored headers.
func DecodeHeaders(data []byte) (h map[string]string) {
	if data != nil {
		_ = json.Unmarshal(data, &h) // only route writes them
	}
	return h
}

// route checks where work goes, and returns its headers as JSON.
func (o *Options) route(maxPayload int) ([]byte, error) {
	if err := errors.Join(dispatch.CheckRoute(o.Queue, o.Priority), CheckTime("StartAt", o.StartAt)); err != nil {
		return nil, err
	}
	if o.RunTimeout < 0 {
		return nil, fault.New(fault.Invalid, "RunTimeout is %s: use a positive time, or 0 for none", o.RunTimeout)
	}
	if len(o.Headers) == 0 {
		return nil, nil
	}
	return payload.Encode("the headers", o.Headers, maxPayload)
}

// Attempts returns the retry policy and the timeout of one attempt.
func (o *Options) Attempts(defaultTimeout time.Duration) (retry.Policy, time.Duration, error) {
	policy, timeout := o.Retry.WithDefaults(), defaultTimeout
	if o.Timeout != nil && *o.Timeout != 0 {
		timeout = *o.Timeout
	}
	if timeout < 0 {
		return policy, 0, fault.New(fault.Invalid, "Timeout is %s: use a positive time, or 0 for the default", timeout)
	}
	return policy, min(timeout, LongestTimeout), policy.Check()
}

// LongestTimeout is a century, which is as good as for ever, and leaves room to add to it.
const LongestTimeout = 100 * 365 * 24 * time.Hour

// CheckTime refuses a time that cannot be stored.
func CheckTime(what string, t time.Time) error {
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return fault.New(fault.Invalid, "%s is in the year %d: use a time in the years 1 to 9999", what, year)
	}
	return nil
}

// Each turn costs a count of those that are taken, and each attempt under a Rate a row.
const (
	maxAtOnce = 10_000
	maxRate   = 1_000_000
	minPer    = time.Millisecond
	maxPer    = 366 * 24 * time.Hour
)

func (o *Options) limit() (l limits.Limit, err error) {
	const instead = "a definition takes one of each, and they hold either all overall or all per key: " +
		"for both, give a workflow the limit per key and have it call an effect with the overall one"
	switch {
	case len(o.AtOnce) > 1:
		return l, errors.New("it has more than one AtOnce, but " + instead)
	case len(o.Rate) > 1:
		return l, errors.New("it has more than one Rate, but " + instead)
	}
	if o.AtOnce != nil {
		l.AtOnce = o.AtOnce[0]
		if l.AtOnce < 1 || l.AtOnce > maxAtOnce {
			return l, fmt.Errorf("AtOnce is %d: use 1 to %d, or leave it out", l.AtOnce, maxAtOnce)
		}
	}
	if o.Rate != nil {
		l.Rate, l.Period = o.Rate[0].Attempts, o.Rate[0].Per
		if l.Rate < 1 || l.Rate > maxRate || l.Period < minPer || l.Period > maxPer {
			return l, fmt.Errorf("its Rate is %d per %s: use 1 to %d attempts, per %s to 366 days", l.Rate, l.Period, maxRate, minPer)
		}
	}
	switch {
	case o.BadKey:
		return l, errors.New("PerKey takes a function that is not nil, and only once")
	case o.Key != nil && !l.Any():
		return l, errors.New("PerKey has no limit to apply: add AtOnce or, for an effect, Rate")
	}
	return l, nil
}
