package engine_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

type (
	invoiceV1 struct {
		Invoice string
		Total   int
	}
	invoiceRenamed struct {
		Invoice string
		Cents   int
	}
	invoiceGrown struct {
		Invoice string
		Total   int
		Coupon  string
	}
	invoiceShrunk struct{ Total int }
)

func (f *flow) export(id string) []byte {
	history, err := f.Client.History(f.Ctx, id)
	require.NoError(f.t, err)
	data, err := json.Marshal(history)
	require.NoError(f.t, err)
	return data
}

// recording has a step record a value, waits, and returns what the step gave.
func recording[T any](v T) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		got, _ := engine.Step(w, "price", func(context.Context) (T, error) { return v, nil })
		_, _ = flowSignal.Receive(w)
		data, err := json.Marshal(got)
		return string(data), err
	}
}

func TestARecordedValueMayGainOrLoseFieldsButARenameBlocks(t *testing.T) {
	for name, test := range map[string]struct {
		after           flowBody
		result, blocked string
	}{
		"gained":  {after: recording(invoiceGrown{}), result: `{"Invoice":"i","Total":1999,"Coupon":""}`},
		"lost":    {after: recording(invoiceShrunk{}), result: `{"Total":1999}`},
		"renamed": {after: recording(invoiceRenamed{}), blocked: `the unknown key "Total" and lacks "Cents"`},
		"retyped": {after: recording(struct{ Total string }{}), blocked: "Total of type string"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.deploy(recording(invoiceV1{"i", 1999}))
			f.park("r")
			forecast := f.forecast(test.after)
			f.deploy(test.after)
			f.send("r", "")
			if test.blocked == "" {
				require.Empty(t, forecast)
				f.requireResult("r", test.result)
				return
			}
			require.Contains(t, forecast, test.blocked)
			f.requireBlocked("r", test.blocked)
		})
	}
}

// billing gives a value to an effect, a child and a plan, and then waits.
func billing[T any](v T, opts ...engine.EffectOption) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		if _, err := engine.NewEffect[T, int]("bill", opts...).Call(w, "bill", v); err != nil {
			return "", err
		}
		if len(opts) == 0 {
			engine.NewWorkflow[T, int]("dun").Child(w, "dun", v, engine.Detached)
			_, _ = engine.NewPlan[T, int]("post").Call(w, "post", "", []T{v, v})
		}
		return flowSignal.Receive(w)
	}
}

func TestARecordedCallStandsIfItsInputMeansTheSame(t *testing.T) {
	for name, test := range map[string]struct {
		before, after flowBody
		blocks        bool
	}{
		"a field is added":         {after: billing(invoiceGrown{"i", 1999, ""})},
		"a field is removed":       {after: billing(invoiceShrunk{1999})},
		"a field is added and set": {after: billing(invoiceGrown{"i", 1999, "sale"}), blocks: true},
		"a field is renamed":       {after: billing(invoiceRenamed{"i", 1999}), blocks: true},
		"a constant is changed":    {after: billing(invoiceV1{"reworded", 1999}), blocks: true},
		"the effect allows that": {
			before: billing(invoiceV1{"i", 1999}, engine.Strict), after: billing(invoiceV1{"reworded", 1999}, engine.InputMayChange),
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.Worker(func(e *engine.Engine) {
				paid := func(context.Context, invoiceV1) (int, error) { f.note("paid"); return 1, nil }
				engine.NewEffect[invoiceV1, int]("bill").Handle(e, paid)
				engine.NewPlan[invoiceV1, int]("post").Handle(e, paid)
				engine.NewWorkflow[invoiceV1, int]("dun").Handle(e, func(*engine.Context, invoiceV1) (int, error) { return 0, nil })
			})
			if test.before == nil {
				test.before = billing(invoiceV1{"i", 1999})
			}
			f.deploy(test.before)
			f.start("r")
			f.Until("it waits for its signal", func() bool { return len(f.events("r", "signal")) > 0 })
			f.rest("r")
			calls, forecast := len(f.notes()), f.forecast(test.after)
			f.deploy(test.after)
			f.send("r", "")
			if test.blocks {
				require.Contains(t, forecast, "would_block")
				f.requireBlocked("r", "InputMayChange")
			} else {
				require.Empty(t, forecast)
				f.requireResult("r", "")
			}
			require.Len(t, f.notes(), calls)
		})
	}
}

