package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/retry"
)

// Plan is a fixed list of paid steps under a key.
type Plan[Item, Result any] struct {
	// Key names the plan in its store. It is tied to a digest of Items and
	// Settings: the same key with others gives engine.ErrConflict.
	Key   string
	Items []Item
	// Settings stands for whatever else decides what the steps do, such as a model and a prompt.
	Settings string

	// Execute does one step, and has written its usage by the time it returns.
	// Its errors are classed as an effect's are: see engine.NotApplied and engine.Unknown.
	Execute func(ctx context.Context, step Step[Item]) (Result, error)
	// Gate, if set, is asked ahead of every attempt. It must not change the results.
	// After an error it is asked again later, and no attempt is spent.
	Gate func(ctx context.Context, next Step[Item], results []Result) (Decision, error)

	// An error that is not marked makes the plan unknown. With Lenient the step is tried again
	// instead, so use that only where a second call does no harm. Strict overrules Lenient.
	Strict, Lenient bool

	Timeout   time.Duration // of one attempt; 5 min by default
	Retry     Retry
	MaxResult int // bytes of JSON in one result; 4 MiB by default

	// Drain, once closed, makes Run return before the next step.
	Drain <-chan struct{}
}

// Retry says how each step is tried again. A zero field keeps its default.
type Retry struct {
	Attempts int           // in all, the first included; 10, or no limit if For is set
	Initial  time.Duration // the first pause; 1 s
	Max      time.Duration // the longest pause; 5 min
	Factor   float64       // by which each pause grows; 2
	For      time.Duration // how long after the first attempt another may begin; no limit. With Attempts, whichever ends first
}

// Step is one attempt at one of a plan's items.
type Step[Item any] struct {
	Index   int // from 0
	Attempt int // from 1
	Item    Item
}

func (p Plan[Item, Result]) digest() (string, error) {
	if err := payload.CheckName("the plan's key", p.Key); err != nil {
		return "", err
	}
	if len(p.Items) > MaxSteps {
		return "", fault.New(fault.TooLarge, "plan %q has %d steps, over the limit of %d: split it", p.Key, len(p.Items), MaxSteps)
	}
	items, err := payload.Encode(fmt.Sprintf("the items of plan %q", p.Key), append([]Item{}, p.Items...), math.MaxInt)
	return payload.Hash(string(payload.Digest(items)), p.Settings), err
}

var errOtherInputs = fault.New(fault.Conflict, "its key belongs to a plan with other inputs: use another key")

// Run works through the plan until it has ended or has to wait, and returns it
// as it then stands with the results so far. One that is pending should be run
// again at its NotBefore. The error is about the plan's store or its inputs, never a step's.
//
// The caller must hold a lease on the key. A plan that is found running is taken
// for abandoned, so a second runner costs a quarantine, but never a second payment.
func (p Plan[Item, Result]) Run(ctx context.Context, store Store) (Info, []Result, error) {
	digest, err := p.digest()
	if err != nil {
		return Info{}, nil, err
	}
	p.Timeout = cmp.Or(p.Timeout, 5*time.Minute)
	r := &runner[Item, Result]{Plan: p, policy: retry.Policy(p.Retry).WithDefaults()}
	r.supervisor, _ = store.(attempt.Supervisor)
	if err := r.policy.Check(); err != nil || p.Execute == nil || p.Timeout < 0 {
		return Info{}, nil, cmp.Or(err, errors.New("a plan needs an Execute, and a Timeout that is not negative"))
	}
	if r.session, err = open(ctx, store, p.Key); err != nil {
		return Info{}, nil, err
	}
	err = r.run(ctx, digest)
	return r.state.Info, r.results, err
}

// encode returns a step's result as it is stored, and as it reads back.
func (p Plan[Item, Result]) encode(result Result) (output []byte, read Result, err error) {
	if output, err = payload.Encode("its result", result, cmp.Or(p.MaxResult, payload.DefaultMaxBytes)); err == nil {
		read, err = payload.DecodeResult[Result](output)
	}
	if err != nil {
		err = retry.Mark(fmt.Errorf("the step succeeded, but its result cannot be kept: %w", err), retry.Unknown, 0)
	}
	return output, read, err
}

// Report saves a success of Execute that Run may have failed to save, as when the
// store was out of reach. It needs no lease, and does nothing if the step has a
// result already or the plan has ended.
func (p Plan[Item, Result]) Report(ctx context.Context, store Store, step Step[Item], result Result) error {
	output, _, err := p.encode(result)
	if err != nil {
		return err
	}
	s, err := open(ctx, store, p.Key)
	if err == nil {
		_, err = s.report(ctx, report{step: step.Index, attempt: step.Attempt, class: retry.Succeeded, output: output})
	}
	return err
}

// Resume lets a paused plan go on at its next Run, which asks the gate again.
// The caller names the revision that it saw and the reason that it has dealt
// with. If either is not the plan's, nothing changes and the error is engine.ErrConflict.
func (p Plan[Item, Result]) Resume(ctx context.Context, store Store, revision int64, reason string) (Info, error) {
	digest, err := p.digest()
	if err != nil {
		return Info{}, err
	}
	return changeOnce(ctx, store, p.Key, func(st *state) error {
		if st.Digest != "" && st.Digest != digest {
			return errOtherInputs
		}
		return st.resume(revision, reason)
	})
}
