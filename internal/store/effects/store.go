package effects

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/store/intake"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// Key names an effect from outside.
type Key struct {
	Tenant, ID string
}

// IdempotencyKey is the same on every attempt, and differs between tenants.
func (k Key) IdempotencyKey() string { return "tp_" + payload.Hash("effect", k.Tenant, k.ID) }

func (k Key) hint() string { return "e" + payload.Hash(k.Tenant, k.ID)[:16] }

// GivenUpHint is the bus topic on which an effect's handler hears that the effect has been given up.
func (k Key) GivenUpHint() string { return "g" + k.hint() }

// NotFound is the error for an effect that does not exist.
func (k Key) NotFound() error {
	return fault.New(fault.NotFound, "effect %q not found in tenant %q: check the id and the tenant, "+
		"and that the transaction which enqueued it has committed", k.ID, k.Tenant)
}

const topicPrefix = "effect:"

// Topic is the topic on which a run hears from an effect that it called.
func Topic(pk int64) string { return topicPrefix + strconv.FormatInt(pk, 10) }

// Effect is an effect as it was at one reading.
type Effect struct {
	Key
	State

	PK       int64
	Epoch    int64
	Name     string
	Queue    string
	Priority int
	Digest   []byte
	Headers  []byte
	Labels   []byte
	RunPK    int64
	RunID    string
	Called   bool
	Watched  bool  // it has followers, or has written to a stream
	Line     int64 // the one that it last joined

	// A compensation is an effect of its own, with the name and input of the one that it undoes.
	Compensates    int64
	OriginalID     string
	OriginalOutput []byte // loaded with Input

	Input     []byte // only if asked for
	InputSize int    // with a Selector's InputUnder
	CreatedAt time.Time

	// ReadAt is the database's time at the reading, which fell between Asked and Answered here.
	ReadAt          time.Time
	Asked, Answered time.Time
}

// Store reads and writes effects.
type Store struct {
	db   *pg.DB
	bus  *notify.Bus
	jobs *dispatch.Client

	enqueues *batch.Batcher[New, intake.Accepted]
	loads    *batch.Batcher[Selector, Effect]
	saves    *batch.Batcher[change, bool]

	backoff checkBackoff

	additions *runs.Joint[*addition, added]
	successes *runs.Joint[success, struct{}]
}

// NewStore returns a Store.
func NewStore(db *pg.DB, bus *notify.Bus, client *dispatch.Client) *Store {
	s := &Store{db: db, bus: bus, jobs: client, backoff: checkBackoff{failing: map[Subject]map[string]*failingChecks{}}}
	s.enqueues = batch.New(s.enqueueOn(db), func(n New) int { return len(n.Input) })
	s.loads = batch.New(s.load, nil)
	s.saves = batch.New(s.saveOn(db), func(c change) int { return len(c.next.Output) })
	s.additions, s.successes = runs.NewJoint(db, addSQL), runs.NewJoint(db, succeedSQL)
	return s
}

// Table describes the effect table to the reaper.
func (s *Store) Table() lease.Table {
	return lease.Table{Name: "effect", Kind: jobs.KindEffect, Key: "pk", Take: s.take}
}

func (s *Store) take(ctx context.Context, c lease.Claim, crashed bool) error {
	e, err := s.Load(ctx, Selector{PK: c.PK})
	if err != nil || e.Epoch != c.Epoch {
		return err
	}
	why := fmt.Errorf("worker %s died or lost its lease during the attempt", c.Owner)
	if !crashed {
		why = fmt.Errorf("worker %s could not record how the attempt ended", c.Owner)
	}
	_, err = s.Apply(ctx, e, func(now time.Time, s *State) error {
		s.Lose(now, e.Attempt, why, rand.Float64())
		return nil
	})
	return err
}

// Decision changes a state. With an error, nothing is saved.
type Decision func(now time.Time, s *State) error

// Apply saves a decision about an effect, deciding afresh whenever the row has
// changed since it was read. It outlasts lost connections, and so may decide
// again on a state that already holds the decision.
func (s *Store) Apply(ctx context.Context, e Effect, decide Decision) (Effect, error) {
	for now := e.Now(); ; now = e.ReadAt {
		next := e.State
		if err := decide(now, &next); err != nil || next == e.State {
			return e, err
		}
		c := newChange(e, next, now)
		saved, err := s.saves.Retry(ctx, c)
		if err != nil {
			return e, err
		}
		if saved {
			return c.saved(), nil
		}
		// An earlier try may be what changed the row, and a call may be made on the strength of it.
		if err := pg.Retry(ctx, func() error { return pg.AwaitDurable(ctx, s.db) }); err != nil {
			return e, err
		}
		which := e.Again()
		which.Input = e.Input != nil
		fresh, err := s.Load(ctx, which)
		if errors.Is(err, fault.NotFound) {
			err = ErrRewound // no effect is ever deleted
		}
		if err != nil {
			return e, err
		}
		e = fresh
	}
}

// ApplyIn saves a decision about an effect that tx has locked.
func (s *Store) ApplyIn(ctx context.Context, tx pg.Querier, e Effect, decide Decision) (Effect, error) {
	next := e.State
	if err := decide(e.ReadAt, &next); err != nil || next == e.State {
		return e, e.explain(err)
	}
	c := newChange(e, next, e.ReadAt)
	saved, err := batch.Single(ctx, c, s.saveOn(tx))
	if err == nil && !saved {
		err = errors.New("the effect changed under its lock")
	}
	return c.saved(), err
}

// saved returns the effect as it is once the change has been saved.
func (c change) saved() Effect {
	e := c.read
	e.State, e.Epoch = c.next, c.epoch
	e.Ending = Ending{}
	return e
}

// Now estimates the database's time from the reading.
func (e *Effect) Now() time.Time { return e.ReadAt.Add(time.Since(e.Answered)) }

// explain names the effect in a refusal.
func (e Effect) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("effect %q: %w", e.ID, err)
}

// Await waits until an effect has its outcome.
func (s *Store) Await(ctx context.Context, key Key, check func(Effect) error) (e Effect, err error) {
	err = s.bus.Await(ctx, key.hint(), func() (bool, error) {
		if e, err = s.Load(ctx, Selector{Key: key}); err != nil {
			return true, err
		}
		return e.Status.Final(), check(e)
	})
	return e, err
}

// MarkUnreadable notes that a reader could not decode an effect's result, which lets an operator correct it.
func (s *Store) MarkUnreadable(ctx context.Context, e Effect, output string) error {
	_, err := s.Apply(ctx, e, func(_ time.Time, s *State) error {
		s.Unreadable = s.Unreadable || s.Output == output
		return nil
	})
	return err
}
