package replay

import (
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
)

// Command is something that a run does to other rows, in the commit that records it.
type Command interface{ command() }

// Work is an effect, a plan or a run that is to be started.
type Work struct {
	Name, ID      string
	Input, Digest []byte
	Queue         string
	Priority      int
	Headers       []byte
	Labels        []byte
	StartAt       time.Time

	Meaning        payload.Meaning
	InputMayChange bool // a recorded call stands, whatever its input was
	Shared         bool // the code chose the id of this effect, so other runs may call it too
	Interruptible  bool
	Fingerprint    []byte
}

// The commands.
type (
	// StartEffect stores an effect. If Called, the run waits for it.
	StartEffect struct {
		Work

		Called bool
		// Repeats says that the input is large, and so was an earlier one of the run's, with which it may have much in common.
		Repeats bool
	}
	// SaveSuccess stores the success that an attempt has returned. Its condition is that nobody else has touched the effect.
	SaveSuccess struct{ Attempt Attempt }
	// StartPlan stores a plan, whose id must be free.
	StartPlan struct {
		Work

		Steps int
	}
	// StartChild stores a run, whose id must be free.
	StartChild struct {
		Work

		Timeout  time.Duration
		Detached bool
	}
	// Revive gives the effect, plan or child of a reopened row another try.
	Revive struct{}
	// Compensate stores the effect that undoes another, unless that is there already.
	// If another run that shares the effect still wants it, the row is stored as completed instead.
	Compensate struct{ Effect int64 }
	// LetGo says that the run no longer wants an effect that it shares. Its condition is that another run does.
	LetGo struct{ Effect int64 }
	// Follow has a fork woken by an effect, a plan or a child of its source's.
	Follow struct {
		Kind string
		Ref  int64
	}
	// GiveUp allows an effect no further attempt.
	GiveUp struct{ Effect int64 }
	// AcceptFailure gives an effect up, and notes that its run has acted on its failure. Otherwise an
	// operator could revive it while the run goes on without it. Its condition is that the effect is at Version.
	AcceptFailure struct{ Effect, Version int64 }
	// MarkUnreadable notes that an effect's result does not decode, which lets an operator correct it.
	MarkUnreadable struct {
		Effect int64
		Output []byte
	}
	// StopPlan has a plan start no further step.
	StopPlan struct {
		Plan   int64
		Reason string
	}
	// CancelChildren asks some of the run's children to stop.
	CancelChildren struct {
		Children []int64
		Detached bool // those too
	}

	// Send puts a message in a run's mailbox.
	Send struct {
		RunID   string
		Mailbox Mailbox
		Dedupe  string
		Payload []byte
		OrStart *StartChild // the run to start if the id has no live one
	}
	// SetLabels changes some of the run's labels. One with an empty value is removed.
	SetLabels struct{ Labels map[string]string }
	// OpenTicket stores a callback's ticket, under the seq of its row and the token that is that row's digest.
	OpenTicket struct{ Shape *payload.Shape }
	// SetAside takes a message that cannot be read out of its mailbox, and keeps it for a person to see.
	SetAside struct {
		Message int64
		Why     string
	}
	// DropAnswer takes an answer that cannot be read from its ticket.
	DropAnswer struct {
		Ticket     int64
		AnsweredAt time.Time
	}
	// Reply answers an update.
	Reply struct {
		Update         int64
		Value, Failure []byte
	}
	// Seal has some of the run's mailboxes refuse messages: see also [State.Unseal]. Its condition is that they are empty.
	Seal struct{ Mailboxes []Mailbox }
	// Emit stores an event.
	Emit struct {
		Event           Event
		Payload, Digest []byte
	}
	// Watch has the run told of some events, for the wait that its row begins. Its tickets take answers until that wait's deadline.
	Watch struct {
		Events  []Event
		Tickets []int64
		DueIn   *time.Duration // as in Write
	}
	// Unwatch undoes the Watch of the row with the given seq. If the wait has TimedOut, its condition is that no ticket has an answer.
	// After that, or once it is Cancelled, the tickets refuse answers until they are watched again.
	Unwatch struct {
		Seq                 int64
		Tickets             []int64
		TimedOut, Cancelled bool
	}
	// SetState publishes a value.
	SetState struct {
		Name  string
		Value []byte
		// IfUnset leaves a value that is there already.
		IfUnset bool
	}
	// AddChunk writes to the stream that its row is named after.
	AddChunk struct{ Value []byte }
)

func (StartEffect) command()    {}
func (SaveSuccess) command()    {}
func (StartPlan) command()      {}
func (StartChild) command()     {}
func (Revive) command()         {}
func (Compensate) command()     {}
func (GiveUp) command()         {}
func (AcceptFailure) command()  {}
func (MarkUnreadable) command() {}
func (StopPlan) command()       {}
func (CancelChildren) command() {}
func (Send) command()           {}
func (SetLabels) command()      {}
func (OpenTicket) command()     {}
func (SetAside) command()       {}
func (DropAnswer) command()     {}
func (Reply) command()          {}
func (Seal) command()           {}
func (Emit) command()           {}
func (Watch) command()          {}
func (Unwatch) command()        {}
func (SetState) command()       {}
func (LetGo) command()          {}
func (Follow) command()         {}
func (AddChunk) command()       {}
