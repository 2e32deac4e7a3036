package engine_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

// startWorker migrates a schema of its own, and starts an engine on it.
func startWorker(ctx context.Context, register func(*engine.Engine)) (e *engine.Engine, pool *pgxpool.Pool, stop func()) {
	pool, err := pgxpool.New(ctx, pgtest.URL())
	orPanic(err)
	schema := "example_" + strings.ToLower(rand.Text())
	orPanic(migrations.Apply(ctx, pool, migrations.Config{Schema: schema}))
	e, err = engine.New(pool, engine.Config{Schema: schema})
	orPanic(err)
	register(e)
	orPanic(e.Start(ctx))
	return e, pool, func() {
		defer pool.Close()
		orPanic(e.Stop(ctx))
		orPanic(pg.DropSchema(ctx, pool, schema))
	}
}

// runOnce handles a workflow with fn, starts one run called "example", and prints how that ends.
func runOnce[Out any](fn func(*engine.Context) (Out, error), meanwhile func(context.Context, *engine.Engine)) {
	ctx, wf := context.Background(), engine.NewWorkflow[struct{}, Out]("example")
	e, _, stop := startWorker(ctx, func(e *engine.Engine) {
		wf.Handle(e, func(w *engine.Context, _ struct{}) (Out, error) { return fn(w) })
	})
	defer stop()
	run, err := wf.Start(ctx, e, "example", struct{}{})
	orPanic(err)
	if meanwhile != nil {
		meanwhile(ctx, e)
	}
	if out, err := run.Wait(ctx); err != nil {
		fmt.Println("error:", err)
	} else {
		fmt.Println(out)
	}
}

// A run that is started in the application's transaction exists only if that commits.
func ExampleWorkflow_StartTx() {
	ctx := context.Background()
	greet := engine.NewWorkflow[string, string]("greet")
	e, pool, stop := startWorker(ctx, func(e *engine.Engine) {
		greet.Handle(e, func(w *engine.Context, name string) (string, error) {
			if err := engine.Sleep(w, "pause", 10*time.Millisecond); err != nil {
				return "", err
			}
			return engine.Step(w, "compose", func(context.Context) (string, error) { return "hello, " + name, nil })
		})
	})
	defer stop()

	var run *engine.Run[string]
	orPanic(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
		run, err = greet.StartTx(ctx, e, tx, "greeting-1", "world")
		return err
	}))
	fmt.Println(run.Wait(ctx))
	// Output: hello, world <nil>
}

func ExampleStep() {
	runOnce(func(w *engine.Context) (string, error) {
		return engine.Step(w, "look up", func(ctx context.Context) (string, error) {
			if attempt := engine.Info(ctx).Attempt; attempt < 3 {
				return "", errors.New("try again")
			}
			return "found on the third attempt", nil
		}, engine.Retry{Attempts: 5, Initial: time.Millisecond}, engine.Timeout(time.Minute))
	}, nil)
	// Output: found on the third attempt
}

func ExampleTxStep() {
	runOnce(func(w *engine.Context) (int, error) {
		return engine.TxStep(w, "total", func(ctx context.Context, tx pgx.Tx) (total int, err error) {
			err = tx.QueryRow(ctx, `SELECT 19 + 23`).Scan(&total)
			return total, err
		})
	}, nil)
	// Output: 42
}

func ExampleSignal() {
	approved := engine.NewSignal[string]("approved")
	runOnce(func(w *engine.Context) (string, error) {
		by, err := approved.Receive(w, engine.Timeout(72*time.Hour))
		if errors.Is(err, engine.ErrTimeout) {
			return "nobody approved", nil
		}
		return "approved by " + by, err
	}, func(ctx context.Context, e *engine.Engine) {
		orPanic(approved.Send(ctx, e, "example", "finance"))
	})
	// Output: approved by finance
}

