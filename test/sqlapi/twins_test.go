package sqlapi

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestAnIDFromSQLAndAgainFromGoIsOnePieceOfWork(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	const inSQL, inGo = `{"total": 9007199254740993, "at": "\u00e9"}`, `{"at":"é","total":9007199254740993}`
	r.Exec(`SELECT towpath.start_workflow('order', 'a', $1), towpath.enqueue_effect('charge', 'a', $1), towpath.emit_event('price', 'a', $1)`, inSQL)
	for _, id := range []string{"a", "b"} {
		run, err := order.Start(r.Ctx, r.Client, id, raw(inGo))
		require.NoError(t, err)
		effect, err := charge.Enqueue(r.Ctx, r.Client, id, raw(inGo))
		require.NoError(t, err)
		require.Equal(t, []bool{id == "b", id == "b"}, []bool{run.Created(), effect.Created()})
		require.NoError(t, engine.NewEvent[raw]("price").Emit(r.Ctx, r.Client, id, raw(inGo)))
	}
	require.Equal(t, "bbfalse", testenv.Value[string](r, `SELECT towpath.start_workflow('order', 'b', $1) ||
		towpath.enqueue_effect('charge', 'b', $1) || towpath.emit_event('price', 'b', $1)`, inSQL))
	require.Equal(t, 6, testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job`))

	require.Contains(t, refused(r, "TP409", `SELECT towpath.start_workflow('order', 'b', '{}')`), "another input")
	require.Contains(t, refused(r, "TP409", `SELECT towpath.start_workflow('other', 'b', $1)`, inSQL), `workflow "order"`)
	require.Contains(t, refused(r, "TP409", `SELECT towpath.enqueue_effect('charge', 'b', '{}')`), "another input")
	require.Contains(t, refused(r, "TP409", `SELECT towpath.enqueue_effect('other', 'b', $1)`, inSQL), `with the name "charge"`)
	require.Contains(t, refused(r, "TP409", `SELECT towpath.emit_event('price', 'b', '{}')`), `"price[b]"`)
	r.Exec(`SELECT towpath.start_workflow('order', 'b', '{}', tenant => 'acme'), towpath.enqueue_effect('charge', 'b', '{}', tenant => 'acme'),
		towpath.emit_event('price', 'b', '{}', tenant => 'acme')`)
}

func TestWorkFromSQLIsDoneOnlyIfItsTransactionCommits(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, echoEffect)
		order.Handle(e, func(w *engine.Context, _ raw) (raw, error) {
			approval, err := engine.NewSignal[raw]("approved").For("call-1").Receive(w)
			if err != nil {
				return nil, err
			}
			price, err := engine.NewEvent[raw]("price").Await(w, "sku")
			return raw("[" + string(approval) + "," + string(price) + "]"), err
		})
	})
	const both = `SELECT towpath.start_workflow('order', 'o', '{}'), towpath.enqueue_effect('charge', 'c', '[1.10, "\u0000"]');`
	r.Exec(`BEGIN;` + both + `ROLLBACK`)
	require.Zero(t, testenv.Value[int](r, `SELECT (SELECT count(*) FROM towpath.runs) + (SELECT count(*) FROM towpath.effects)
		+ (SELECT count(*) FROM towpath.river_job WHERE queue <> 'maintenance')`))
	r.Exec(`BEGIN;` + both + `COMMIT`)
	require.Equal(t, `[1.10,"\u0000"]`, string(r.Effect("c", engine.EffectSucceeded).Output))

	r.Run("o", engine.RunWaiting)
	const send = `SELECT towpath.send_signal('o', 'approved', $1, key => 'call-1', duplicate_key => 'mail-7')`
	require.True(t, testenv.Value[bool](r, `SELECT towpath.send_signal('o', 'approved', '"another mailbox"')`))
	require.True(t, testenv.Value[bool](r, send, "1"))
	require.False(t, testenv.Value[bool](r, send, "2"))
	r.Until("it awaits the event", func() bool { return testenv.Value[bool](r, `SELECT EXISTS (SELECT FROM towpath.event_waiter)`) })
	r.Run("o", engine.RunWaiting)
	require.True(t, testenv.Value[bool](r, `SELECT towpath.emit_event('price', 'sku', '500')`))
	require.Equal(t, "[1,500]", string(r.Run("o", engine.RunCompleted).Output))

	require.False(t, testenv.Value[bool](r, send, "3"))
	require.Contains(t, refused(r, "TP409", `SELECT towpath.send_signal('o', 'approved', '1')`), "is completed")
	refused(r, "TP404", `SELECT towpath.send_signal('o', 'approved', '1', tenant => 'acme')`)
}

func TestALateDuplicateOfAnEffectThatRetentionDeletedSendsNothing(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(func(e *engine.Engine) { charge.Handle(e, echoEffect) })
	r.Exec(`SELECT towpath.enqueue_effect('charge', 'c', '1')`)
	r.Effect("c", engine.EffectSucceeded)
	r.Exec(`UPDATE towpath.effect SET finished_at = finished_at - interval '31 days'`)
	r.Until("retention has deleted it", func() bool {
		_, err := r.Client.CleanUp(r.Ctx)
		require.NoError(t, err)
		return r.Effect("c", engine.EffectSucceeded).Input == nil
	})

	require.Equal(t, "c", testenv.Value[string](r, `SELECT towpath.enqueue_effect('charge', 'c', '1')`))
	refused(r, "TP409", `SELECT towpath.enqueue_effect('charge', 'c', '2')`)
	require.Equal(t, 1, testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job WHERE kind = 'towpath_effect'`))
	require.Equal(t, "succeeded", testenv.Value[string](r, `SELECT status FROM towpath.effects`))
}

