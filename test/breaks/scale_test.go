//go:build unix && long

package breaks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// It logs how long the break took to deal with, which docs/failover.md gives.
func TestABreakWithAMillionStoredRuns(t *testing.T) {
	w := newWorld(t)
	w.hire(isKilled)
	for _, id := range []string{"first", "last"} {
		require.NoError(t, second(longRun.Start(w.ctx, w.client, id, id)))
	}
	w.until("both wait", func() bool {
		return len(column[string](w, `SELECT id FROM towpath.runs WHERE status = 'waiting'`)) == 2
	})
	columns := column[string](w, `
		SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
		WHERE attrelid = 'towpath.run'::regclass AND attnum > 0 AND NOT attisdropped AND attname NOT IN ('pk', 'id')`)[0]
	require.NoError(t, second(w.pool.Exec(w.ctx, `
		INSERT INTO towpath.run (id, `+columns+`) SELECT 'copy ' || n, `+columns+` FROM towpath.run, generate_series(1, 1000000) n WHERE id = 'first'`)))

	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	var back time.Time
	w.strike(outage, func(string) { back = time.Now() })
	fresh, err := plain.charge.Enqueue(w.ctx, w.client, "fresh", "fresh")
	require.NoError(t, err)
	require.NoError(t, second(fresh.Wait(w.ctx)))
	t.Logf("new work was paid for %s after the standby's promotion", time.Since(back).Round(100*time.Millisecond))

	require.Equal(t, []string{"doubt"}, column[string](w, `SELECT verdict FROM towpath.break`))
	for range 2 {
		require.NoError(t, confirm.Send(w.ctx, w.client, "last", "go on"))
	}
	w.until("a stored run goes on", func() bool {
		info, err := w.client.GetRun(w.ctx, "last")
		return err == nil && info.Status == engine.RunCompleted
	})
}
