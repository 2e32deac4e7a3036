package inspect_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

var (
	order  = engine.NewWorkflow[string, string]("order")
	charge = engine.NewEffect[string, string]("charge", engine.Retry{Initial: time.Hour, Max: time.Hour})
)

// handleCharge ends an attempt as its input says.
func handleCharge(e *engine.Engine) {
	charge.Handle(e, func(_ context.Context, in string) (string, error) {
		return in, map[string]error{
			"unknown": engine.Unknown(errors.New("no answer")), "retry": engine.NotApplied(errors.New("busy")), "decline": engine.Permanent(errors.New("declined")),
		}[in]
	}).Compensate(func(context.Context, string, string) error { return engine.Permanent(errors.New("no refunds")) })
}

func start(r *testenv.Env, id string, opts ...engine.StartOption) {
	r.T.Helper()
	_, err := order.Start(r.Ctx, r.Client, id, id, opts...)
	require.NoError(r.T, err)
}

func detail(r *testenv.Env, id string, maxSpans int) inspect.RunDetail {
	r.T.Helper()
	d, err := inspect.Run(r.Ctx, r.Client, id, maxSpans)
	require.NoError(r.T, err)
	return d
}

func ignore[T any](_ T, err error) error { return err }

func TestARunSaysWhatItIsWaitingFor(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	call := func(ef *engine.Effect[string, string], in string) func(*engine.Context) error {
		return func(w *engine.Context) error { return ignore(ef.Call(w, "pay", in)) }
	}
	parked := engine.NewEffect[string, string]("post", engine.Queue("parked"))
	r.Enqueue(parked, "first")
	require.NoError(t, r.Client.PauseQueue(r.Ctx, "parked"))
	cases := map[string]struct {
		body          func(*engine.Context) error
		summary       string
		person, timed bool
	}{
		"sleep": {func(w *engine.Context) error { return engine.Sleep(w, "nap", time.Hour) }, `the end of sleep "nap"`, false, true},
		"signal": {func(w *engine.Context) error {
			return ignore(engine.Go(w, "branch", func(w *engine.Context) (int, error) { return engine.NewSignal[int]("go").For("k").Receive(w) }).Get(w))
		}, `signal "go[k]"`, false, false},
		"select": {func(w *engine.Context) error {
			return ignore(engine.Select(w, "race", engine.NewEvent[int]("price").Case("sku", nil), engine.After(time.Hour)))
		}, `select "race": event "price[sku]", timer`, false, true},
		"step": {func(w *engine.Context) error {
			return engine.Do(w, "fetch", func(context.Context) error { return errors.New("busy") }, engine.Retry{Initial: time.Hour, Max: time.Hour})
		}, `another attempt of step "fetch", which failed with: busy`, false, true},
		"unknown": {call(charge, "unknown"), `(charge), which is unknown`, true, false},
		"retry":   {call(charge, "retry"), `(charge), which is retrying`, false, true},
		"orphan":  {call(engine.NewEffect[string, string]("fax"), ""), `no worker that handles it`, true, false},
		"paused":  {call(parked, ""), `is pending, and queue "parked" is paused`, true, false},
		"panic":   {func(*engine.Context) error { panic("a bug") }, `its code to be repaired`, true, false},
		"child": {func(w *engine.Context) error {
			return ignore(order.Child(w, "part", "panic", engine.ChildID("part")).Get(w))
		}, `child run "part" (order), which is blocked`, true, false},
	}
	worker := r.Worker(func(e *engine.Engine) {
		handleCharge(e)
		parked.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
		order.Handle(e, func(w *engine.Context, name string) (string, error) { return "", cases[name].body(w) })
	})
	for name := range cases {
		start(r, name)
	}
	for name, want := range cases {
		var waits []inspect.Wait
		r.Until(name+" waits for "+want.summary, func() bool {
			waits = detail(r, name, 0).WaitingFor
			return len(waits) == 1 && strings.Contains(waits[0].Summary, want.summary)
		})
		require.Equal(t, []bool{want.person, want.timed}, []bool{waits[0].NeedsPerson, waits[0].Until.After(time.Now())}, name)
		require.True(t, waits[0].Remedy != "" || !want.person, name)
	}
	start(r, "later", engine.StartAt(time.Now().Add(time.Hour)))
	require.Equal(t, "its start time", detail(r, "later", 0).WaitingFor[0].Summary)

	require.NoError(t, worker.Stop(r.Ctx))
	require.NoError(t, r.Client.CancelRun(r.Ctx, "sleep"))
	stranded := detail(r, "sleep", 0)
	require.True(t, stranded.Cancelling)
	require.Equal(t, []string{"worker", "sleep"}, pg.Pluck(stranded.WaitingFor, func(w inspect.Wait) string { return w.Kind }))
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "sleep"))
	require.Empty(t, detail(r, "sleep", 0).WaitingFor)

	_, err := inspect.Run(r.Ctx, r.Client.Tenant("acme"), "sleep", 0)
	require.ErrorIs(t, err, engine.ErrNotFound)
}

