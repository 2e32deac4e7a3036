package workflows

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/vet/testdata/helpers"
)

func (shop) today(context.Context) (int, error) { return time.Now().Day(), nil }

func dayPlus(n int) func(context.Context) (int, error) {
	return func(context.Context) (int, error) { return time.Now().Day() + n, nil }
}

func (s shop) stepsMayDoAnything(w *engine.Context) {
	day := func() int { return time.Now().Day() }
	engine.Step(w, "literal", func(ctx context.Context) (n int, err error) {
		time.Sleep(time.Second)
		<-ctx.Done()
		var local struct{ N int }
		func() { local.N++ }()
		n, _ = day(), local
		w.Logger().Info(w.RunID() + w.Tenant() + w.Headers()["k"] + w.ScheduledAt().String())
		return n, err
	})
	engine.Step(w, "method", s.today)
	engine.Step(w, "made", dayPlus(1))
	engine.Step(w, "made too early", dayPlus(time.Now().Day())) // want `time.Now`
	helpers.Once(w, time.Now)
	helpers.Once(w, func() int { return time.Now().Day() })
}

func stepsThatSet(w *engine.Context, order *struct{ Paid bool }) {
	var total int
	seen := map[string]bool{}
	count := func() { total++ } // want `this step sets total`
	engine.TxDo(w, "set", func(ctx context.Context, tx pgx.Tx) error {
		total = 1         // want `this step sets total, which is outside it, and replay does not run the step: return the value from the step`
		order.Paid = true // want `this step sets order.Paid`
		seen["a"] = true  // want `this step sets seen["a"]`
		delete(seen, "b") // want `this step sets seen`
		count()
		json.Marshal(&total)
		return tx.QueryRow(ctx, "SELECT 1").Scan(&total) // want `this step sets total`
	})
	named := func(context.Context) error {
		total += 2 // want `this step sets total`
		return nil
	}
	engine.Do(w, "named", named)
	helpers.Once(w, func() int {
		total = 3 // want `this step sets total`
		return 0
	})
	total = 4
}

type session struct{ w *engine.Context }

func (s session) nap() error {
	return engine.Do(s.w, "nap", func(context.Context) error {
		return engine.Sleep(s.w, "nap", time.Hour) // want `s.w is used inside a step`
	})
}

func wrongContext(w *engine.Context) {
	engine.Step(w, "step", func(context.Context) (time.Time, error) {
		return engine.Now(w), nil // want `w is used inside a step, which blocks the run: make the call before or after the step`
	})
	engine.Go(w, "branch", func(own *engine.Context) (time.Time, error) {
		engine.Sleep(own, w.RunID(), time.Hour)
		return engine.Now(w), nil // want `w belongs to another branch`
	})
	engine.OnFailure(w, "undo", func(*engine.Context) error {
		return engine.Sleep(w, "nap", time.Hour) // want `w belongs to another branch`
	})
}

func aBegunStepMayDoAnythingUntilItEnds(w *engine.Context) {
	step, _ := engine.BeginStep[int](w, "model")
	day := time.Now().Day()
	step.Complete(day + time.Now().Day())
	time.Sleep(time.Second) // want `time.Sleep waits`
}
