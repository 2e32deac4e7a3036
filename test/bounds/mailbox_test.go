package bounds_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestFindingARunsNextSignalReadsOneRowHoweverManyItHasHad(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	tx, err := r.Pool.Begin(r.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(r.Ctx)
	exec := func(statement string) {
		_, err := tx.Exec(r.Ctx, pg.Schema(r.Schema).SQL(statement))
		require.NoError(t, err)
	}
	value := func(query string) (n int) {
		require.NoError(t, tx.QueryRow(r.Ctx, pg.Schema(r.Schema).SQL(query)).Scan(&n))
		return n
	}
	const (
		headSQL  = `SELECT coalesce(min(pk), 0) FROM towpath.mailbox_head(1, 'signal', 'paid', '')`
		readsSQL = `SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relid = 'towpath.signal'::regclass`
	)

	exec(`
		INSERT INTO towpath.signal (pk, run_pk, kind, name, key, payload, sent_at)
		SELECT n, 1, 'signal', 'paid', '', '1', now() FROM generate_series(1, 600) AS n;
		UPDATE towpath.signal SET consumed_at = now() WHERE pk <= 400;
		-- The settings under which a worker plans.
		SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off`)
	require.Equal(t, 401, value(headSQL))

	before := value(readsSQL)
	require.Equal(t, 401, value(headSQL))
	require.Equal(t, 1, value(readsSQL)-before)
}
