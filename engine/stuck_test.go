package engine_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestOnlyTheRunThatKillsItsWorkerIsBlocked(t *testing.T) {
	t.Parallel()
	if schema := os.Getenv("TOWPATH_TEST_POISONED"); schema != "" {
		e, err := engine.New(pgtest.Pool(t), engine.Config{Schema: schema, Lease: 2 * time.Second})
		require.NoError(t, err)
		flowWorkflow.Handle(e, func(w *engine.Context, id string) (string, error) {
			return engine.Step(w, "work", func(context.Context) (string, error) {
				time.Sleep(200 * time.Millisecond)
				if id == "guilty" {
					_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				}
				time.Sleep(time.Second) // so that the others are still in their steps when it strikes
				return "done", nil
			})
		})
		require.NoError(t, e.Start(t.Context()))
		_, _ = io.Copy(io.Discard, os.Stdin) // until its parent has seen enough, or is gone
		os.Exit(1)
	}

	f := &flow{Env: testenv.New(t), t: t}
	for _, id := range []string{"1", "2", "guilty", "3", "4", "5"} {
		f.start(id)
	}
	settled := func() bool {
		return testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.runs WHERE status IN ('completed', 'blocked')`) == 6
	}
	for !settled() {
		worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		worker.Env = append(os.Environ(), "DATABASE_URL="+pgtest.URL(), "TOWPATH_TEST_POISONED="+f.Schema)
		stdin, err := worker.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, worker.Start())
		ended := make(chan error, 1)
		go func() { ended <- worker.Wait() }()
		f.Until("the worker has died, or has done all that it can", func() bool { return len(ended) > 0 || settled() })
		_ = stdin.Close()
		require.Error(t, testenv.Receive(f.Env, ended))
		f.Exec(`DELETE FROM towpath.worker_lease`) // spares the next worker its wait to be sure
	}
	require.Equal(t, []string{"guilty"}, testenv.Value[[]string](f.Env, `SELECT array_agg(id) FROM towpath.runs WHERE status = 'blocked'`))
	f.requireBlocked("guilty", "10 times in a row")
}

func (f *flow) undoing(w *engine.Context, what string) {
	engine.OnFailure(w, "undo", func(w *engine.Context) error {
		return engine.Do(w, "undo", func(context.Context) error {
			f.note("undo " + what)
			return nil
		})
	})
}

func TestCancellingABlockedRunIsTriedAtOnce(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, id string) (string, error) {
		f.undoing(w, id)
		if id == "panics" {
			panic("a bug")
		}
		return flowSignal.Receive(w)
	})
	f.start("bad signal")
	f.start("panics")
	require.NoError(t, engine.NewSignal[int]("go").Send(f.Ctx, f.Client, "bad signal", 42))
	f.requireBlocked("bad signal", "cannot be read")
	f.requireBlocked("panics", "a bug")

	require.NoError(t, f.Client.CancelRun(f.Ctx, "bad signal"))
	require.NoError(t, f.Client.CancelRun(f.Ctx, "panics"))
	f.Run("bad signal", engine.RunCancelled)
	f.Until("the run says that it cannot be cancelled", func() bool {
		return strings.Contains(f.Run("panics", engine.RunBlocked).Note, "its code blocks before its compensations are done")
	})
	f.requireBlocked("panics", "a bug")
	require.Equal(t, []string{"undo bad signal"}, f.notes())
}

func TestARunThatWaitsForAChildWhichNeedsItsSlotIsBlocked(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	// An input is a key, and after a slash what the run is to do.
	key := func(in string) string { return strings.Split(in, "/")[0] }
	one := engine.NewWorkflow[string, string]("one", engine.AtOnce(1)).PerKey(key)
	two := engine.NewWorkflow[string, string]("two", engine.AtOnce(2)).PerKey(key)
	r.Worker(func(e *engine.Engine) {
		flowChild.Handle(e, func(w *engine.Context, in string) (string, error) { return one.Child(w, "leaf", key(in)).Get(w) })
		for _, wf := range []*engine.Workflow[string, string]{one, two} {
			wf.Handle(e, func(w *engine.Context, in string) (string, error) {
				leaf := func(w *engine.Context) *engine.Future[string] { return wf.Child(w, "leaf", key(in)) }
				switch _, what, _ := strings.Cut(in, "/"); what {
				case "get":
					return leaf(w).Get(w)
				case "get when told":
					_, _ = flowSignal.Receive(w)
					return leaf(w).Get(w)
				case "map":
					_, err := engine.Map(w, "items", []int{1, 2, 3}, 3, func(w *engine.Context, _ int) (string, error) { return leaf(w).Get(w) })
					return "", err
				case "through another":
					return flowChild.Child(w, "between", in, engine.ChildID("between")).Get(w)
				case "race":
					won, err := engine.Select(w, "race", engine.Go(w, "get", func(w *engine.Context) (string, error) { return leaf(w).Get(w) }).Case(),
						engine.After(time.Second))
					return strconv.Itoa(won), err
				case "hand over":
					wf.Child(w, "next", key(in), engine.Detached, engine.ChildID("next"))
					return "", engine.Sleep(w, "linger", time.Second)
				}
				return "leaf", nil
			})
		}
	})
	start := func(wf *engine.Workflow[string, string], id, in string) {
		_, err := wf.Start(r.Ctx, r.Client, id, in)
		require.NoError(t, err)
	}
	for i, what := range []string{"get", "map", "through another", "race", "hand over"} {
		start(one, what, strconv.Itoa(i)+"/"+what)
	}
	start(two, "with room", "a/map")
	for _, id := range []string{"first", "second"} {
		start(two, id, "b/get when told")
		r.Run(id, engine.RunWaiting)
	}
	for _, id := range []string{"first", "second"} {
		require.NoError(t, flowSignal.Send(r.Ctx, r.Client, id, ""))
	}

	for _, id := range []string{"get", "map", "between"} {
		require.ErrorContains(t, r.Run(id, engine.RunBlocked).Error, `can never begin: it needs a slot under the AtOnce of workflow "one"`)
	}
	r.Until("one of two runs that hold both slots is blocked", func() bool {
		return testenv.Value[bool](r, `SELECT bool_or(status = 'blocked') FROM towpath.runs WHERE id IN ('first', 'second')`)
	})
	for _, id := range []string{"race", "hand over", "next", "with room"} {
		r.Run(id, engine.RunCompleted)
	}
	require.NoError(t, r.Client.CancelRun(r.Ctx, "get"))
	r.Run("get", engine.RunCancelled)
}

func TestARunThatWasBlockedForItsChildsSlotGoesOnIfTheChildGetsOne(t *testing.T) {
	t.Parallel()
	r, two := testenv.New(t), engine.NewWorkflow[string, string]("two", engine.AtOnce(2))
	r.Worker(func(e *engine.Engine) {
		two.Handle(e, func(w *engine.Context, in string) (string, error) {
			if in == "leaf" {
				return in, nil
			}
			_, _ = flowSignal.Receive(w)
			child := two.Child(w, "leaf", "leaf")
			if in == "waits" {
				return child.Get(w)
			}
			return otherSignal.Receive(w)
		})
	})
	for _, id := range []string{"leaves", "waits"} {
		_, err := two.Start(r.Ctx, r.Client, id, id)
		require.NoError(t, err)
		r.Run(id, engine.RunWaiting)
	}
	require.NoError(t, flowSignal.Send(r.Ctx, r.Client, "leaves", ""))
	r.Until("its child waits for a slot", func() bool {
		return testenv.Value[int](r, `SELECT count(*) FROM towpath.run WHERE turn = 'waiting'`) == 1
	})
	require.NoError(t, flowSignal.Send(r.Ctx, r.Client, "waits", ""))
	r.Run("waits", engine.RunBlocked)
	require.NoError(t, otherSignal.Send(r.Ctx, r.Client, "leaves", ""))
	r.Run("waits", engine.RunCompleted)
}
