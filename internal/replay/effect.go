package replay

import (
	"bytes"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// The choices of an effect's entry whose call went through, though the code was told that it was cancelled.
const (
	appliedAnyway = 1 // it is undone when the run ends
	undoneAtOnce  = 2 // only its branch was cancelled, and the run may go on for months
)

// LargeInput is the size in bytes from which a call's input has a fingerprint, and is worth storing in pieces.
const LargeInput = 8 << 10

// ErrCorrectable ends the message about an effect's result that does not decode.
var ErrCorrectable = errors.New("to correct it, resolve the effect again with the right one")

// Call is how a workflow calls an effect.
type Call struct {
	Effect  string
	Prepare func(id string) (Work, error)
	// Fingerprint, if set, stands for the target and the input, and is far cheaper than Prepare. Without it, replaying
	// a conversation in which each call is given all the turns before would take time in the square of its length.
	Fingerprint   func() []byte
	Compensate    bool // undo it if the run fails
	Interruptible bool
	FailIfUnknown *time.Duration // stop waiting once it has been unknown for this long
}

// CallEffect makes an effect, once, and waits for its final result.
func CallEffect[Out any](b *Branch, name string, c Call) (zero Out, err error) {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindEffect, name)
	if err != nil {
		return zero, err
	}
	if check := b.a.Workflow.CheckCompensation; c.Compensate && check != nil {
		if err := check(c.Effect); err != nil && e.first == 0 {
			b.blockRun("call %q has CompensateOnFailure, but %v. Nothing was sent: fix that, then retry the run", name, err)
		} else if err != nil {
			b.blockRun("call %q was made with CompensateOnFailure, but %v. Restore it, then retry the run", name, err)
		}
	}
	if !e.Done() || e.Fingerprint == nil || c.Fingerprint == nil || !bytes.Equal(e.Fingerprint, c.Fingerprint()) {
		b.makeCall(e, c, decodesAs[Out])
	}
	switch applied := e.Status == Completed || e.Choice == appliedAnyway; {
	case e.borrowed():
	case e.Choice == undoneAtOnce:
		b.undoAtOnce(e)
	case applied && c.Compensate:
		b.a.register(compensation{entry: e, always: e.Choice == appliedAnyway, run: func(b *Branch) error { return b.undoEffect(e) }})
	}
	return outcome[Out](b, e)
}

// makeCall takes an entry's effect to its outcome. If the entry has one, it only checks that the code asks for the same.
func (b *Branch) makeCall(e *entry, c Call, decodes func(output []byte) error) {
	work, err := c.Prepare(b.a.Run.deriveID(e.Key))
	start := StartEffect{Called: true}
	if e.first == 0 && len(work.Input) >= LargeInput && c.Fingerprint != nil {
		work.Fingerprint, start.Repeats = c.Fingerprint(), b.a.journal.largeInputs
	}
	start.Work = work
	if begun := b.start(e, Started, start, work, err); begun != nil {
		b.awaitAttempt(e, begun, decodes)
	}
	b.awaitEffect(e, c, decodes)
}

// Enqueue makes an effect, once, and does not wait for it.
func (b *Branch) Enqueue(name string, prepare func(id string) (Work, error)) error {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindEnqueue, name)
	if err != nil {
		return err
	}
	work, err := prepare(b.a.Run.deriveID(e.Key))
	b.start(e, Completed, StartEffect{Work: work}, work, err)
	return b.failure(e)
}

// undoEffect compensates the effect of an entry, and waits for the outcome.
func (b *Branch) undoEffect(of *entry) error {
	b.lock()
	defer b.unlock()
	return b.undo(of)
}

// undoAtOnce does so in a branch that is cancelled. If that fails, the run says so when it ends, as of any compensation.
func (b *Branch) undoAtOnce(of *entry) {
	cancelled := b.scope
	b.scope = newScope(b.a.life)
	defer func() { b.scope = cancelled }()
	if err := b.undo(of); err != nil {
		b.a.register(compensation{entry: of, always: true, run: func(*Branch) error { return err }})
	}
}

func (b *Branch) undo(of *entry) error {
	e, err := b.reachAs(KindUndo, of.Name)
	if err != nil {
		return err
	}
	if e.first == 0 {
		row := e.next(Started)
		row.StartedAt = b.a.Host.Now()
		b.act(e, row, Compensate{of.Ref}, nil)
	}
	b.awaitEffect(e, Call{}, func([]byte) error { return nil })
	return b.failure(e)
}

