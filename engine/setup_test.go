package engine_test

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

type postcardArgs struct{ To string }

func (postcardArgs) Kind() string { return "postcard" }

type parcelArgs struct{ To string }

func (parcelArgs) Kind() string                 { return "parcel" }
func (parcelArgs) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: "parcels"} }

func deliverTo[T river.JobArgs](delivered chan<- T) river.Worker[T] {
	return river.WorkFunc(func(_ context.Context, job *river.Job[T]) error {
		delivered <- job.Args
		return nil
	})
}

func TestNewNamesTheBadConfigField(t *testing.T) {
	t.Parallel()
	_, err := engine.New(nil, engine.Config{})
	require.ErrorContains(t, err, "needs a pool")
	pool := pgtest.Pool(t)
	for text, cfg := range map[string]engine.Config{
		`schema "a; b"`:                {Schema: "a; b"},
		"Config.Lease is 30ns":         {Lease: 30},
		"Config.Lease is 25h":          {Lease: 25 * time.Hour},
		"Config.MaxPayload is -1":      {MaxPayload: -1},
		"Config.MaxJournal is -1":      {MaxJournal: -1},
		`Config.Queues: queue "A"`:     {Queues: map[string]int{"A": 1}},
		`Config.Queues["a"] is 0`:      {Queues: map[string]int{"a": 0}},
		`Config.Queues["a"] is 100000`: {Queues: map[string]int{"a": 100_000}},
	} {
		_, err := engine.New(pool, cfg)
		require.ErrorContains(t, err, text)
	}
}

func TestStartReportsEveryBadRegistration(t *testing.T) {
	t.Parallel()
	e, err := engine.New(pgtest.Pool(t), engine.Config{})
	require.NoError(t, err)
	fn := func(*engine.Context, int) (int, error) { return 0, nil }
	handleMirror(e)
	handleMirror(e)
	engine.NewWorkflow[int, int]("").Handle(e, fn)
	engine.NewWorkflow[int, int]("empty").Handle(e, nil)
	engine.NewWorkflow[int, int]("astray", engine.Queue("No Good")).Handle(e, fn)
	engine.HandleJobs(e, deliverTo[postcardArgs](nil))
	engine.HandleJobs(e, deliverTo[postcardArgs](nil))
	engine.HandleJobs[parcelArgs](e, nil)

	err = e.Start(t.Context())
	for _, text := range []string{
		`workflow "mirror": it has two handlers`, `its name is empty`, `workflow "empty": its function is nil`,
		`workflow "astray": queue "No Good"`, `job "postcard": worker for kind "postcard" is already registered`, `job "parcel": its worker is nil`,
	} {
		require.ErrorContains(t, err, text)
	}
}

func TestEngineStartsOnceAndIsHealthyOnlyWhileItWorks(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	core, logs := observer.New(zap.ErrorLevel)
	e := r.Engine(engine.Config{Logger: zap.New(core)})
	healthy := runner.Of(e).Healthy
	require.ErrorContains(t, healthy(), "not started")
	require.NoError(t, e.Start(r.Ctx))
	require.NoError(t, healthy())
	require.ErrorContains(t, e.Start(r.Ctx), "only once")

	handleMirror(e)
	require.Equal(t, 1, logs.FilterMessageSnippet("registered after Start").Len())

	require.NoError(t, e.Stop(r.Ctx))
	require.NoError(t, e.Stop(r.Ctx))
	require.ErrorContains(t, healthy(), "stopping")
	require.ErrorContains(t, e.Start(r.Ctx), "only once")
}

func TestRunThatNoWorkerHandlesWaitsWithANote(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(func(e *engine.Engine) {
		stepped.Handle(e, func(*engine.Context, int) (int, error) { return 0, nil })
	})
	run := startMirror(r, r.Client, "a", `1`)
	r.Until("the job has been put back twice, with no attempt spent", func() bool {
		return testenv.Value[bool](r, `SELECT coalesce((metadata ->> 'snoozes')::integer, 0) >= 2 AND attempt = 0 FROM towpath.river_job`)
	})
	require.Equal(t, `no worker handles workflow "mirror": start one that does`, r.Run("a", engine.RunPending).Note)

	r.Worker(handleMirror)
	requireMirrored(r, run, `1`)
	require.Empty(t, r.Run("a", engine.RunCompleted).Note)
}

func TestWorkerListensOnlyOnItsOwnQueues(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.WorkerWith(engine.Config{Queues: map[string]int{"extra": 1, "effects": 1}}, handleMirror)
	requireMirrored(r, startMirror(r, r.Client, "a", `1`, engine.Queue("extra")), `1`)
	require.Equal(t, []string{"extra", "maintenance", "workflows"},
		testenv.Value[[]string](r, `SELECT array_agg(name ORDER BY name) FROM towpath.river_queue`))
	require.Equal(t, "mirror workflows", testenv.Value[string](r, `SELECT name || ' ' || queue FROM towpath.definition`))
}

func TestPlainRiverJobsRunOnTheEnginesClient(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	postcards, parcels := make(chan postcardArgs, 1), make(chan parcelArgs, 1)
	r.Worker(func(e *engine.Engine) {
		engine.HandleJobs(e, deliverTo(postcards))
		engine.HandleJobs(e, deliverTo(parcels))
	})
	_, err := r.Client.River().Insert(r.Ctx, postcardArgs{"Leeds"}, nil)
	require.NoError(t, err)
	require.NoError(t, pgx.BeginFunc(r.Ctx, r.Pool, func(tx pgx.Tx) error {
		_, err := r.Client.River().InsertTx(r.Ctx, tx, parcelArgs{"Wigan"}, nil)
		return err
	}))
	require.Equal(t, "Leeds", testenv.Receive(r, postcards).To)
	require.Equal(t, "Wigan", testenv.Receive(r, parcels).To)
}

