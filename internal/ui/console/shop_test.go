package console_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

type order struct {
	Customer string `json:"customer"`
	Total    int64  `json:"total"`
	// Trouble is what goes wrong with it: timeout, decline, busy, bug or late.
	Trouble string `json:"trouble,omitempty"`
}

type payment struct {
	ID string `json:"id"`
}

var (
	fulfil     = engine.NewWorkflow[order, string]("order.fulfil")
	invoice    = engine.NewWorkflow[int64, string]("invoice.issue")
	charge     = engine.NewEffect[order, payment]("card.charge", engine.Strict)
	shipped    = engine.NewSignal[int64]("shipped")
	transcribe = engine.NewPlan[string, string]("calls.transcribe", engine.Strict)
)

// shop is a worker whose orders go wrong as they say, until it is mended.
type shop struct {
	*testenv.Env

	mended  atomic.Bool
	address string // of a console with no token
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{Env: testenv.New(t)}
	s.Worker(func(e *engine.Engine) {
		fulfil.Handle(e, s.fulfil)
		invoice.Handle(e, func(_ *engine.Context, total int64) (string, error) { return fmt.Sprint("invoice for ", total), nil })
		charge.Handle(e, func(_ context.Context, o order) (payment, error) { return payment{"ch_1"}, s.fail(o.Trouble) }).
			Compensate(func(context.Context, order, payment) error { return nil }).
			Check(func(_ context.Context, o order) (payment, error) { return payment{"ch_found"}, s.fail(o.Trouble) })
		transcribe.Handle(e, func(_ context.Context, item string) (string, error) { return item, s.fail(item) }).
			Gate(func(_ context.Context, next string, _ []string) (checkpoint.Decision, error) {
				if next == "costly" && !s.mended.Load() {
					return checkpoint.Pause("funding"), nil
				}
				return checkpoint.Go(), nil
			})
	})
	s.address = serve(t, newConsole(t, s.Client, console.Config{}))
	return s
}

func (s *shop) fail(trouble string) error {
	if s.mended.Load() {
		return nil
	}
	return map[string]error{
		"timeout": engine.Unknown(errors.New("no answer from the bank")), "decline": engine.Permanent(errors.New("the card was declined")),
		"busy": engine.RetryAfter(errors.New("the bank is busy"), time.Hour),
	}[trouble]
}

func (s *shop) fulfil(w *engine.Context, o order) (string, error) {
	err := engine.Do(w, "reserve stock", func(ctx context.Context) error {
		if engine.Info(ctx).Attempt == 1 {
			return errors.New("the warehouse is busy")
		}
		return nil
	}, testenv.QuickRetry)
	if err != nil {
		return "", err
	}
	if o.Trouble == "bug" && !s.mended.Load() {
		panic("a bug in the tax table")
	}
	if _, err := invoice.Child(w, "invoice", o.Total).Get(w); err != nil {
		return "", err
	}
	paid, err := charge.Call(w, "charge", o)
	if err != nil || o.Trouble != "late" {
		return paid.ID, err
	}
	parcel, err := shipped.For("box").Receive(w)
	return fmt.Sprint("parcel ", parcel), err
}

// order starts a run, and waits until it has gone as far as it can.
func (s *shop) order(id, trouble string) {
	s.T.Helper()
	_, err := fulfil.Start(s.Ctx, s.Client, id, order{"a customer", 1999, trouble})
	require.NoError(s.T, err)
	if effect, waits := map[string]engine.EffectStatus{"timeout": engine.EffectUnknown, "late": engine.EffectSucceeded}[trouble]; waits {
		s.EffectOf(id, effect)
	}
	if trouble == "late" {
		s.Until("it waits for its signal", func() bool {
			return testenv.Value[bool](s.Env, `SELECT EXISTS (SELECT FROM towpath.history WHERE run_id = $1 AND kind = 'signal')`, id)
		})
	}
	s.Run(id, map[string]engine.RunStatus{
		"": engine.RunCompleted, "timeout": engine.RunWaiting, "late": engine.RunWaiting, "decline": engine.RunFailed, "bug": engine.RunBlocked,
	}[trouble])
}

func (s *shop) charge(id string, o order, status engine.EffectStatus) {
	s.T.Helper()
	_, err := charge.Enqueue(s.Ctx, s.Client, id, o)
	require.NoError(s.T, err)
	s.Effect(id, status)
}

func (s *shop) plan(id string, status checkpoint.Status, items ...string) {
	s.T.Helper()
	_, err := transcribe.Start(s.Ctx, s.Client, id, items)
	require.NoError(s.T, err)
	s.planIs(id, status)
}

func (s *shop) planIs(id string, status checkpoint.Status) {
	s.T.Helper()
	s.Until("plan "+id+" is "+string(status), func() bool {
		p, err := s.Client.GetPlan(s.Ctx, id)
		return err == nil && p.Status == status
	})
}

func (s *shop) user() *user { return newUser(s.T, s.address) }
