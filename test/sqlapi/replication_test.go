package sqlapi

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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
