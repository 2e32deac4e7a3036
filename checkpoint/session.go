package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
)

// session is one plan in a store, as last seen.
type session struct {
	store Store
	key   string
	state state
	clock pg.Clock
}

func open(ctx context.Context, store Store, key string) (*session, error) {
	s := &session{store: store, key: key}
	return s, s.load(ctx)
}

func (s *session) load(ctx context.Context) error {
	// From before the reading, so that a step's own deadline comes no later than its stored one.
	asked := time.Now()
	saved, err := s.store.Load(ctx, s.key)
	if err != nil {
		return err
	}
	s.clock = pg.ClockAt(saved.Now, asked)
	s.state, err = decode(saved)
	return err
}

func decode(saved Saved) (st state, err error) {
	st.Status = Pending
	if len(saved.State) > 0 {
		if err := json.Unmarshal(saved.State, &st); err != nil {
			return st, fmt.Errorf("read a plan's checkpoint: %w", err)
		}
	}
	st.Revision = saved.Revision
	return st, nil
}

// Info describes what a store holds. A plan with no checkpoint yet is pending.
func (s Saved) Info() (Info, error) {
	st, err := decode(s)
	return st.Info, err
}

// change saves a decision, with any result that it returns. It decides afresh
// whenever the plan turns out to have changed.
func (s *session) change(ctx context.Context, decide func(now time.Time, st *state) (result []byte, err error)) error {
	for {
		next := s.state
		result, err := decide(s.clock.Now(), &next)
		if err != nil {
			return fmt.Errorf("plan %q: %w", s.key, err)
		}
		before, _ := json.Marshal(s.state) // it was read from JSON, or has been written as such
		after, err := json.Marshal(next)
		if err != nil || bytes.Equal(before, after) {
			return err
		}
		next.Revision++
		saved, err := s.store.Save(ctx, s.key, s.state.Revision, Checkpoint{State: after, Result: result, Info: next.Info})
		if err != nil {
			return err
		}
		if saved {
			s.state = next
			return nil
		}
		if err := s.load(ctx); err != nil {
			return err
		}
	}
}

// report saves how an attempt ended, and says whether its output became the step's result.
func (s *session) report(ctx context.Context, r report) (kept bool, err error) {
	err = s.change(ctx, func(now time.Time, st *state) ([]byte, error) {
		kept = st.finish(now, r)
		if kept {
			return r.output, nil
		}
		return nil, nil
	})
	return kept, err
}

func changeOnce(ctx context.Context, store Store, key string, decide func(st *state) error) (Info, error) {
	s, err := open(ctx, store, key)
	if err == nil {
		err = s.change(ctx, func(_ time.Time, st *state) ([]byte, error) { return nil, decide(st) })
	}
	return s.state.Info, err
}

// Outcome is what evidence says became of a step.
type Outcome string

// The outcomes.
const (
	Succeeded  Outcome = "succeeded"
	NotApplied Outcome = "not_applied" // the only road from unknown to another attempt
	DeadLetter Outcome = "dead_letter" // nobody will ever know, and the plan fails
)

// Finding is evidence about the step that made a plan unknown.
type Finding struct {
	Step    int // its index, which is the plan's Done
	Attempt int // may be 0 while the step has had only one
	Outcome Outcome
	Result  json.RawMessage // of a success
}

// Resolve settles an unknown plan, or with a success one whose step waits for another
// attempt. Who may do so, and on what evidence, is for the caller to check and to
// record. With an error, nothing has changed.
func Resolve(ctx context.Context, store Store, key string, f Finding) (Info, error) {
	return changeOnce(ctx, store, key, func(st *state) error { return st.resolve(f) })
}

// AskToStop has a plan start no further step. One that is running or unknown is stopped once that step is settled.
func AskToStop(ctx context.Context, store Store, key, reason string) (Info, error) {
	return changeOnce(ctx, store, key, func(st *state) error {
		st.askToStop(Stop(reason).reason)
		return nil
	})
}

// TryNow ends the pause of a pending plan whose step is backing off. An attempt that may still be sending is waited for all the same.
func TryNow(ctx context.Context, store Store, key string) (Info, error) {
	return changeOnce(ctx, store, key, (*state).tryNow)
}

// Abandon takes a plan away from a runner that has lost its lease, if the plan
// is still at the given revision. [Plan.Run] does the same by itself.
func Abandon(ctx context.Context, store Store, key string, revision int64) (Info, error) {
	return changeOnce(ctx, store, key, func(st *state) error {
		if st.Revision == revision {
			st.abandon()
		}
		return nil
	})
}
