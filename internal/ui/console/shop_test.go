package console_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	// Trouble is what goes wrong with it: timeout, decline, busy, bug, late, or refund, whose order fails and whose refund is declined.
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
	errand     = engine.NewWorkflow[string, string]("errand.run")
	returned   = engine.NewSignal[payment]("returned")
	words      = engine.NewStream[string]("words")
	transcribe = engine.NewPlan[string, string]("calls.transcribe", engine.Strict)
)

// shop is a worker whose orders go wrong as they say, until it is mended.
type shop struct {
	*testenv.Env

	mended  atomic.Bool
	held    chan struct{} // whatever is "slow" waits for a value from it
	address string        // of a console with no token
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{Env: testenv.New(t), held: make(chan struct{}, 100)}
	s.Worker(func(e *engine.Engine) {
		fulfil.Handle(e, s.fulfil)
		errand.Handle(e, s.errand)
		invoice.Handle(e, func(_ *engine.Context, total int64) (string, error) { return fmt.Sprint("invoice for ", total), nil })
		charge.Handle(e, func(_ context.Context, o order) (payment, error) { return payment{"ch_1"}, s.fail(o.Trouble) }).
			Compensate(func(_ context.Context, o order, _ payment) error {
				return s.fail(map[string]string{"refund": "decline"}[o.Trouble])
			}).
			Check(func(ctx context.Context, o order) (payment, error) {
				if s.wait(ctx, o.Customer); o.Customer == "slow" && o.Total%2 == 0 {
					return payment{"ch_found"}, nil
				}
				return payment{"ch_found"}, s.fail(o.Trouble)
			})
		transcribe.Handle(e, func(ctx context.Context, item string) (string, error) {
			s.wait(ctx, item)
			return item, s.fail(item)
		}).
			Check(func(_ context.Context, item string) (string, error) {
				return item, errors.New("the bank is busy")
			}).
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

func (s *shop) wait(ctx context.Context, pace string) {
	if pace == "slow" {
		select {
		case <-s.held:
		case <-ctx.Done():
		case <-s.T.Context().Done():
		}
	}
}

// errand does what its input names.
func (s *shop) errand(w *engine.Context, what string) (_ string, err error) {
	switch what {
	case "slow":
		err = engine.Do(w, "pack the boxes", func(ctx context.Context) error {
			if engine.Info(ctx).Attempt == 1 {
				return errors.Join(words.Write(ctx, "a false start"), errors.New("no tape"))
			}
			err := errors.Join(words.Write(ctx, "<b>one, "), words.Write(ctx, "two"))
			s.wait(ctx, what)
			return errors.Join(err, words.Write(ctx, ", three"))
		}, testenv.QuickRetry)
	case "select":
		var back payment
		_, err = engine.Select(w, "news", returned.Case(&back), shipped.For("box").Case(new(int64)), engine.After(time.Hour))
		what = back.ID
	case "many":
		items := slices.Repeat([]string{"fine"}, 50)
		items[37] = "broken"
		_, err = engine.Map(w, "parts", items, 50, func(w *engine.Context, item string) (string, error) { return errand.Child(w, "item", item).Get(w) })
	case "broken":
		err = engine.Do(w, "fit", func(context.Context) error { return errors.New("it does not fit") }, engine.Retry{Attempts: 3, Initial: time.Millisecond})
	case "refund":
		if _, err = charge.Call(w, "charge", order{Trouble: what}, engine.CompensateOnFailure); err == nil {
			err = errors.New("out of stock")
		}
	}
	return what, err
}

func (s *shop) start(id, what string, status engine.RunStatus) {
	s.T.Helper()
	_, err := errand.Start(s.Ctx, s.Client, id, what)
	require.NoError(s.T, err)
	s.Run(id, status)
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
