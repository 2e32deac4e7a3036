// Package runs owns the tables of workflow runs: the run itself, its journal,
// and the signals, events and state that pass through it.
//
// A run's status moves only as follows, and only in the file named.
//
//	from                 to                             in
//	(new)                pending                        start.go, start_child.go, fork.go
//	(new)                running                        start_claimed.go
//	pending, waiting     running                        claim.go
//	blocked              running: see claimSQL          claim.go
//	pending              blocked, if it has no key      turns.go
//	running              waiting, pending, blocked      leave.go
//	running              completed, failed, cancelled   finish.go
//	any unfinished       terminated                     operate.go
//	blocked, failed      pending                        retry.go
//	cancelled (a child)  pending                        retry.go
package runs

import (
	"context"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/intake"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/jobs"
)

// Status is where a run stands.
type Status string

// The statuses of a run.
const (
	Pending    Status = "pending"
	Running    Status = "running"
	Waiting    Status = "waiting"
	Blocked    Status = "blocked"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
	Terminated Status = "terminated"
)

// Statuses lists every status.
var Statuses = []Status{Pending, Running, Waiting, Blocked, Completed, Failed, Cancelled, Terminated}

// Finished reports whether the run has ended.
func (s Status) Finished() bool {
	return s == Completed || s == Failed || s == Cancelled || s == Terminated
}

// Key names a run from outside.
type Key struct {
	Tenant, ID string
}

// Hint is the bus topic for the run's end and for its replies.
func (k Key) Hint() string { return "r" + payload.Hash(k.Tenant, k.ID)[:16] }

// NotFound is the error for a run that does not exist.
func (k Key) NotFound() error {
	return fault.New(fault.NotFound, "run %q not found in tenant %q: check the id and the tenant, "+
		"and that the transaction which started it has committed", k.ID, k.Tenant)
}

// OwnerHint is the bus topic that tells a run's owner to look at its marks.
func OwnerHint(pk int64) string { return "w" + strconv.FormatInt(pk, 10) }

// Store reads and writes runs. Where a method takes a Querier, nil means that
// the write commits by itself, together with whatever else is in flight.
type Store struct {
	db   *pg.DB
	bus  *notify.Bus
	jobs *dispatch.Client

	starts    *batch.Batcher[*New, intake.Accepted]
	claims    *batch.Batcher[ClaimRequest, *Claimed]
	appends   *batch.Batcher[*Write, stamp]
	transacts *batch.Batcher[transaction, transacted]
	leaves    *batch.Batcher[*Exit, Left]
	finishes  *batch.Batcher[*Exit, Left]
	sends     *batch.Batcher[Message, int64]
	emits     *batch.Batcher[Event, struct{}]
	heads     *batch.Batcher[mailboxOf, replay.Found]
	events    *batch.Batcher[EventKey, replay.Found]
	outcomes  *batch.Batcher[outcomeRequest, Outcome]
	turns     *batch.Batcher[turnRequest, struct{}]
	underWay  *batch.Batcher[underWayNote, bool]

	claimedStarts *batch.Batcher[*New, *Claimed]
	children      *Joint[*New, time.Time]

	// WakeInPlace is offered each run that Send has woken in a commit of its own. Unless it takes the run, the wake's job is announced.
	WakeInPlace func(run Key, pk int64, queue string) (taken bool)

	waiters waiters
	handled []string
	limited []string
	keys    map[string]limits.KeyFunc
}

// NewStore returns a Store, and registers the job that fans events out.
func NewStore(db *pg.DB, bus *notify.Bus, client *dispatch.Client) *Store {
	s := &Store{db: db, bus: bus, jobs: client}
	s.starts = batch.New(s.startOn(db), (*New).size)
	s.claimedStarts = batch.New(s.startClaimed, (*New).size)
	s.children = NewJoint(db, startChildSQL)
	s.WakeInPlace = func(Key, int64, string) bool { return false }
	s.claims = batch.New(s.claim, nil)
	s.appends = batch.New(s.appendOn(db), (*Write).size)
	s.transacts = batch.New(s.transact, nil)
	s.leaves = batch.New(s.leave, (*Exit).size)
	s.finishes = batch.New(s.finish, (*Exit).size)
	s.sends = batch.New(s.sendOn(db), func(m Message) int { return len(m.Payload) })
	s.emits = batch.New(s.emitOn(db), func(e Event) int { return len(e.Payload) })
	s.heads = batch.New(s.readHeads, nil)
	s.events = batch.New(s.readEvents, nil)
	s.outcomes = batch.New(s.readOutcomes, nil)
	s.turns = batch.New(s.askTurns, nil)
	s.underWay = batch.New(s.noteUnderWay, nil)
	client.Handle(jobs.KindEvent, s.fanOut)
	return s
}

// Tables describes this package's tables to the reaper.
func (s *Store) Tables() []lease.Table {
	return []lease.Table{
		{Name: "run", Kind: jobs.KindRun, Key: "pk", Take: s.take},
		{Name: "wake", Kind: jobs.KindRun, Key: "run_pk"},
		{Name: "event", Kind: jobs.KindEvent, Key: "pk"},
	}
}

// announce runs a statement that returns the queue of each wake that it added.
func (s *Store) announce(ctx context.Context, q pg.Querier, statement string, args ...any) error {
	queues, err := pg.Column[*string](ctx, q, statement, args...)
	if err != nil {
		return err
	}
	for _, queue := range queues {
		if queue != nil {
			s.jobs.AnnounceAfter(ctx, q, *queue, 0)
		}
	}
	return nil
}

func text(b []byte) string { return string(b) }
