package replay

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
)

// InTx is the digest of the rows of a step that has a transaction.
const InTx = "tx"

// Step is a step's function, and how it is tried.
type Step struct {
	Run      func(context.Context) (output []byte, err error)
	InTx     bool // it runs in the transaction that records it
	NoResult bool
	Retry    retry.Policy
	Timeout  time.Duration // of one attempt
}

// RunStep makes attempts of a step until one records a result, or the step has failed for good.
func RunStep[T any](b *Branch, name string, s Step) (T, error) {
	b.lock()
	defer b.unlock()
	return runStep[T](b, name, s)
}

func runStep[T any](b *Branch, name string, s Step) (T, error) {
	lost := b.lost
	b.step = &s
	e, err := b.reach(KindStep, name)
	b.step = nil
	if err != nil {
		var zero T
		return zero, err
	}
	if s.InTx && !e.Done() {
		b.reuseTxStep(e)
	}
	if e.Status == Retrying && b.a.Host.Now().Before(e.DueAt) {
		lost = 0
	}
	for b.backOff(e); !e.Done() && !b.failIfCancelled(e); b.backOff(e) {
		b.attempt(e, s, lost)
		lost = 0
	}
	return outcome[T](b, e)
}

// attempt makes one attempt, and records how it ended. Executions that were lost before it have numbers, but spend no attempt.
func (b *Branch) attempt(e *entry, s Step, lost int) {
	a, row := b.a, e.next(Completed)
	row.Attempt, row.StartedAt, row.DueAt = e.Attempt+lost+1, a.Host.Now(), time.Time{}
	row.Choice = min(e.Choice, e.Attempt) + lost // a retry of the run counts from 0 again
	spent := row.Attempt - row.Choice
	if row.Origin = ""; s.InTx {
		row.Digest = []byte(InTx)
	}

	a.inSteps++
	defer func() {
		if e.Attempt == row.Attempt {
			a.inSteps--
		}
	}()
	result := b.callStep(StepAttempt{Step: s, Key: row.Key, Attempt: row.Attempt, Abandon: a.writes.Done()})
	if result.Err == nil {
		w := Write{Row: row, Tx: result.Tx}
		w.Row.Output = result.Output
		err := b.tryCommit(e, &w)
		if result.Tx != nil {
			b.outside(result.Tx.Release)
		}
		if own, ok := errors.AsType[*StepCommitError](err); ok {
			result.Err, err = own.Err, nil
		}
		b.check(err)
	}
	// An error that came with the unwinding is not the step's own.
	b.exitIfUnwinding()
	if result.Err == nil {
		return
	}

	failure := result.Err
	w := Write{Row: row}
	w.Row.Status = Failed
	since := e.triedSince
	if spent == 1 {
		since = row.StartedAt
	}
	class, after := retry.Classify(failure)
	pause, again := s.Retry.Next(spent, a.Host.Now().Sub(since), after, result.Jitter)
	if cause := b.scope.cause(); cause != nil {
		failure = cause
	} else if class != retry.Permanent && again {
		w.Row.Status, w.DueIn = Retrying, &pause
	}
	w.Row.Error = e.failed(failure).Error
	b.commit(e, w)
}

func (b *Branch) callStep(s StepAttempt) (result StepResult) {
	var err error
	b.inStep = true
	defer func() { b.inStep = false }()
	b.takeTime(func() { result, err = b.a.Host.RunStep(b.scope.ctx, s) })
	b.check(err)
	return result
}

// backOff waits out the pause after a failed attempt, holding no place in a Map's limit meanwhile.
func (b *Branch) backOff(e *entry) {
	if e.Status != Retrying {
		return
	}
	w := b.watch()
	over := func() bool { return e.Done() || b.scope.cause() != nil }
	early := func() bool { return b.a.Host.Now().Before(e.DueAt) }
	for !over() {
		b.slot.leave(b, w, e)
		for !over() && early() {
			b.block(w, e.DueAt)
		}
		b.slot.reenter(b, w, over)
		// Another worker may have made an attempt while this activation was parked.
		if !early() {
			break
		}
	}
	if !e.Done() {
		b.admit(e)
	}
}
