package bounds_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

type raw = json.RawMessage

var (
	echo     = engine.NewWorkflow[raw, raw]("echo")
	echoCall = engine.NewEffect[raw, raw]("echo")
	echoPlan = engine.NewPlan[raw, raw]("echo")

	// These run the function that their input names.
	script     = engine.NewWorkflow[raw, raw]("script")
	scriptCall = engine.NewEffect[string, raw]("script")
	scriptPlan = engine.NewPlan[string, raw]("script")

	mail   = engine.NewSignal[raw]("mail")
	ask    = engine.NewUpdate[raw, raw]("ask")
	news   = engine.NewEvent[raw]("news")
	notice = engine.NewState[raw]("notice")

	one = raw("1")
)

type body = func(*engine.Context) (raw, error)

// desk is a worker with the default limits, and the ways to hand it something.
type desk struct {
	*testenv.Env

	bodies sync.Map
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	d := &desk{Env: testenv.New(t)}
	d.Ctx = t.Context() // megabytes through every route can outlast the env's
	run := func(w *engine.Context, id string) (raw, error) {
		stored, _ := d.bodies.Load(id)
		if fn, ok := stored.(body); ok {
			return fn(w)
		}
		return nil, engine.Unknown(errors.New("no reply"))
	}
	d.WorkerWith(engine.Config{Logger: zap.NewNop()}, func(e *engine.Engine) {
		echo.Handle(e, func(_ *engine.Context, in raw) (raw, error) { return in, nil })
		echoCall.Handle(e, func(_ context.Context, in raw) (raw, error) { return in, nil })
		echoPlan.Handle(e, func(_ context.Context, in raw) (raw, error) { return in, nil })
		script.Handle(e, func(w *engine.Context, in raw) (raw, error) {
			if string(in) != string(one) { // it has continued as new
				return in, nil
			}
			return run(w, w.RunID())
		})
		scriptCall.Handle(e, func(_ context.Context, id string) (raw, error) { return run(nil, id) })
		scriptPlan.Handle(e, func(_ context.Context, id string) (raw, error) { return run(nil, id) })
	})
	return d
}

func (d *desk) store(fn body) string {
	id := rand.Text()
	d.bodies.Store(id, fn)
	return id
}

func (d *desk) inside(fn body) (raw, error) {
	return d.result(script.Start(d.Ctx, d.Client, d.store(fn), one))
}

// receiving returns what a run makes of what is sent to its id.
func (d *desk) receiving(fn body, send func(id string) error) (raw, error) {
	run, err := script.Start(d.Ctx, d.Client, d.store(fn), one)
	if err == nil {
		err = send(run.ID())
	}
	return d.result(run, err)
}

func (d *desk) mailed(send func(id string) error) (raw, error) {
	return d.receiving(func(w *engine.Context) (raw, error) { return mail.Receive(w) }, send)
}

func (d *desk) emitted(emit func(key string) error) (raw, error) {
	return d.receiving(func(w *engine.Context) (raw, error) { return news.Await(w, w.RunID()) }, emit)
}

func (d *desk) result(run *engine.Run[raw], err error) (raw, error) {
	if err != nil {
		return nil, err
	}
	return run.Wait(d.Ctx)
}

func (d *desk) started(start func(id string) error) (raw, error) {
	id := rand.Text()
	return d.result(echo.Attach(d.Client, id), start(id))
}

func (d *desk) enqueued(enqueue func(id string) error) (raw, error) {
	id := rand.Text()
	if err := enqueue(id); err != nil {
		return nil, err
	}
	return echoCall.Attach(d.Client, id).Wait(d.Ctx)
}

func (d *desk) resolved(resolve func(id string) error) (raw, error) {
	return d.enqueuedAs("", func(id string) error {
		d.Effect(id, engine.EffectUnknown)
		return resolve(id)
	})
}

// closeBreaker undoes what the earlier calls, which were meant to fail, may have done.
func (d *desk) closeBreaker(name string) {
	require.NoError(d.T, d.Client.CloseBreaker(d.Ctx, name, ""))
}

func (d *desk) enqueuedAs(input string, then func(id string) error) (raw, error) {
	d.closeBreaker(scriptCall.Name())
	ref, err := scriptCall.Enqueue(d.Ctx, d.Client, "", input)
	if err == nil {
		err = then(ref.ID())
	}
	if err != nil {
		return nil, err
	}
	return ref.Wait(d.Ctx)
}