func askAgain[T any](r *testenv.Env, v T) (start, enqueue error) {
	_, start = engine.NewWorkflow[T, int]("dun").Start(r.Ctx, r.Client, "id", v)
	_, enqueue = engine.NewEffect[T, int]("bill").Enqueue(r.Ctx, r.Client, "id", v)
	return start, enqueue
}

func TestStartAndEnqueueKnowAnInputThatMeansTheSame(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	expect := func(want error) func(start, enqueue error) {
		return func(start, enqueue error) {
			t.Helper()
			require.ErrorIs(t, start, want)
			require.ErrorIs(t, enqueue, want)
		}
	}
	expect(nil)(askAgain(r, invoiceV1{"i", 1999}))
	expect(nil)(askAgain(r, invoiceGrown{"i", 1999, ""}))
	expect(nil)(askAgain(r, invoiceShrunk{1999}))
	expect(engine.ErrConflict)(askAgain(r, invoiceGrown{"i", 1999, "sale"}))
	expect(engine.ErrConflict)(askAgain(r, invoiceRenamed{"i", 0}))

	// With only their digests left.
	r.Exec(`UPDATE towpath.effect SET status = 'succeeded', input = NULL`)
	r.Exec(`UPDATE towpath.run SET input = '{"Total": 5}'`)
	expect(nil)(askAgain(r, invoiceGrown{"i", 1999, ""}))
	expect(engine.ErrConflict)(askAgain(r, invoiceShrunk{5}))
}

type payment struct {
	Account string `json:"account"`
	Cents   int    `json:"cents"`
	Memo    string `json:"memo,omitempty"`
}

func TestSQLRefusesAValueThatDoesNotFitAndNoHandlerGetsOne(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	charged := make(chan payment, 8)
	try := func(function, name, id, value string) error {
		_, err := r.Pool.Exec(r.Ctx, r.SQL(`SELECT towpath.`+function+`($1, $2, $3::text)`), name, id, value)
		return err
	}
	require.NoError(t, try("enqueue_effect", "charge", "early", `{"account": "a", "cent": 5}`))
	require.NoError(t, try("start_workflow", "pay", "early", `{"account": "a", "cent": 5}`))
	r.Worker(func(e *engine.Engine) {
		engine.NewEffect[payment, int]("charge").Handle(e, func(_ context.Context, p payment) (int, error) { charged <- p; return 0, nil })
		engine.NewWorkflow[payment, int]("pay").Handle(e, func(_ *engine.Context, p payment) (int, error) { return p.Cents, nil })
	})
	require.Contains(t, r.Effect("early", engine.EffectDeadLetter).Error.Message, `unknown key "cent" and lacks "cents"`)
	require.Contains(t, r.Run("early", engine.RunBlocked).Error.Message, `unknown key "cent" and lacks "cents"`)
	require.Empty(t, charged)

	for value, refusal := range map[string]string{
		`{"account": "a", "cent": 5}`:                 `unknown key "cent" and lacks "cents"`,
		`{"account": "a", "amount": 5}`:               `unknown key "amount" and lacks "cents"`,
		`{"account": "a", "cents": 5, "memos": "x"}`:  `unknown key "memos" and lacks "memo"`,
		`{"account": "a", "cents": "5"}`:              `its part "cents" is a string, not an integer`,
		`{"account": "a", "cents": 5.5}`:              `its part "cents" is a number, not an integer`,
		`[]`:                                          `it is an array, not an object`,
		`{"account": "a", "cents": 5, "new": "x"}`:    "",
		`{"ACCOUNT": "a", "Cents": 5, "new": "x"}`:    "",
		`{"account": "\u0000", "cents": 5}`:           "",
		`{"account": null, "cents": 5, "memo": null}`: "",
	} {
		for function, name := range map[string]string{"enqueue_effect": "charge", "start_workflow": "pay"} {
			if err := try(function, name, "", value); refusal == "" {
				require.NoError(t, err, value)
			} else {
				require.ErrorContains(t, err, refusal, value)
				require.ErrorContains(t, err, "TP400")
			}
		}
	}
	for range 4 {
		require.Equal(t, 5, testenv.Receive(r, charged).Cents)
	}
}