func TestATimelineHasASpanForEachEntryWithItsAttempts(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(func(e *engine.Engine) {
		handleCharge(e)
		order.Handle(e, func(w *engine.Context, _ string) (string, error) {
			_, err := engine.Step(w, "fetch", func(ctx context.Context) (string, error) {
				if engine.Info(ctx).Attempt == 1 {
					return "", errors.New("busy")
				}
				return strings.Repeat("é", 300), nil
			}, engine.Retry{Initial: 1})
			return "", errors.Join(err, ignore(charge.Call(w, "pay", "fine")), engine.Sleep(w, "nap", time.Hour))
		})
	})
	start(r, "r")
	require.NoError(t, engine.NewSignal[int]("stray").Send(r.Ctx, r.Client, "r", 1))
	var d inspect.RunDetail
	r.Until("it sleeps", func() bool { d = detail(r, "r", 0); return len(d.Timeline) == 3 })

	step, effect, sleep := d.Timeline[0], d.Timeline[1], d.Timeline[2]
	outcomes := func(s inspect.Span) []string {
		return pg.Pluck(s.Attempts, func(a engine.Attempt) string { return a.Outcome })
	}
	require.Equal(t, []string{"failed", "succeeded"}, outcomes(step))
	require.Equal(t, []time.Time{step.Attempts[0].StartedAt, step.Attempts[1].EndedAt}, []time.Time{step.StartedAt, step.EndedAt})
	require.Equal(t, `"`+strings.Repeat("é", 199)+"…", step.Preview)
	require.Equal(t, []string{"succeeded"}, outcomes(effect))
	require.Equal(t, r.EffectOf("r", engine.EffectSucceeded).ID, effect.Ref.ID)
	require.Zero(t, sleep.EndedAt)
	require.Equal(t, "stray", d.Mail[0].Name)

	latest := detail(r, "r", 1)
	require.Equal(t, 2, latest.EarlierSpans)
	require.Equal(t, []inspect.Span{sleep}, latest.Timeline)
}

func TestACommandSurvivesTheShell(t *testing.T) {
	t.Parallel()
	ref := inspect.Ref{Kind: inspect.KindRun, Tenant: "a b", ID: "it's $x"}
	require.Equal(t, `towpath runs show --tenant 'a b' 'it'\''s $x'`, ref.Command("show"))
	ref.Tenant, ref.ID = "default", "-1"
	require.Equal(t, `towpath runs signal --key k -- -1 go`, ref.Command("signal", "go", "--key", "k"))
}

func TestADeadlinePastTheYear9999CanStillBeShownAsJSON(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	start(r, "late", engine.StartAt(time.Date(9999, 6, 1, 0, 0, 0, 0, time.UTC)), engine.RunTimeout(400*24*time.Hour))
	shown, err := json.Marshal(detail(r, "late", 0))
	require.NoError(t, err)
	require.Contains(t, string(shown), `"deadline":"9999-12-31T23:59:59Z"`)
}
