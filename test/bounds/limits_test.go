package bounds_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

func ofDepth(n int) raw { return raw(strings.Repeat("[", n) + strings.Repeat("]", n)) }

func (d *desk) routes() map[string]route {
	all := d.routesFromOutside()
	maps.Copy(all, d.routesFromInside())
	maps.Copy(all, d.routesByForm())
	maps.Copy(all, d.routesBySQL(`$2::text`, func(doc raw) any { return string(doc) }))
	for how, from := range map[string]source{"argument": byArgument, "file": d.byFile, "stdin": byStdin} {
		maps.Copy(all, d.routesByCommand(how, from))
	}
	return all
}

func assertTaken(t *testing.T, name string, through route, doc raw) {
	t.Helper()
	got, err := through(doc)
	assert.True(t, err == nil && bytes.Equal(got, doc), "%s gave %d bytes for %d, and the error %.300v", name, len(got), len(doc), err)
}

// assertRefused also checks that the refusal does not repeat a large input.
func assertRefused(t *testing.T, name string, err error, limit string) {
	t.Helper()
	text := fmt.Sprint(err)
	assert.True(t, strings.Contains(text, limit) && len(text) < 2000, "%s should name the %s, but gave %d bytes: %.300s", name, limit, len(text), text)
}

func TestEveryRouteTakesTheDeepestPayloadAndNoDeeper(t *testing.T) {
	t.Parallel()
	for name, through := range newDesk(t).routes() {
		assertTaken(t, name, through, ofDepth(1000))
		assertRefused(t, name, errOf(through(ofDepth(1001))), "limit of 1000 levels")
		assertRefused(t, name, errOf(through(ofDepth(100_000))), "limit of 1000 levels")
	}
}

