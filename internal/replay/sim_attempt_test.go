package replay_test

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/replay"
)

// simAttempt is an effect that its run's own worker makes. It takes as long as it would have anywhere else.
type simAttempt struct {
	w   *world
	ref int64

	answered chan struct{} // closed when the run should wait no longer; nil unless it is waiting
	success  replay.Found  // which is not stored yet
}

func (a *simAttempt) Await(ctx context.Context) replay.Found {
	e := a.w.effects[a.ref-1]
	if e.Progress != replay.Unfinished {
		return replay.Found{}
	}
	answered := make(chan struct{})
	e.awaited, a.answered = a, answered
	a.w.at(a.w.now.Add(span/4), a.answer)
	select {
	case <-answered:
		return a.success
	case <-ctx.Done():
		return replay.Found{}
	}
}

func (a *simAttempt) answer() {
	if a.answered != nil {
		close(a.answered)
		a.answered = nil
	}
}

// hold keeps the effect's success from being stored, if the run is waiting for it.
func (a *simAttempt) hold(to replay.Progress, now time.Time) (held bool) {
	if held = to == replay.Succeeded && a.answered != nil; held {
		a.success = replay.Found{Progress: to, At: now, Value: []byte(`"made"`)}
	}
	a.answer()
	return held
}

// save reports whether the run's commit could store the success. Now and then somebody else has the effect locked.
func (a *simAttempt) save() bool {
	if a.w.rough && a.w.chance(20) {
		return false
	}
	a.store()
	return true
}

func (a *simAttempt) store() {
	e := a.w.effects[a.ref-1]
	e.Progress, e.At, e.Value = a.success.Progress, a.success.At, a.success.Value
	e.Version++
	a.success = replay.Found{}
	a.w.wakeFollowers(replay.KindEffect, a.ref)
}

func (a *simAttempt) Release() {
	e := a.w.effects[a.ref-1]
	e.awaited = nil
	if a.success.Progress == replay.Succeeded {
		a.store()
		e.run.wake(replay.Topic(replay.KindEffect, a.ref))
	}
}
