package bounds_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// Statistics that give each run one row make an index on the run alone look as good as an exact one.
// The long names make the exact ones taller, as they are in a large database, and so dearer.
const ordinaryRunsSQL = `
	WITH others AS (SELECT 1000000 + n AS pk, (SELECT string_agg(md5(n || '.' || i), '') FROM generate_series(1, 50) i) AS name FROM generate_series(1, 3000) n),
	signals AS (INSERT INTO towpath.signal (run_pk, kind, name, key, dedupe, payload, sent_at) SELECT pk, 'signal', name, '', 'once', '1', now() FROM others),
	chunks AS (INSERT INTO towpath.chunk SELECT pk, 1, 0, 1, name, '', '1' FROM others)
	INSERT INTO towpath.follower SELECT 'effect', pk, pk, true FROM others`

const busyPastSQL = `
	WITH past AS (SELECT pk, n FROM towpath.run, generate_series(1, $1::integer) n),
	signals AS (
		INSERT INTO towpath.signal (run_pk, kind, name, key, dedupe, payload, sent_at, consumed_at)
		SELECT pk, 'signal', 'paid', '', 'old-' || n, '1', now(), now() FROM past),
	stream AS (INSERT INTO towpath.stream SELECT pk, 'words', $1, $1 FROM towpath.run),
	chunks AS (INSERT INTO towpath.chunk SELECT pk, n, 0, 1, 'words', '', '1' FROM past)
	INSERT INTO towpath.follower SELECT 'effect', 2000000 + n, pk, true FROM past`

func TestFindingOneRowOfABusyRunDoesNotReadItsOthers(t *testing.T) {
	t.Parallel()
	const past = 2 * mostRows
	var x explainer
	r := testenv.New(t, x.attach)
	ctx, e := r.Ctx, r.Client
	tab, words := engine.NewWorkflow[int, int]("tab"), engine.NewStream[int]("words")
	run, err := tab.Start(ctx, e, "busy", 0)
	require.NoError(t, err)
	large := map[string]bool{"signal": true, "chunk": true, "follower": true, "stream_writer": true}
	r.Exec(ordinaryRunsSQL)
	for table := range large {
		r.Exec(`ALTER TABLE towpath.` + table + ` SET (autovacuum_enabled = false)`)
		r.Exec(`ANALYZE towpath.` + table)
	}
	r.Exec(busyPastSQL, past)
	x.watch(r, large)

	for range 2 { // the second time, each finds a duplicate
		require.NoError(t, paid.Send(ctx, e, "busy", 1, engine.DuplicateKey("plain")))
		require.NoError(t, paid.Send(ctx, e, "busy", 2, engine.DuplicateKey("or start"), tab.OrStart(0)))
	}
	require.NoError(t, paid.Send(ctx, e, "busy", 4, engine.DuplicateKey("plain"), tab.OrStart(0)))
	r.Worker(func(e *engine.Engine) {
		tab.Handle(e, func(w *engine.Context, _ int) (int, error) {
			first, firstErr := paid.Receive(w)
			second, err := paid.Receive(w)
			return first + second, errors.Join(firstErr, err)
		})
	})
	sum, err := run.Wait(ctx)
	require.NoError(t, err)
	require.Equal(t, 3, sum)
	require.False(t, testenv.Value[bool](r, `SELECT towpath.send_signal('busy', 'paid', '1', duplicate_key => 'plain')`))

	chunks := 0
	for _, err := range words.Read(ctx, e, "busy", past-2) {
		require.NoError(t, err)
		chunks++
	}
	require.Equal(t, 2, chunks)
	require.Equal(t, 2, testenv.Value[int](r, `SELECT count(*) FROM towpath.read_stream('busy', 'words', after => $1)`, past-2))

	pk := testenv.Value[int64](r, `SELECT pk FROM towpath.run`)
	require.NoError(t, store.Of(e).DB.Transact(ctx, func(tx *pg.Tx) error { return effects.WantAgain(ctx, tx, 2000001, pk) }))

	// A step's writer stays until its run leaves the worker, so one that never parks has many.
	_, effectErr := notify.Enqueue(ctx, e, "streaming", 0)
	_, planErr := payout.Start(ctx, e, "streaming", []int{0})
	require.NoError(t, errors.Join(effectErr, planErr))
	r.Exec(`INSERT INTO towpath.stream_writer SELECT n, $1, 'words', n, 1, 'step', n, 0 FROM generate_series(1, $2::integer) n`, pk, past)
	r.Exec(`UPDATE towpath.effect SET run_pk = $1, watched = true, status = 'running'`, pk)
	r.Exec(`UPDATE towpath.effect SET status = 'succeeded'`)
	r.Exec(`UPDATE towpath.plan SET run_pk = $1, watched = true, state = state`, pk)

	for table := range large {
		require.True(t, x.sawStep("Scan on "+table), table)
	}
	_, scans := x.findings()
	for finding, plan := range scans {
		t.Errorf("%s\n%s", finding, plan)
	}
}