// planned runs a plan of one step, and calls halted if that is left in doubt.
func (d *desk) planned(input string, halted func(*engine.PlanInfo) error) (raw, error) {
	d.closeBreaker(scriptPlan.Name())
	ref, err := scriptPlan.Start(d.Ctx, d.Client, "", []string{input})
	if err != nil {
		return nil, err
	}
	var info *engine.PlanInfo
	d.Until("the plan halts", func() bool {
		info, err = d.Client.GetPlan(d.Ctx, ref.ID())
		return err != nil || (info.Status != "pending" && info.Status != "running")
	})
	if err == nil && info.Status != "completed" {
		err = halted(info)
	}
	if err != nil {
		return nil, err
	}
	return first(ref.Wait(d.Ctx))
}

func (d *desk) planResolved(resolve func(id string) error) (raw, error) {
	return d.planned("", func(plan *engine.PlanInfo) error { return resolve(plan.ID) })
}

func first(results []raw, err error) (raw, error) {
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

func (d *desk) scheduled(set func(id string) error) (raw, error) {
	id := rand.Text()
	if err := set(id); err != nil {
		return nil, err
	}
	tick, err := scheduler.Trigger(d.Ctx, d.Client, id)
	return d.result(echo.Attach(d.Client, tick.RunID), err)
}

func (d *desk) inTx(fn func(pgx.Tx) error) error { return pgx.BeginFunc(d.Ctx, d.Pool, fn) }

func errOf[T any](_ T, err error) error { return err }

var yearly = scheduler.Spec{Every: 365 * 24 * time.Hour}

// A route hands over a payload, which is a list of one item, and returns it as it came out at the far end.
type route func(doc raw) (raw, error)

func (d *desk) routesFromOutside() map[string]route {
	ctx, e, judge := d.Ctx, d.Client, testenv.Trusting(d.Client)
	answer := func(w *engine.Context) (raw, error) {
		request, err := ask.Receive(w)
		return request.Value, cmp.Or(err, request.Reply(w, one))
	}
	return map[string]route{
		"Start": func(doc raw) (raw, error) { return d.result(echo.Start(ctx, e, "", doc)) },
		"StartTx": func(doc raw) (raw, error) {
			return d.started(func(id string) error {
				return d.inTx(func(tx pgx.Tx) error { return errOf(echo.StartTx(ctx, e, tx, id, doc)) })
			})
		},
		"StartMany": func(doc raw) (raw, error) {
			return d.started(func(id string) error {
				return errOf(echo.StartMany(ctx, e, []engine.RunInput[raw]{{ID: id, Input: doc}}))
			})
		},
		"Enqueue": func(doc raw) (raw, error) {
			return d.enqueued(func(id string) error { return errOf(echoCall.Enqueue(ctx, e, id, doc)) })
		},
		"EnqueueTx": func(doc raw) (raw, error) {
			return d.enqueued(func(id string) error {
				return d.inTx(func(tx pgx.Tx) error { return errOf(echoCall.EnqueueTx(ctx, e, tx, id, doc)) })
			})
		},
		"Send": func(doc raw) (raw, error) {
			return d.mailed(func(id string) error { return mail.Send(ctx, e, id, doc) })
		},
		"SendTx": func(doc raw) (raw, error) {
			return d.mailed(func(id string) error {
				return d.inTx(func(tx pgx.Tx) error { return mail.SendTx(ctx, e, tx, id, doc) })
			})
		},
		"an update": func(doc raw) (raw, error) {
			return d.receiving(answer, func(id string) error { return errOf(ask.Call(ctx, e, id, doc)) })
		},
		"Emit": func(doc raw) (raw, error) {
			return d.emitted(func(key string) error { return news.Emit(ctx, e, key, doc) })
		},
		"EmitTx": func(doc raw) (raw, error) {
			return d.emitted(func(key string) error {
				return d.inTx(func(tx pgx.Tx) error { return news.EmitTx(ctx, e, tx, key, doc) })
			})
		},
		"a plan's items": func(doc raw) (raw, error) {
			ref, err := echoPlan.Start(ctx, e, "", []raw{doc[1 : len(doc)-1]})
			if err != nil {
				return nil, err
			}
			item, err := first(ref.Wait(ctx))
			return raw("[" + string(item) + "]"), err
		},
		"Resolve": func(doc raw) (raw, error) {
			return d.resolved(func(id string) error {
				res := testenv.Resolution(id, reconcile.Succeeded, "")
				res.Result = doc
				return errOf(judge.Resolve(ctx, res))
			})
		},
		"ResolvePlan": func(doc raw) (raw, error) {
			return d.planResolved(func(id string) error {
				res := testenv.Resolution("", reconcile.Succeeded, "")
				res.PlanID, res.Result = id, doc
				return errOf(judge.ResolvePlan(ctx, res))
			})
		},
		"Ingest": func(doc raw) (raw, error) {
			return d.resolved(func(id string) error {
				return errOf(judge.Ingest(ctx, id, reconcile.Evidence{
					Provider: "bank", DeliveryID: id, EventType: "paid", Outcome: reconcile.Succeeded, Proof: "ref", Verifier: "test", Result: doc,
				}))
			})
		},
		"Set": func(doc raw) (raw, error) {
			return d.scheduled(func(id string) error { return scheduler.Set(ctx, e, id, echo, doc, yearly) })
		},
		"SetByName": func(doc raw) (raw, error) {
			return d.scheduled(func(id string) error { return scheduler.SetByName(ctx, e, id, "echo", doc, yearly) })
		},
	}
}

func (d *desk) routesFromInside() map[string]route {
	ctx, e := d.Ctx, d.Client
	giving := func(doc raw) body { return func(*engine.Context) (raw, error) { return doc, nil } }
	do := func(fn func(*engine.Context) error) error {
		return errOf(d.inside(func(w *engine.Context) (raw, error) { return one, fn(w) }))
	}
	// The run's own result would be refused as well, so what a call gave is taken out by the side.
	call := func(fn func(*engine.Context, raw) (raw, error)) route {
		return func(doc raw) (raw, error) {
			got := make(chan raw, 1)
			if err := do(func(w *engine.Context) error {
				out, err := fn(w, doc)
				got <- out
				return err
			}); err != nil {
				return nil, err
			}
			return <-got, nil
		}
	}
	return map[string]route{
		"a workflow's result": func(doc raw) (raw, error) { return d.inside(giving(doc)) },
		"ContinueAsNew": func(doc raw) (raw, error) {
			return d.inside(func(w *engine.Context) (raw, error) { return nil, script.ContinueAsNew(w, doc) })
		},
		"Step": call(func(w *engine.Context, doc raw) (raw, error) {
			return engine.Step(w, "step", func(context.Context) (raw, error) { return doc, nil })
		}),
		"TxStep": call(func(w *engine.Context, doc raw) (raw, error) {
			return engine.TxStep(w, "step", func(context.Context, pgx.Tx) (raw, error) { return doc, nil })
		}),
		"Call":  call(func(w *engine.Context, doc raw) (raw, error) { return echoCall.Call(w, "call", doc) }),
		"Child": call(func(w *engine.Context, doc raw) (raw, error) { return echo.Child(w, "child", doc).Get(w) }),
		"SendFrom": func(doc raw) (raw, error) {
			return d.mailed(func(id string) error { return do(func(w *engine.Context) error { return mail.SendFrom(w, id, doc) }) })
		},
		"EmitFrom": func(doc raw) (raw, error) {
			return d.emitted(func(key string) error { return do(func(w *engine.Context) error { return news.EmitFrom(w, key, doc) }) })
		},
		"a state": func(doc raw) (raw, error) {
			id := d.store(func(w *engine.Context) (raw, error) { return one, notice.Set(w, doc) })
			if _, err := d.result(script.Start(ctx, e, id, one)); err != nil {
				return nil, err
			}
			return notice.Get(ctx, e, id)
		},
		"an update's reply": func(doc raw) (reply raw, err error) {
			_, err = d.receiving(func(w *engine.Context) (raw, error) {
				request, err := ask.Receive(w)
				return one, cmp.Or(err, request.Reply(w, doc))
			}, func(id string) error {
				reply, _ = ask.Call(ctx, e, id, one) // the run's error says why there is none
				return nil
			})
			return reply, err
		},
		"an effect's result": func(doc raw) (raw, error) {
			return d.enqueuedAs(d.store(giving(doc)), func(id string) (err error) {
				d.Until("the attempt ends", func() bool {
					var info *engine.EffectInfo
					if info, err = e.GetEffect(ctx, id); err == nil && info.Status == engine.EffectUnknown {
						err = info.Error
					}
					return err != nil || info.Status == engine.EffectSucceeded
				})
				return err
			})
		},
		"a plan step's result": func(doc raw) (raw, error) {
			return d.planned(d.store(giving(doc)), func(plan *engine.PlanInfo) error { return plan.Error })
		},
	}
}