func TestAMissingIDIsGenerated(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	ids := testenv.Value[[]string](r, `SELECT array_agg(DISTINCT id) FROM unnest(ARRAY[NULL, '']) AS given,
		unnest(ARRAY[towpath.start_workflow('order', given, '1'), towpath.enqueue_effect('charge', given, '1')]) AS id`)
	require.Len(t, ids, 4)
	for _, id := range ids {
		require.Regexp(t, `^[0-9a-f]{11}-[0-9a-z]{20}$`, id)
	}
}

func TestWhatGoRefusesSQLRefuses(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	longest := strings.Repeat("€", 85)
	r.Exec(`SELECT towpath.start_workflow('order', 'o', '1')`)
	for _, call := range []string{
		`start_workflow($1, 'a', '1')`, `start_workflow('order', 'b', '1', tenant => $1)`, `enqueue_effect($1, 'a', '1')`,
		`enqueue_effect('charge', 'b', '1', tenant => $1)`, `send_signal('o', $1, '1')`, `send_signal('o', 's', '1', key => $1)`,
		`send_signal('o', 's', '1', duplicate_key => $1)`, `emit_event($1, 'k', '1')`, `emit_event('e', $1, '1')`, `emit_event('e', 'k', '1', $1)`,
	} {
		r.Exec(`SELECT towpath.`+call, longest)
		refused(r, "TP413", `SELECT towpath.`+call, longest+"a")
		for _, name := range []string{"", "a\tb", "\x7f", "a\u0085"} {
			refused(r, "TP400", `SELECT towpath.`+call, name)
		}
	}
	for _, rest := range []string{
		`'a\n', NULL`, `E'a\n', '1'`, `'', '1 2'`, `'', ''`, `'', '1', tenant => NULL`, `'', '1', queue => 'Slow'`, `'', '1', queue => E'q\n'`,
		`'', '1', priority => 5`, `'', '1', start_at => 'infinity'`, `'', '1', headers => '[]'`, `'', '1', headers => '{"a": ["b"]}'`,
	} {
		refused(r, "TP400", `SELECT towpath.start_workflow('order', `+rest+`)`)
		refused(r, "TP400", `SELECT towpath.enqueue_effect('charge', `+rest+`)`)
	}
	refused(r, "TP400", `SELECT towpath.start_workflow('order', '', '1', run_timeout => '-1 s')`)
	refused(r, "TP413", `SELECT towpath.emit_event('e', 'big', '"' || repeat('a', $1 - 1) || '"')`, payload.DefaultMaxBytes)
	r.Exec(`SELECT towpath.emit_event('e', 'big', ' "' || repeat('a', $1 - 2) || '"')`, payload.DefaultMaxBytes)
}

func TestTheSizeLimitIsTheWorkersAndLeavesOutSpacing(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.WorkerWith(engine.Config{MaxPayload: 10}, func(e *engine.Engine) {
		order.Handle(e, echoRun)
		charge.Handle(e, echoEffect)
	})
	_, err := order.Start(r.Ctx, r.Client, "o", raw("1"), engine.StartAt(time.Now().Add(time.Hour)))
	require.NoError(t, err)
	for _, call := range []string{`start_workflow('order', '', $1)`, `enqueue_effect('charge', '', $1)`, `send_signal('o', 's', $1)`, `emit_event('e', 'k', $1)`} {
		r.Exec(`SELECT towpath.`+call, "\uFEFF[\r\n  \"a b  c\"\r\n]")
		require.Contains(t, refused(r, "TP413", `SELECT towpath.`+call, `["a b   c"]`), "11 bytes, over the limit of 10")
	}
}