func TestASignalFromSQLThatDoesNotFitIsRefusedOrSetAsideAndTheNextIsReceived(t *testing.T) {
	f := newFlow(t)
	type shipment struct{ Tracking string }
	shipped := engine.NewSignal[shipment]("shipped")
	send := func(id, value string) error {
		_, err := f.Pool.Exec(f.Ctx, f.SQL(`SELECT towpath.send_signal($1, 'shipped', $2::text, duplicate_key => 'once')`), id, value)
		return err
	}
	body := func(w *engine.Context, _ string) (string, error) {
		s, err := shipped.Receive(w)
		return s.Tracking, err
	}
	f.start("r")
	require.NoError(t, send("r", `"1Z999"`), "no worker has said what it takes")
	require.Contains(t, f.forecast(body), `would_wait_for_ever: a queued signal "shipped" would be set aside`)
	f.deploy(body)
	f.rest("r")
	require.ElementsMatch(t, []string{"shipped set_aside", "shipped started"}, f.events("r", "signal"))

	f.deploy(body) // the shape outlasts a restart
	require.ErrorContains(t, send("r", `"1Z999"`), "it is a string, not an object")
	require.NoError(t, send("r", `{"Tracking": "1Z999"}`))
	f.requireResult("r", "1Z999")
}

func TestASignalThatFittedWhenItWasSentIsNotSetAsideByADeploy(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveOne)
	f.park("r")
	f.stop()
	f.Exec(`SELECT towpath.send_signal('r', 'go', '"text"')`)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		_, err := engine.NewSignal[int]("go").Receive(w)
		return "", err
	})
	f.requireBlocked("r", "does not decode as int")
}

func TestAWorkerDropsThePublishedShapeOfASignalThatItDeclaresOtherwise(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveOne)
	f.park("r")
	f.Exec(`UPDATE towpath.definition SET input_shape = '{"type": "boolean"}' WHERE kind = 'signal'`)
	f.deploy(receiveOne)
	f.Exec(`SELECT towpath.send_signal('r', 'go', '"text"')`)
	f.requireResult("r", "text")
}

func TestTextThatIsNotUTF8IsRefusedWhereItIsGiven(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	start, enqueue := askAgain(r, []invoiceV1{{}, {Invoice: "caf\xe9"}})
	for _, err := range []error{start, enqueue} {
		require.ErrorIs(t, err, engine.ErrInvalid)
		require.ErrorContains(t, err, `its part "[1].Invoice" is not valid UTF-8`)
	}
}

func askingFor[T any](name string) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		ticket, err := engine.NewCallback[T](name).Open(w)
		if err == nil {
			_, err = ticket.Wait(w)
		}
		return "", err
	}
}

func TestAChangeToAnOpenCallbackIsFoundBeforeTheDeploy(t *testing.T) {
	f := newFlow(t)
	f.deploy(askingFor[invoiceV1]("approval"))
	f.park("r")
	require.Empty(t, f.forecast(askingFor[invoiceV1]("approval")))
	require.Empty(t, f.forecast(askingFor[invoiceGrown]("approval")))
	require.Empty(t, f.forecast(askingFor[invoiceShrunk]("approval")))
	require.Regexp(t, `^would_wait_for_ever: .* unknown key "Total" and lacks "Cents"`, f.forecast(askingFor[invoiceRenamed]("approval")))
	require.Regexp(t, `^would_wait_for_ever: .* is an object, not a boolean`, f.forecast(askingFor[bool]("approval")))

	const renamed = `the code now has ticket "manager" at a place that the run has passed`
	require.Contains(t, f.forecast(askingFor[invoiceV1]("manager")), "would_block: "+renamed)
	f.deploy(askingFor[invoiceV1]("manager"))
	f.send("r", "a wake")
	f.requireBlocked("r", renamed)
}

func TestAnAnswerOfACallbacksFormerTypeBlocksItsRun(t *testing.T) {
	f := newFlow(t)
	f.deploy(asking(never))
	f.park("r")
	f.deploy(askingFor[bool]("approval"))
	require.ErrorIs(t, engine.NewCallback[bool]("approval").Answer(f.Ctx, f.Client, f.token("r"), true), engine.ErrInvalid)
	require.NoError(t, flowCallback.Answer(f.Ctx, f.Client, f.token("r"), "yes"))
	f.requireBlocked("r", "does not decode as bool")
}
