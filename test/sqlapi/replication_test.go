package sqlapi

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// Under a publication of all tables, Postgres refuses to update or delete from one that has none.
func TestEveryTableHasAReplicaIdentity(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	identified := testenv.Value[map[string]bool](r, `
		SELECT json_object_agg(relname, relreplident = 'f' OR EXISTS (
			SELECT FROM pg_index
			WHERE indrelid = c.oid AND indimmediate AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident)))
		FROM pg_class c WHERE relnamespace = $1::text::regnamespace AND relkind IN ('r', 'p')`, r.Schema)
	require.Contains(t, identified, "run")
	require.Contains(t, identified, "river_job")
	for table, ok := range identified {
		require.True(t, ok, "give %s a primary key, or REPLICA IDENTITY FULL", table)
	}
}

func TestEffectsUnderARateSucceedInADatabaseThatPublishesAllTables(t *testing.T) {
	t.Parallel()
	r := &testenv.Env{T: t, Ctx: t.Context(), Pool: pgtest.PoolAt(t, pgtest.Database(t)), Schema: "towpath"}
	r.Exec(`CREATE PUBLICATION p FOR ALL TABLES`)
	r.Schema = pgtest.Schema(t, r.Pool)
	limited := engine.NewEffect[raw, raw]("limited", engine.Rate{Attempts: 2, Per: 50 * time.Millisecond})
	r.Client = r.Worker(func(e *engine.Engine) { limited.Handle(e, echoEffect) })
	for i := range 6 {
		_, err := limited.Enqueue(r.Ctx, r.Client, fmt.Sprint(i), raw("1"))
		require.NoError(t, err)
	}
	for i := range 6 {
		r.Effect(fmt.Sprint(i), engine.EffectSucceeded)
	}
}

func TestAWriteThatKeepsFailingIsLoggedOnceAndThenGoesThrough(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	// A sequence counts the failures, since a rollback does not undo it.
	r.Exec(`
		CREATE SEQUENCE towpath.failures;
		CREATE FUNCTION towpath.fail() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			PERFORM nextval('towpath.failures');
			RAISE object_not_in_prerequisite_state USING MESSAGE = 'not today';
		END $$;
		CREATE TRIGGER fail BEFORE INSERT ON towpath.attempt FOR EACH ROW EXECUTE FUNCTION towpath.fail()`)
	core, logs := observer.New(zap.WarnLevel)
	r.WorkerWith(engine.Config{Logger: zap.New(core)}, func(e *engine.Engine) { charge.Handle(e, echoEffect) })
	r.Exec(`SELECT towpath.enqueue_effect('charge', n::text, '1') FROM generate_series(1, 6) n`)

	failures := func() int { return testenv.Value[int](r, `SELECT last_value FROM towpath.failures`) }
	r.Until("the failure is logged", func() bool { return logs.Len() > 0 })
	soFar := failures()
	r.Until("it has failed again and again", func() bool { return failures() > soFar+10 })
	require.Len(t, logs.All(), 1)
	require.Contains(t, logs.All()[0].ContextMap()["error"], "not today")

	r.Exec(`DROP TRIGGER fail ON towpath.attempt`)
	r.Effect("6", engine.EffectSucceeded)
}