func TestApplicationsOwnRiverIsLeftAlone(t *testing.T) {
	t.Parallel()
	r, app := testenv.New(t), testenv.New(t)
	own, err := river.NewClient(riverpgxv5.New(app.Pool), &river.Config{Schema: app.Schema})
	require.NoError(t, err)
	for _, queue := range []string{"default", "workflows", "maintenance"} {
		_, err = own.Insert(r.Ctx, postcardArgs{}, &river.InsertOpts{Queue: queue})
		require.NoError(t, err)
	}
	app.Exec(`UPDATE towpath.river_job SET kind = 'towpath_run', state = 'running', attempt = 1, attempted_by = '{app}',
		attempted_at = now() - interval '2 h' WHERE queue = 'workflows'`)
	const state = `SELECT json_agg(j ORDER BY id)::text || (SELECT count(*) FROM towpath.river_leader) FROM towpath.river_job j`
	before := testenv.Value[string](app, state)

	worker := r.Worker(func(e *engine.Engine) {
		handleMirror(e)
		engine.HandleJobs(e, deliverTo(make(chan postcardArgs, 3)))
	})
	requireMirrored(r, startMirror(r, r.Client, "a", `1`), `1`)
	r.Until("the worker leads", func() bool { return testenv.Value[int](r, `SELECT count(*) FROM towpath.river_leader`) == 1 })
	require.NoError(t, worker.Stop(r.Ctx))
	require.Equal(t, before, testenv.Value[string](app, state))
}

func TestViewsKeepTheirColumns(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	for view, columns := range map[string]string{
		"runs": "tenant id workflow status input output error note queue priority headers parent_id generation worker " +
			"created_at scheduled_at started_at finished_at labels forked_from",
		"states": "tenant run_id name value",
		"labels": "tenant key value kind id created_at",
		"effects": "tenant id effect status input output error note queue priority headers run_id compensates attempts " +
			"reference action_id flagged acknowledged created_at next_attempt_at unknown_since finished_at labels",
		"history": "tenant run_id generation seq branch name occurrence kind status attempt output error worker actor note " +
			"due_at started_at recorded_at effect_id plan_id plan_step",
	} {
		require.Equal(t, columns, testenv.Value[string](r, `SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute
			WHERE attrelid = 'towpath.`+view+`'::regclass AND attnum > 0`))
	}
	worker := r.Worker(handleMirror)
	requireMirrored(r, startMirror(r, r.Client, "a", `{"total":1999}`), `{"total":1999}`)
	require.Equal(t, "default a mirror completed 1999", testenv.Value[string](r,
		`SELECT concat_ws(' ', tenant, id, workflow, status, output ->> 'total', error) FROM towpath.runs`))
	require.Equal(t, "a copy step completed 1 "+worker.River().ID(), testenv.Value[string](r,
		`SELECT concat_ws(' ', run_id, name, kind, status, attempt, worker) FROM towpath.history`))
}

func TestEngineWorksHoweverThePoolIsSetUp(t *testing.T) {
	t.Parallel()
	mode := func(m pgx.QueryExecMode) func(*pgxpool.Config) {
		return func(c *pgxpool.Config) { c.ConnConfig.DefaultQueryExecMode = m }
	}
	for name, c := range map[string]struct {
		bouncer string
		pool    func(*pgxpool.Config)
	}{
		"PgBouncer by session":                      {"session", mode(pgx.QueryExecModeCacheStatement)},
		"PgBouncer by transaction":                  {"transaction", mode(pgx.QueryExecModeExec)},
		"PgBouncer by transaction, simple protocol": {"transaction", mode(pgx.QueryExecModeSimpleProtocol)},
		"one connection":                            {"", func(c *pgxpool.Config) { c.MaxConns = 1 }},
		"serializable by default": {"", func(c *pgxpool.Config) {
			c.ConnConfig.RuntimeParams["default_transaction_isolation"] = "serializable"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, url := testenv.New(t), pgtest.URL()
			if c.bouncer != "" {
				url = pgtest.PgBouncer(t, url, c.bouncer)
			}
			e := r.EngineOn(pgtest.PoolAt(t, url, c.pool), engine.Config{PollOnly: c.bouncer == "transaction"})
			letter, copied := engine.NewSignal[json.RawMessage]("letter"), engine.NewEffect[json.RawMessage, json.RawMessage]("copy")
			copied.Handle(e, func(_ context.Context, in json.RawMessage) (json.RawMessage, error) { return in, nil })
			mirror.Handle(e, func(w *engine.Context, _ json.RawMessage) (v json.RawMessage, err error) {
				if err = engine.Sleep(w, "nap", 60*time.Millisecond); err != nil {
					return nil, err
				}
				if v, err = letter.Receive(w); err != nil {
					return nil, err
				}
				if v, err = copied.Call(w, "copy", v); err != nil {
					return nil, err
				}
				return engine.TxStep(w, "keep", func(context.Context, pgx.Tx) (json.RawMessage, error) { return v, nil })
			})
			require.NoError(t, e.Start(r.Ctx))

			const text, count = `"it's \\ \u0000"`, 10
			for i := range count {
				require.NoError(t, letter.Send(r.Ctx, e, startMirror(r, e, strconv.Itoa(i), `1`).ID(), []byte(text)))
			}
			for i := range count {
				r.Run(strconv.Itoa(i), engine.RunCompleted)
				requireMirrored(r, mirror.Attach(e, strconv.Itoa(i)), text)
			}
			if c.bouncer == "transaction" {
				require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.lease_lock`))
			}
			r.Idle()
			require.NoError(t, e.Stop(r.Ctx))
		})
	}
}
