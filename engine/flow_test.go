package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// The tests of the workflow model share these definitions. Each has its own schema and handlers.
var (
	flowWorkflow = engine.NewWorkflow[string, string]("flow")
	flowChild    = engine.NewWorkflow[string, string]("flow.child")
	flowEffect   = engine.NewEffect[string, string]("flow.effect")
	flowSignal   = engine.NewSignal[string]("go")
	flowEvent    = engine.NewEvent[string]("fact")
)

type flowBody func(w *engine.Context, in string) (string, error)

// flow is one schema, and a worker whose code can be replaced.
type flow struct {
	*testenv.Env

	t      *testing.T
	worker *engine.Engine
	child  flowBody

	mu   sync.Mutex
	seen []string
}

func newFlow(t *testing.T) *flow {
	t.Parallel()
	return &flow{Env: testenv.New(t), t: t}
}

// deploy replaces the worker, so that the next pass of every run is a replay.
func (f *flow) deploy(body flowBody) {
	f.stop()
	f.worker = f.Worker(f.handlers(body))
}

func (f *flow) stop() {
	if f.worker != nil {
		require.NoError(f.t, f.worker.Stop(f.Ctx))
	}
}

func (f *flow) handlers(body flowBody) func(*engine.Engine) {
	return func(e *engine.Engine) {
		flowWorkflow.Handle(e, body)
		if f.child != nil {
			flowChild.Handle(e, f.child)
		}
		flowEffect.Handle(e, func(_ context.Context, in string) (string, error) {
			f.note("effect " + in)
			return in, nil
		})
	}
}

func (f *flow) start(id string, opts ...engine.StartOption) {
	_, err := flowWorkflow.Start(f.Ctx, f.Client, id, id, opts...)
	require.NoError(f.t, err)
}

// park starts a run, and waits until it has nothing left to do but wait.
func (f *flow) park(id string) {
	f.start(id)
	f.rest(id)
}

func (f *flow) rest(id string) {
	f.Until("run "+id+" is at rest", func() bool {
		return testenv.Value[bool](f.Env, `
			SELECT EXISTS (SELECT FROM towpath.run WHERE id = $1 AND status = 'waiting')
			   AND NOT EXISTS (SELECT FROM towpath.wake)
			   AND NOT EXISTS (SELECT FROM towpath.run WHERE status = 'running' OR (due_at < now() AND note IS NULL))
			   AND NOT EXISTS (SELECT FROM towpath.effect WHERE status IN ('pending', 'running'))`, id)
	})
}

func (f *flow) send(id, value string) {
	require.NoError(f.t, flowSignal.Send(f.Ctx, f.Client, id, value))
}

func (f *flow) wait(id string) (string, error) { return flowWorkflow.Attach(f.Client, id).Wait(f.Ctx) }

func (f *flow) requireResult(id, want string) {
	f.t.Helper()
	f.Run(id, engine.RunCompleted)
	got, err := f.wait(id)
	require.NoError(f.t, err)
	require.Equal(f.t, want, got)
}

func (f *flow) requireBlocked(id, why string) {
	f.t.Helper()
	require.Contains(f.t, f.Run(id, engine.RunBlocked).Error.Message, why)
}

func (f *flow) note(what string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen = append(f.seen, what)
}

func (f *flow) notes() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.seen)
}

func (f *flow) untilNoted(what string) {
	f.Until(what, func() bool { return slices.Contains(f.notes(), what) })
}

// do is a step that notes its name each time that it runs.
func (f *flow) do(w *engine.Context, name string) error {
	return engine.Do(w, name, func(context.Context) error {
		f.note(name)
		return nil
	})
}

// hang is a step that runs until its context ends.
func (f *flow) hang(w *engine.Context, name string) error {
	return engine.Do(w, name, func(ctx context.Context) error {
		f.note(name)
		<-ctx.Done()
		f.note(name + " ended")
		return ctx.Err()
	})
}

// events returns the rows of a run's history that are of one kind, as "name status".
func (f *flow) events(id, kind string) (rows []string) {
	history, err := f.Client.History(f.Ctx, id)
	require.NoError(f.t, err)
	for _, e := range history.Events {
		if e.Kind == kind {
			rows = append(rows, e.Name+" "+e.Status)
		}
	}
	return rows
}

func refuse(w *engine.Context, name string, err error) error {
	return engine.Do(w, name, func(context.Context) error { return engine.Permanent(err) })
}

func fate(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, engine.ErrCancelled):
		return "cancelled"
	case errors.Is(err, engine.ErrTimeout):
		return "timeout"
	}
	return fmt.Sprint(err)
}

const never = 1000 * time.Hour
