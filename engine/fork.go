package engine

import (
	"context"

	"github.com/towpath-dev/towpath/internal/ops"
)

// CallAgain lets a fork repeat calls that its source made after the cut: see [Engine.ForkRun]. It is the name that an
// effect, a plan, a child's workflow or a signal was declared with, or that of a [TxStep]. Give one for each name.
type CallAgain string

func (name CallAgain) forFork(o *options) { o.CallAgain = append(o.CallAgain, string(name)) }

// ForkRun starts a run under a new id, whose journal is the source's before the row with the given [HistoryEvent].Seq. The source
// may be live or finished, and is not changed. The fork has its state and streams as of that cut, and empty mailboxes.
//
// Past the cut, plain steps and waits are done afresh. But an effect, a plan, a child, a [TxStep] or a signal that the source
// has at the same place is not repeated: the fork gets its outcome, or waits for that. If its input differs, the fork is blocked.
// [CallAgain] names the exceptions. A fork never cancels or undoes work that it has from its source.
//
// Asking for the same fork again does nothing. It gives [ErrInvalid] for a row that is not in the source's present generation,
// and [ErrConflict] if the id is taken, the source was erased, or the source has undone a call from before the cut.
func (e *Engine) ForkRun(ctx context.Context, sourceID, id string, seq int64, opts ...ForkOption) error {
	o := gather(options{}, opts, ForkOption.forFork)
	return ops.ForkRun(ctx, e, sourceID, id, seq, o.CallAgain, ops.Operator{Actor: o.Actor, Reason: o.Reason})
}
