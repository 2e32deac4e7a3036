package replay

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Host is storage, time and the outside world, as one run sees them. Branches call it in parallel.
//
// An error from any method ends the activation, with that error in its [Exit]. Workflow code never sees one.
type Host interface {
	// Now returns the database's time. It does no I/O.
	Now() time.Time
	// Commit stores a row and carries out its command, both or neither. It leaves the row as it was stored.
	Commit(ctx context.Context, w *Write) error
	// Look reports on something that the run waits for.
	Look(ctx context.Context, at Subject) (Found, error)
	// RunStep makes one attempt of a step.
	RunStep(ctx context.Context, s StepAttempt) (StepResult, error)
	// News returns the topics that have news which may not have been delivered yet.
	News(ctx context.Context) ([]string, error)
	// Journal returns the rows of the run's present generation, in order.
	Journal(ctx context.Context) ([]Entry, error)
	// Precedent returns the last row that the source of a fork has for a key, which may be of another kind that counts its names with the key's.
	// The row has no status if there is none, or if the fork may call the given name again.
	Precedent(ctx context.Context, key Key, name string) (Entry, error)
}

// Write is one commit.
type Write struct {
	// Row is added to the journal, unless its status is empty.
	Row Entry
	// DueIn sets the row's due time from the database's clock, unless Row.DueAt is earlier.
	DueIn *time.Duration
	// Consume is a message that the commit takes out of its mailbox.
	Consume int64
	// Command is what else the commit does, if anything. If the command is refused, as when an id
	// is taken, the row is stored as failed with that error. If it starts something, the row's Ref names that.
	Command Command
	// Tx is the transaction of the step that the row records, if it has one.
	Tx StepTx
	// Outdated is set by the host if the command's condition no longer held. Nothing was stored.
	Outdated bool
	// UnlessCancelled lets the host refuse a StartEffect if the run has a cancellation that has not been delivered.
	// It then sets Outdated.
	UnlessCancelled bool
	// Begun is set by the host if the commit of a StartEffect has also begun that effect's first attempt.
	Begun Attempt
}

// Attempt is an effect's attempt that the run's own host is making. It goes on whatever becomes of the run.
type Attempt interface {
	// Await returns the attempt's success, which is not stored yet: see [SaveSuccess].
	// After any other outcome, or once the run should wait no longer, it finds the effect unfinished.
	Await(ctx context.Context) Found
	// Release has the host store the outcome by itself, unless the run has, and tell the run as of any effect.
	Release()
}

// Subject is something that a run waits for: a mailbox, an event, or else the effect, plan or child that Ref names.
type Subject struct {
	// Kind is KindSignal, KindUpdate, KindEvent, KindCallback, KindEffect, KindPlan or KindChild. With KindPatch, Ref is
	// the seq of a row, and the subject has succeeded if the worker that recorded it is another, and is up.
	Kind string
	// Input asks instead for what the effect, plan or child was started with: its name as ID, and its input as Value.
	Input bool
	// Shape is what the code expects of a message.
	Shape   *payload.Shape
	Mailbox Mailbox
	Event   Event
	Ref     int64
}

// Progress is how far a subject has got.
type Progress int

// How far a subject can have got. A message or an event is only ever unfinished or succeeded.
const (
	Unfinished Progress = iota
	Quarantined
	Succeeded
	Unsuccessful
	Withdrawn // cancelled, or for a plan stopped
	Missing
)

// Found is what a host knows of a subject.
type Found struct {
	Progress  Progress
	At        time.Time // since when it has stood there
	Ref       int64     // of a message or an event
	Value     []byte
	Failure   *fault.Error
	Untyped   bool           // of a message: it came through SQL, so no Go type vouches for it
	ShapeHash string         // of such a message: the shape that was published when it was sent, if any
	Shape     *payload.Shape // of a ticket: what it takes, whether or not it has an answer

	// Of an effect or a plan.
	ID      string // also of a child
	Shared  bool   // other runs may want it
	Undone  bool   // it has succeeded, and its compensation has begun
	InDoubt bool   // although it has failed, the call may have happened
	GivenUp bool   // it has been told to start no further attempt
	Attempt int
	Version int64 // changes whenever the effect does

	// Starved, of a child, says why it cannot begin until this run has ended.
	Starved string
}

func (f Found) ended() bool { return f.Progress >= Succeeded }

// qualify has the failure of a call match fault.Unknown if that call may have happened.
func (f Found) qualify(failure *fault.Error) *fault.Error {
	if f.InDoubt {
		return fault.Doubt(failure)
	}
	return failure
}

// StepAttempt is one try at a step. Its context ends when the step is cancelled or the activation ends.
type StepAttempt struct {
	Step

	Key     Key
	Attempt int // from 1
	// Abandon is closed once the result could no longer be recorded.
	Abandon <-chan struct{}
}

// StepResult is how an attempt ended.
type StepResult struct {
	Output []byte
	Err    error   // the step's own
	Tx     StepTx  // after the success of a step that has a transaction
	Jitter float64 // from 0 up to 1, to vary the pause before the next attempt
}

// StepTx is a step's open transaction. The host gets it back in the Write that records the step.
type StepTx interface {
	// Release ends the transaction, if it is still open.
	Release()
}

// StepCommitError is the error of a commit that failed through its step's fault. It costs the step an attempt.
type StepCommitError struct{ Err error }

func (e *StepCommitError) Error() string { return e.Err.Error() }
