package formats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// Each input names its work, and so the trouble that it meets before the crash.
var (
	order   = engine.NewWorkflow[string, string]("order")
	inLine  = engine.NewWorkflow[string, string]("in.line", engine.AtOnce(1))
	call    = engine.NewEffect[string, string]("call", engine.Strict)
	pay     = engine.NewEffect[adapters.Envelope[string], adapters.Result[struct{}]]("pay")
	batch   = engine.NewPlan[string, string]("batch", engine.Strict)
	shipped = engine.NewSignal[string]("shipped")
	priced  = engine.NewEvent[string]("priced")
	stage   = engine.NewState[string]("stage")
)

// shop is the application that the fixtures belong to. Fixtures hold its journals, so only add to its code.
type shop struct {
	*testenv.Env

	adapters *adapters.Registry
	// Before the crash, work meets trouble. Afterwards everything succeeds.
	troubled  bool
	onPay     chan func()   // what happens after the next payment
	mayAnswer chan struct{} // lets one call through a breaker be answered
}

func newShop(t *testing.T) *shop {
	ctx, cancel := context.WithTimeout(t.Context(), 3*testenv.Patience)
	t.Cleanup(cancel)
	pool := pgtest.PoolAt(t, pgtest.Database(t), func(c *pgxpool.Config) { c.MaxConns = 12 })
	s := &shop{Env: &testenv.Env{T: t, Ctx: ctx, Pool: pool, Schema: "towpath"}, onPay: make(chan func(), 1), mayAnswer: make(chan struct{}, 1)}
	s.Client = s.Engine(engine.Config{})
	return s
}

func (s *shop) open() {
	s.WorkerWith(engine.Config{Retention: engine.Forever}, func(e *engine.Engine) {
		order.Handle(e, s.order)
		veteran.Handle(e, s.veteran)
		unwinding.Handle(e, s.unwinding)
		safeForEver.Handle(e, s.do)
		safeForAnHour.Handle(e, s.do)
		inLine.Handle(e, func(w *engine.Context, _ string) (string, error) { return shipped.Receive(w) })
		call.Handle(e, s.do).Compensate(func(ctx context.Context, name, _ string) error {
			_, err := s.do(ctx, "undo "+name)
			return err
		})
		batch.Handle(e, s.do).Gate(func(_ context.Context, next string, _ []string) (checkpoint.Decision, error) {
			switch {
			case s.troubled && next == "plan paused":
				return checkpoint.Pause("funding"), nil
			case next == "plan stopped":
				return checkpoint.Stop("ceiling"), nil
			}
			return checkpoint.Go(), nil
		})
		s.handleEntities(e)
		s.handleChats(e)
		s.handleOutages(e)
		s.adapters = adapters.New(e, adapters.Config{})
		require.NoError(s.T, s.adapters.Register(s.Ctx, testenv.Vouched(adapters.Adapter{Driver: s})))
	})
}

const noteSQL = `INSERT INTO public.calls VALUES ($1, $2)`

// do is the outside world. It keeps its own record of calls, which is part of the fixture.
func (s *shop) do(ctx context.Context, name string) (string, error) {
	if _, err := s.Pool.Exec(ctx, noteSQL, name, engine.IdempotencyKey(ctx)); err != nil {
		return "", err
	}
	is := func(endings ...string) bool {
		return s.troubled && slices.Contains(endings, name[strings.LastIndex(name, " ")+1:])
	}
	undoing := strings.HasPrefix(name, "undo ")
	switch {
	case is("running"):
		<-ctx.Done()
		return "", ctx.Err()
	case is("unknown"):
		return "", engine.Unknown(errors.New("no answer"))
	case is("retrying"), undoing && is("compensating"):
		return "", engine.RetryAfter(errors.New("busy"), time.Hour)
	case is("dead_letter", "failed"), undoing && is("compensation_failed"):
		return "", engine.Permanent(errDeclined)
	}
	return name + " done", nil
}

func (s *shop) order(w *engine.Context, name string) (string, error) {
	err := engine.TxDo(w, "first", func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, noteSQL, "first of "+name, engine.IdempotencyKey(ctx))
		return err
	})
	if err = errors.Join(err, stage.Set(w, "begun")); err != nil || !engine.Patched(w, "a change") {
		return "", err
	}
	switch name {
	case "asleep":
		return "awake", engine.Sleep(w, "nap", time.Hour)
	case "signal", "cancelled", "terminated":
		_, err := call.Call(w, "charge", "charge of "+name, engine.CompensateOnFailure)
		if err != nil {
			return "", err
		}
		return shipped.Receive(w)
	case "tick":
		return shipped.Receive(w)
	case "event":
		var price string
		_, err := engine.Select(w, "price", priced.Case("sku", &price), shipped.Case(nil))
		return price, err
	case "parent":
		return order.Child(w, "child", "tick", engine.ChildID("child")).Get(w)
	case "effect":
		return call.Call(w, "charge", "charge unknown")
	case "plan":
		results, err := batch.Call(w, "batch", "paused", []string{"paused, first", "plan paused"})
		return strings.Join(results, ", "), err
	case "map":
		results, err := engine.Map(w, "items", []string{"item", "item retrying"}, 2, s.step)
		return strings.Join(results, ", "), err
	case "continued":
		return "", order.ContinueAsNew(w, "tick")
	case "blocked":
		if s.troubled {
			n, err := engine.NewSignal[int]("shipped").Receive(w)
			return fmt.Sprint(n), err
		}
		return shipped.Receive(w)
	}
	return s.step(w, name)
}

func (s *shop) step(w *engine.Context, name string) (string, error) {
	return engine.Step(w, "step", func(ctx context.Context) (string, error) { return s.do(ctx, "step "+name) })
}

func (*shop) Descriptor() adapters.Descriptor {
	return adapters.Descriptor{
		ID: "pay", Version: "1", Effects: []string{pay.Name()}, Destinations: []adapters.Destination{{Name: "api", URL: "https://pay.example"}},
		Reconciliation: adapters.Manual, Spends: true, Currencies: []string{"usd"},
	}
}

func (s *shop) Execute(ctx context.Context, c adapters.Call) (adapters.Reply, error) {
	var name string
	err := json.Unmarshal(c.Payload, &name)
	if err == nil {
		_, err = s.do(ctx, name)
	}
	select {
	case then := <-s.onPay:
		then()
	default:
	}
	return adapters.Reply{ResourceID: "pay_" + c.EffectID}, err
}

func (s *shop) plan(id string, status checkpoint.Status) (info *engine.PlanInfo) {
	s.T.Helper()
	s.Until("plan "+id+" is "+string(status), func() bool {
		info, _ = s.Client.GetPlan(s.Ctx, id)
		return info != nil && info.Status == status
	})
	return info
}

// must fails the test on an error, whatever comes with it.
func (s *shop) must(_ any, err error) {
	s.T.Helper()
	require.NoError(s.T, err)
}
