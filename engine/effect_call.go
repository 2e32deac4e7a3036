package engine

import (
	"cmp"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

// Call makes the effect once for this run and this entry, and waits for its
// final result. While the effect is unknown the run keeps waiting.
//
// An error that matches [ErrUnknown] means that the call may have happened. Another
// Call is another effect with another idempotency key, so do not make one then.
//
// If the run or the branch is cancelled, a call not yet sent is dropped, and one under way is
// awaited. Should that go through, Call returns its result or, with
// [CompensateOnFailure], returns [ErrCancelled] and has it compensated.
func (ef *Effect[In, Out]) Call(w *Context, name string, in In, opts ...CallOption) (Out, error) {
	o := gather(w.inherit(runner.OptionsOf(ef)), opts, CallOption.forCall)
	if o.Compensate && o.FailIfUnknown != nil {
		var zero Out
		return zero, fault.New(fault.Invalid, "call %q has both CompensateOnFailure and FailIfUnknown: "+
			"an effect whose outcome is unknown cannot be compensated, so drop one", name)
	}
	call := replay.Call{Effect: ef.name, Prepare: ef.preparer(w, in, o), Compensate: o.Compensate, Interruptible: o.Interruptible}
	call.Fingerprint = func() []byte {
		return payload.Fingerprint(w.branch().Fingerprints(), in, ef.name, *cmp.Or(o.EffectID, new("")))
	}
	if o.FailIfUnknown != nil {
		call.FailIfUnknown = new(min(*o.FailIfUnknown, runner.LongestTimeout))
	}
	return replay.CallEffect[Out](w.branch(), name, call)
}

// Send enqueues the effect once for this run and this entry, and does not wait
// for it. From then on the effect is independent of the run.
func (ef *Effect[In, Out]) Send(w *Context, name string, in In, opts ...EnqueueOption) error {
	return w.branch().Enqueue(name, ef.preparer(w, in, gather(w.inherit(runner.OptionsOf(ef)), opts, EnqueueOption.forEnqueue)))
}

func (ef *Effect[In, Out]) preparer(w *Context, in In, o options) func(id string) (replay.Work, error) {
	return func(id string) (replay.Work, error) {
		work, err := runner.PrepareEffect(ef.name, *cmp.Or(o.EffectID, &id), in, o, w.branch().MaxPayload())
		work.Shared, work.Interruptible = o.EffectID != nil, o.Interruptible
		return work, err
	}
}
