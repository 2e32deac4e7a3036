//go:build unix

package breaks

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// slowToRecord is a host that calls pause before it records a child's result.
type slowToRecord struct {
	replay.Host

	pause func()
}

func (h slowToRecord) Commit(ctx context.Context, w *replay.Write) error {
	if w.Row.Kind == replay.KindChild && w.Row.Done() {
		h.pause()
	}
	return h.Host.Commit(ctx, w)
}

// The parent's claim is older than the lost time, and it writes nothing in that time. So its claim stands on the new server.
func TestWhatARunReadOnTheOldServerIsNotRecordedOnTheNewOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	parent, child := engine.NewWorkflow[struct{}, int64]("parent"), engine.NewWorkflow[struct{}, int64]("child")
	begin := engine.NewSignal[struct{}]("begin")
	var executions atomic.Int64
	hasRead, failedOver := make(chan struct{}), make(chan struct{})

	e := w.engineOn(pgtest.PoolAt(t, w.cluster.URL()+poolParameter))
	pause := sync.OnceFunc(func() {
		close(hasRead)
		<-failedOver
	})
	runner.Of(e).WrapHosts(func(h replay.Host, _ func()) replay.Host { return slowToRecord{h, pause} })
	parent.Handle(e, func(w *engine.Context, in struct{}) (int64, error) {
		engine.Go(w, "busy", func(w *engine.Context) (struct{}, error) {
			return struct{}{}, engine.Do(w, "keep the claim", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		})
		return child.Child(w, "child", in, engine.ChildID("child")).Get(w)
	})
	child.Handle(e, func(w *engine.Context, _ struct{}) (int64, error) {
		if _, err := begin.Receive(w); err != nil {
			return 0, err
		}
		return engine.Step(w, "count", func(context.Context) (int64, error) { return executions.Add(1), nil })
	})
	require.NoError(t, e.Start(w.ctx))
	defer func() { require.NoError(t, testenv.Interrupt(e)) }() // while its server is still up
	run, err := parent.Start(w.ctx, w.client, "parent", struct{}{})
	require.NoError(t, err)
	w.until("the child waits", func() bool {
		return len(column[string](w, `SELECT id FROM towpath.runs WHERE id = 'child' AND status = 'waiting'`)) == 1 &&
			len(column[string](w, `SELECT name FROM towpath.history WHERE run_id = 'parent'`)) == 2
	})

	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	require.NoError(t, begin.Send(w.ctx, w.client, "child", struct{}{}))
	<-hasRead
	w.strike(outage)
	close(failedOver)
	require.NoError(t, begin.Send(w.ctx, w.client, "child", struct{}{}))

	ofChild, err := child.Attach(w.client, "child").Wait(w.ctx)
	require.NoError(t, err)
	ofParent, err := run.Wait(w.ctx)
	require.NoError(t, err)
	require.EqualValues(t, 2, ofChild)
	require.Equal(t, ofChild, ofParent)
}

// Until its inquiry is judged, a new server knows of no loss.
func TestAPlansStepThatBeganOnTheOldServerIsNotClearedByTheNewOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	require.NoError(t, second(slowLabels.Start(w.ctx, w.client, "plan", []string{"label"})))
	stored := store.Of(w.client).Plans
	p, err := stored.Load(w.ctx, plans.Selector{Key: plans.Key{Tenant: store.DefaultTenant, ID: "plan"}})
	require.NoError(t, err)
	token := column[int64](w, `SELECT towpath.call_token()`)[0]
	_, _, err = stored.Loss(w.ctx, p, 0, token)
	require.NoError(t, err)

	w.strike(w.cluster.Prepare(pgtest.LaggingFailover))
	_, _, err = stored.Loss(w.ctx, p, 0, token)
	require.ErrorIs(t, err, plans.ErrServerChanged)
	require.NoError(t, stored.NoteSent(w.ctx, p, 7, token))
	require.NoError(t, stored.NoteDoubt(w.ctx, p, 0, 7, time.Time{}, token))
	require.Equal(t, []int64{0}, column[int64](w, `SELECT break_pk + lost_step_break FROM towpath.plan`))
}