// nameRoutes has a way to give each id and name.
func (d *desk) nameRoutes() map[string]func(string) error {
	ctx, e := d.Ctx, d.Client
	inside := func(fn func(*engine.Context, string) error) func(string) error {
		return func(name string) error {
			return errOf(d.inside(func(w *engine.Context) (raw, error) { return one, fn(w, name) }))
		}
	}
	_, err := engine.NewWorkflow[int, int]("unhandled").Start(ctx, e, "open", 0, engine.Queue("unserved"))
	require.NoError(d.T, err)
	routes := map[string]func(string) error{
		"a run id": func(s string) error { return errOf(d.result(echo.Start(ctx, e, s, one))) },
		"a tenant": func(s string) error { return errOf(d.result(echo.Start(ctx, e.Tenant(s), "", one))) },
		"a workflow": func(s string) error {
			return errOf(engine.NewWorkflow[int, int](s).Start(ctx, e, "", 0, engine.Queue("unserved")))
		},
		"an effect id": func(s string) error { return errOf(echoCall.Enqueue(ctx, e, s, one)) },
		"an effect": func(s string) error {
			return errOf(engine.NewEffect[int, int](s).Enqueue(ctx, e, "", 0, engine.Queue("unserved")))
		},
		"a plan id": func(s string) error { return errOf(echoPlan.Start(ctx, e, s, []raw{one})) },
		"a plan": func(s string) error {
			return errOf(engine.NewPlan[int, int](s).Start(ctx, e, "", []int{1}, engine.Queue("unserved")))
		},
		"a signal": func(s string) error {
			return engine.NewSignal[int](s).For(s).Send(ctx, e, "open", 0, engine.DuplicateKey(s))
		},
		"a mailbox":    func(s string) error { return mail.For(s).Send(ctx, e, "open", one) },
		"a duplicate":  func(s string) error { return mail.Send(ctx, e, "open", one, engine.DuplicateKey(s)) },
		"an event":     func(s string) error { return engine.NewEvent[int](s).Emit(ctx, e, s, 0) },
		"an event key": func(s string) error { return news.Emit(ctx, e, s, one) },
		"an update": func(s string) error {
			return d.inTx(func(tx pgx.Tx) error { return errOf(engine.NewUpdate[int, int](s).SendTx(ctx, e, tx, "open", 0)) })
		},
		"a schedule id": func(s string) error {
			if err := scheduler.Set(ctx, e, s, echo, one, yearly); err != nil {
				return err
			}
			tick, err := scheduler.Trigger(ctx, e, s)
			return errOf(d.result(echo.Attach(e, tick.RunID), err))
		},
		"a scheduled workflow": func(s string) error { return scheduler.SetByName(ctx, e, "by-name", s, one, yearly) },
		"a delivery id": func(s string) error {
			return errOf(d.resolved(func(id string) error {
				return errOf(testenv.Trusting(e).Ingest(ctx, id, reconcile.Evidence{
					Provider: s, DeliveryID: s, EventType: s, Outcome: reconcile.Succeeded, Proof: "ref", ResourceID: s, Verifier: s, Result: one,
				}))
			}))
		},
		"a step": inside(func(w *engine.Context, s string) error {
			return engine.Do(w, s, func(context.Context) error { return nil })
		}),
		"a call":  inside(func(w *engine.Context, s string) error { return errOf(echoCall.Call(w, s, one)) }),
		"a child": inside(func(w *engine.Context, s string) error { return errOf(echo.Child(w, s, one).Get(w)) }),
		"a child id": inside(func(w *engine.Context, s string) error {
			return errOf(echo.Child(w, "child", one, engine.ChildID(s)).Get(w))
		}),
		"a sleep": inside(func(w *engine.Context, s string) error { return engine.Sleep(w, s, 0) }),
		"a state": inside(func(w *engine.Context, s string) error { return engine.NewState[int](s).Set(w, 1) }),
		"an awaited event": inside(func(w *engine.Context, s string) error {
			_, err := engine.NewEvent[int](s).Await(w, s, engine.Timeout(0))
			if errors.Is(err, engine.ErrTimeout) {
				return nil
			}
			return err
		}),
		"a branch": inside(func(w *engine.Context, s string) error {
			return errOf(engine.Go(w, s, func(w *engine.Context) (raw, error) { return echoCall.Call(w, s, one) }).Get(w))
		}),
	}
	for _, call := range []string{
		`start_workflow($1, NULL, '1', queue => 'unserved')`, `start_workflow('echo', $1, '1')`, `start_workflow('echo', NULL, '1', tenant => $1)`,
		`enqueue_effect($1, NULL, '1', queue => 'unserved')`, `enqueue_effect('echo', $1, '1')`, `enqueue_effect('echo', NULL, '1', tenant => $1)`,
		`send_signal('open', $1, '1')`, `send_signal('open', 'mail', '1', key => $1)`, `send_signal('open', 'mail', '1', duplicate_key => $1)`,
		`emit_event($1, 'key', '1')`, `emit_event('news', $1, '1')`, `emit_event('news', 'key', '1', tenant => $1)`,
	} {
		routes[call] = func(s string) error { return d.sql(`SELECT towpath.`+call, s) }
	}
	for _, line := range []string{
		"runs start NAME --queue unserved --input 1", "runs start echo --id NAME --input 1", "runs start echo --tenant NAME --input 1",
		"effects enqueue NAME --queue unserved --input 1", "effects enqueue echo --id NAME --input 1", "events emit NAME NAME --value 1",
		"runs signal open NAME --key NAME --duplicate-key NAME --actor ops --value 1", "schedules set NAME --workflow echo --every 52w --actor ops",
	} {
		routes[line] = func(s string) error { return d.command(nil, strings.Fields(strings.ReplaceAll(line, "NAME", s))...) }
	}
	post := d.forms()
	for _, fields := range []string{"signal=", "signal=mail&key="} {
		routes["a form's "+fields] = func(s string) error { return post("run?id=open", "do=signal&value=1&"+fields, []byte(s)) }
	}
	return routes
}

func TestEveryRouteTakesTheLongestNameAndNoLonger(t *testing.T) {
	t.Parallel()
	n := 0
	for name, give := range newDesk(t).nameRoutes() {
		n++
		longest := fmt.Sprintf("%03d", n) + strings.Repeat("é", 126)
		assert.NoError(t, give(longest), name)
		assertRefused(t, name, give(longest+"x"), "256 bytes, over the limit of 255")
		assertRefused(t, name, give(strings.Repeat(longest, 100)), "25500 bytes, over the limit of 255")
		assertRefused(t, name, give("a\x1bb"), "control character")
	}
}