func ExampleEvent() {
	priced := engine.NewEvent[int]("price.set")
	runOnce(func(w *engine.Context) (int, error) {
		return priced.Await(w, "sku-9")
	}, func(ctx context.Context, e *engine.Engine) {
		orPanic(priced.Emit(ctx, e, "sku-9", 500))
	})
	// Output: 500
}

func ExampleUpdate() {
	add, total := engine.NewUpdate[int, int]("add"), engine.NewState[int]("total")
	runOnce(func(w *engine.Context) (string, error) {
		for sum := 0; sum < 10; {
			request, err := add.Receive(w)
			if err != nil {
				return "", err
			}
			sum += request.Value
			if err := errors.Join(total.Set(w, sum), request.Reply(w, sum)); err != nil {
				return "", err
			}
		}
		return "full", nil
	}, func(ctx context.Context, e *engine.Engine) {
		fmt.Println(add.Call(ctx, e, "example", 4))
		fmt.Println(total.Get(ctx, e, "example"))
		fmt.Println(add.Call(ctx, e, "example", 6))
	})
	// Output:
	// 4 <nil>
	// 4 <nil>
	// 10 <nil>
	// full
}

func ExampleSelect() {
	rejected := engine.NewSignal[string]("rejected")
	runOnce(func(w *engine.Context) (string, error) {
		quote := engine.Go(w, "quote", func(w *engine.Context) (string, error) {
			return engine.Step(w, "ask", func(context.Context) (string, error) { return "12 euros", nil })
		})
		var why string
		switch winner, err := engine.Select(w, "decision", quote.Case(), rejected.Case(&why), engine.After(time.Hour)); {
		case err != nil:
			return "", err
		case winner == 0:
			return quote.Get(w)
		case winner == 1:
			return "rejected: " + why, nil
		}
		return "no quote in time", nil
	}, nil)
	// Output: 12 euros
}

func ExampleMap() {
	runOnce(func(w *engine.Context) ([]int, error) {
		lengths, err := engine.Map(w, "measure", []string{"one", "", "three"}, 2, func(_ *engine.Context, word string) (int, error) {
			if word == "" {
				return 0, errors.New("empty")
			}
			return len(word), nil
		})
		if failed, ok := errors.AsType[*engine.MapError](err); ok {
			fmt.Println(failed.Errors)
			err = nil
		}
		return lengths, err
	}, nil)
	// Output:
	// map[1:empty]
	// [3 0 5]
}

func ExampleOnFailure() {
	errSoldOut := engine.NewError("sold_out", "sold out")
	runOnce(func(w *engine.Context) (string, error) {
		for _, booking := range []string{"flight", "hotel"} {
			engine.OnFailure(w, booking, func(w *engine.Context) error {
				return engine.Do(w, "release", func(context.Context) error {
					fmt.Println("released the", booking)
					return nil
				})
			})
		}
		return "", engine.Do(w, "book the show", func(context.Context) error { return engine.Permanent(errSoldOut) })
	}, nil)
	// Output:
	// released the hotel
	// released the flight
	// error: sold out
}

func ExamplePatched() {
	runOnce(func(w *engine.Context) (string, error) {
		if engine.Patched(w, "fraud check") {
			return "a new run takes the new path", nil
		}
		return "a run that was already past this point keeps the old one", nil
	}, nil)
	// Output: a new run takes the new path
}

func ExampleWorkflow_Child() {
	ctx := context.Background()
	countdown, launch := engine.NewWorkflow[int, string]("countdown"), engine.NewWorkflow[int, string]("launch")
	e, _, stop := startWorker(ctx, func(e *engine.Engine) {
		countdown.Handle(e, func(w *engine.Context, n int) (string, error) {
			if n > 0 {
				return "", countdown.ContinueAsNew(w, n-1)
			}
			return "lift-off", nil
		})
		launch.Handle(e, func(w *engine.Context, from int) (string, error) {
			return countdown.Child(w, "count", from).Get(w)
		})
	})
	defer stop()
	run, err := launch.Start(ctx, e, "", 3)
	orPanic(err)
	fmt.Println(run.Wait(ctx))
	// Output: lift-off <nil>
}
