//go:build unix

package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/scheduler"
	"github.com/towpath-dev/towpath/worker"
)

// This file is the application under test. With worldVariable set, the test binary is its worker.
const (
	worldVariable = "WORKER_TEST_WORLD"
	quirkVariable = "WORKER_TEST_QUIRK"
)

func TestMain(m *testing.M) {
	if os.Getenv(worldVariable) == "" {
		pgtest.Main(m)
	}
	// The test holds standard input open, so no worker outlives it.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(3)
	}()
	var cfg engine.Config
	if os.Getenv(quirkVariable) == "configured" {
		cfg = engine.Config{Schema: "from_option", Lease: time.Hour}
	}
	worker.Main(setup, worker.EngineConfig(cfg))
}

// A step that has many attempts could hide a shutdown that it took for a failure.
var once = engine.Retry{Attempts: 1}

var (
	threeSteps = engine.NewWorkflow[struct{}, string]("three-steps")
	waiter     = engine.NewWorkflow[struct{}, string]("waiter")
	payer      = engine.NewWorkflow[bool, int64]("payer") // true: with briefCharge
	counter    = engine.NewWorkflow[struct{}, int]("counter")
	crasher    = engine.NewWorkflow[struct{}, struct{}]("crasher")
	stubborn   = engine.NewWorkflow[struct{}, struct{}]("stubborn")
	answer     = engine.NewSignal[string]("answer")

	charge = engine.NewEffect[struct{}, int64]("charge", engine.Strict)
	// A retry after "not applied" waits out the deadline of the attempt that was lost.
	briefCharge = engine.NewEffect[struct{}, int64]("brief-charge", engine.Strict, engine.Timeout(8*time.Second))
)

const receipt int64 = 616581622363398142

func setup(app *worker.App) error {
	e := app.Engine
	switch os.Getenv(quirkVariable) {
	case "twice":
		threeSteps.Handle(e, runThreeSteps)
	case "failing":
		return errors.New("no API key")
	case "slow":
		return visit(app.Context, "setup")
	case "starts work":
		_, err := payer.Start(app.Context, e, "at start", false)
		if err = errors.Join(err, scheduler.Set(app.Context, e, "hourly", payer, false, scheduler.Spec{Every: time.Hour})); err != nil {
			return err
		}
	case "enqueues":
		_, err := charge.Enqueue(app.Context, e, "at start", struct{}{})
		return err
	}
	app.Mux.HandleFunc("GET /hello", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "hello") })
	app.OnStop(func(ctx context.Context) error {
		return errors.Join(app.Pool.Ping(ctx), visit(ctx, "hook"))
	})

	threeSteps.Handle(e, runThreeSteps)
	waiter.Handle(e, func(w *engine.Context, _ struct{}) (string, error) { return answer.Receive(w) })
	payer.Handle(e, func(w *engine.Context, brief bool) (int64, error) {
		if brief {
			return briefCharge.Call(w, "charge", struct{}{})
		}
		return charge.Call(w, "charge", struct{}{})
	})
	for _, effect := range []*engine.Effect[struct{}, int64]{charge, briefCharge} {
		effect.Handle(e, func(ctx context.Context, _ struct{}) (int64, error) { return receipt, visit(ctx, "charge") })
	}
	counter.Handle(e, func(w *engine.Context, _ struct{}) (int, error) {
		return engine.TxStep(w, "count", func(ctx context.Context, tx pgx.Tx) (n int, err error) {
			statement := pg.Schema(os.Getenv("TOWPATH_SCHEMA")).SQL("UPDATE towpath.counter SET n = n + 1 RETURNING n")
			if err := tx.QueryRow(ctx, statement).Scan(&n); err != nil {
				return 0, err
			}
			return n, visit(ctx, "count")
		}, once)
	})
	crasher.Handle(e, func(w *engine.Context, _ struct{}) (struct{}, error) {
		return struct{}{}, engine.Do(w, "crash", func(ctx context.Context) error {
			_, _ = visit(ctx, "crash"), syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		})
	})
	stubborn.Handle(e, func(w *engine.Context, _ struct{}) (struct{}, error) {
		return struct{}{}, engine.TxDo(w, "ignore the context", func(ctx context.Context, _ pgx.Tx) error {
			return visit(context.WithoutCancel(ctx), "stubborn")
		}, once)
	})
	return nil
}

func runThreeSteps(w *engine.Context, _ struct{}) (all string, err error) {
	for _, name := range []string{"a", "b", "c"} {
		part, err := engine.Step(w, name, func(ctx context.Context) (string, error) { return name, visit(ctx, name) }, once)
		if err != nil {
			return "", err
		}
		all += part
	}
	return all, nil
}

// visit calls the outside world, which counts the call and may keep it waiting.
func visit(ctx context.Context, place string) error {
	url := fmt.Sprintf("%s/%s?pid=%d", os.Getenv(worldVariable), place, os.Getpid())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}
