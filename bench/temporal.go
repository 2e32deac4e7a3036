package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	flow "go.temporal.io/sdk/workflow"
)

const temporalName = "work" // of the workflow, its task queue and its signal

// temporal is the Go SDK against the development server, which keeps its data in a SQLite file.
type temporal struct {
	folder string
	server *testsuite.DevServer
	worker worker.Worker

	mu      sync.Mutex
	started []func() (answer, error)
}

// A local activity would be quicker, but is not stored before the next line runs.
func temporalWorkflow(ctx flow.Context, in task) (answer, error) {
	ctx = flow.WithStartToCloseTimeout(ctx, time.Minute)
	add := func(n int) (sum int, err error) {
		err = flow.ExecuteActivity(ctx, "add", n).Get(ctx, &sum)
		return sum, err
	}
	return in.run(durable{
		add: add, call: add,
		now: func() (now time.Time, err error) {
			err = flow.ExecuteActivity(ctx, "now").Get(ctx, &now)
			return now, err
		},
		sleep: func(d time.Duration) error { return flow.Sleep(ctx, d) },
		receive: func() (n int, err error) {
			flow.GetSignalChannel(ctx, temporalName).Receive(ctx, &n)
			return n, nil
		},
	})
}

func openTemporal(ctx context.Context, _ *database) (contender, error) {
	program, err := exec.LookPath("temporal")
	if err != nil {
		return nil, err
	}
	t := &temporal{}
	if t.folder, err = os.MkdirTemp("", "bench-temporal-"); err != nil {
		return nil, err
	}
	t.server, err = testsuite.StartDevServer(ctx, testsuite.DevServerOptions{
		ExistingPath: program, DBFilename: filepath.Join(t.folder, "temporal.db"), LogLevel: "never", Stdout: io.Discard, Stderr: io.Discard,
		ClientOptions: &client.Options{Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Temporal's server: %w", err), os.RemoveAll(t.folder))
	}
	t.worker = worker.New(t.server.Client(), temporalName, worker.Options{MaxConcurrentWorkflowTaskPollers: 8, MaxConcurrentActivityTaskPollers: 8})
	t.worker.RegisterWorkflowWithOptions(temporalWorkflow, flow.RegisterOptions{Name: temporalName})
	t.worker.RegisterActivityWithOptions(addOne, activity.RegisterOptions{Name: "add"})
	t.worker.RegisterActivityWithOptions(readClock, activity.RegisterOptions{Name: "now"})
	if err := t.worker.Start(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *temporal) start(ctx context.Context, id string, in task) (func() (answer, error), error) {
	run, err := t.server.Client().ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: temporalName}, temporalName, in)
	if err != nil {
		return nil, err
	}
	wait := sync.OnceValues(func() (a answer, err error) {
		err = run.Get(ctx, &a)
		return a, err
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started = append(t.started, wait)
	return wait, nil
}

func (t *temporal) signal(ctx context.Context, id string) error {
	return t.server.Client().SignalWorkflow(ctx, id, "", temporalName, signalValue)
}

// drain asks about each run, since the server's counts lag.
func (t *temporal) drain(ctx context.Context) error {
	return fanOut(ctx, len(t.started), func(_ context.Context, i int) error {
		_, err := t.started[i]()
		return err
	})
}

func (t *temporal) close() {
	t.worker.Stop()
	t.server.Client().Close()
	_ = t.server.Stop() // it reports the signal that stopped it
	_ = os.RemoveAll(t.folder)
}
