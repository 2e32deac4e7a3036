package replay

import (
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// CallPlan starts a plan, once, and waits for its end. Prepare is given the id that the plan has unless it chooses another.
func CallPlan[Result any](b *Branch, name string, prepare func(id string) (StartPlan, error)) (results []Result, err error) {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindPlan, name)
	if err != nil {
		return nil, err
	}
	start, err := prepare(b.a.Run.deriveID(e.Key))
	b.start(e, Started, start, start.Work, err)
	if !e.Done() {
		b.awaitPlan(e)
	}
	if e.Output != nil {
		if results, err = payload.DecodeResult[[]Result](e.Output); err != nil {
			b.undecodable("the recorded results of "+e.describe(), err)
		}
	}
	return results, b.failure(e)
}

// awaitPlan records the end of an entry's plan. Even one that did not complete has its results so far.
func (b *Branch) awaitPlan(e *entry) {
	w := b.watch(Topic(KindPlan, e.Ref))
	defer b.unwatch(w)
	for stopping := false; !e.Done(); {
		cause := b.scope.cause()
		if cause != nil && !stopping && !e.borrowed() {
			stopping = true
			b.do(StopPlan{e.Ref, cause.Message})
		}
		found := b.look(Subject{Kind: KindPlan, Ref: e.Ref})
		row := e.next(Completed)
		switch {
		case !found.ended() && cause != nil && e.borrowed():
			row = e.failed(fault.Doubt(cause)) // it goes on, for the source
		case !found.ended():
			b.block(w, time.Time{})
			continue
		case found.Progress == Missing && b.copyOutcome(e):
			continue
		case found.Progress == Missing:
			b.blockRun("the plan of %s no longer exists, so its outcome cannot be known", e.describe())
		case found.Progress == Withdrawn && cause != nil:
			row = e.failed(found.qualify(cause))
		case found.Progress != Succeeded:
			row = e.failed(found.qualify(ofAnother(KindPlan, found.Failure)))
		}
		row.Output, row.ReadyAt = found.Value, found.At
		b.record(e, row)
	}
}