// awaitAttempt records the plain success of an attempt that the host is making. All else is left to awaitEffect.
func (b *Branch) awaitAttempt(e *entry, attempt Attempt, decodes func(output []byte) error) {
	defer attempt.Release()
	var found Found
	b.takeTime(func() { found = attempt.Await(b.scope.ctx) })
	b.exitIfUnwinding()
	if found.Progress == Succeeded && b.scope.cause() == nil && decodes(found.Value) == nil {
		row := e.next(Completed)
		row.Output, row.Attempt, row.ReadyAt = found.Value, found.Attempt, found.At
		b.commit(e, Write{Row: row, Command: SaveSuccess{attempt}})
	}
}

// awaitEffect records the outcome of an entry's effect, once it has one.
func (b *Branch) awaitEffect(e *entry, c Call, decodes func(output []byte) error) {
	if e.Done() {
		return
	}
	w := b.watch(Topic(KindEffect, e.Ref))
	defer b.unwatch(w)
	for !e.Done() {
		found := b.look(Subject{Kind: KindEffect, Ref: e.Ref})
		var giveUpAt time.Time
		if c.FailIfUnknown != nil && found.Progress == Quarantined {
			giveUpAt = found.At.Add(*c.FailIfUnknown)
		}
		switch cause := b.scope.cause(); {
		case (found.Progress == Missing || (found.Progress == Succeeded && len(found.Value) == 0)) && b.copyOutcome(e):
		case found.Progress == Missing:
			b.blockRun("the effect of %s no longer exists, so its outcome cannot be known", e.describe())
		case found.Progress == Succeeded && len(found.Value) == 0:
			b.blockRun("effect %q has succeeded, but its result has been deleted, so %s cannot be given it", found.ID, e.describe())
		case found.Progress == Succeeded:
			if err := decodes(found.Value); err != nil {
				b.do(MarkUnreadable{e.Ref, found.Value})
				b.blockRun("the result of effect %q: %v; %v, then retry the run", found.ID, err, ErrCorrectable)
			}
			if e.Origin == Reused {
				b.refuseIfCutShort(e, Work{Name: c.Effect, Interruptible: c.Interruptible}, found)
			}
			b.acceptSuccess(e, found, c.Compensate && !e.borrowed())
		case found.Progress == Withdrawn && cause != nil:
			b.acceptFailure(e, found, found.qualify(cause))
		case found.ended():
			b.acceptFailure(e, found, found.qualify(ofAnother(KindEffect, found.Failure)))
		case !giveUpAt.IsZero() && !b.a.Host.Now().Before(giveUpAt):
			found.At = giveUpAt
			b.acceptFailure(e, found, fault.New(fault.Unknown, "the outcome of effect %q is still unknown, and it will not be tried again", found.ID))
		case cause != nil && b.letGo(e, found, fault.Doubt(cause)):
		case cause != nil && !found.GivenUp:
			b.do(GiveUp{e.Ref})
		default:
			b.block(w, giveUpAt)
		}
	}
}

// acceptSuccess records an effect's result. If a cancellation has the call undone, the code is told that it was cancelled.
func (b *Branch) acceptSuccess(e *entry, found Found, undoable bool) {
	row := e.next(Completed)
	row.Output = found.Value
	switch cause := b.scope.cause(); {
	case !undoable:
	case cause == errRunCancelled, cause == errRunTimedOut:
		row = e.failed(cause)
		row.Choice = appliedAnyway
	case cause == errCancelled:
		row = e.failed(cause)
		row.Choice = undoneAtOnce
	}
	row.Attempt, row.ReadyAt = found.Attempt, found.At
	b.record(e, row)
}

// acceptFailure records an effect's failure, unless the effect has moved on since it was looked at.
func (b *Branch) acceptFailure(e *entry, found Found, failure *fault.Error) {
	if !found.ended() && b.letGo(e, found, failure) {
		return
	}
	w := Write{Row: e.failed(failure), Command: AcceptFailure{e.Ref, found.Version}}
	w.Row.Attempt, w.Row.ReadyAt = found.Attempt, found.At
	if e.borrowed() {
		w.Command = nil
	}
	b.commit(e, w)
}

// letGo stops waiting for an unfinished effect that goes on for another run, and reports whether it was such a one.
func (b *Branch) letGo(e *entry, found Found, failure *fault.Error) bool {
	switch {
	case e.borrowed():
		b.fail(e, failure)
	case found.Shared:
		b.commit(e, Write{Row: e.failed(failure), Command: LetGo{e.Ref}})
	}
	return e.Done()
}
