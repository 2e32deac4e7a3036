//go:build unix && long

package upgrade

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// A million runs, a tenth of them asleep and a tenth queued. Each has a signal, four rows of journal, and an effect with a reference.
const millionSQL = `
	CREATE TEMPORARY TABLE seed AS
	SELECT n, md5(n::text) AS id, n % 10 < 2 AS live, now() - n * interval '1 s' AS at, now() + n % 10 * interval '1 day' AS due FROM generate_series(1, 1000000) n;
	INSERT INTO towpath.run (tenant, id, workflow, status, queue, priority, input, digest, output, turn, created_at, scheduled_at, finished_at, due_at, job_id)
	SELECT 'default', id, 'order', CASE WHEN live THEN 'waiting' ELSE 'completed' END, 'workflows', 1, to_json(repeat(id, 6)), sha256(id::bytea), to_json(id), NULL, at, at,
	       CASE WHEN NOT live THEN at END, CASE WHEN live THEN due END, CASE WHEN live THEN towpath.add_job('towpath_run', n, 'workflows', 1::smallint, due) END FROM seed;
	INSERT INTO towpath.effect (tenant, id, name, status, queue, priority, input, digest, output, run_pk, reference, attempt, created_at, finished_at)
	SELECT 'default', id, 'charge', 'succeeded', 'effects', 1, to_json(repeat(id, 6)), sha256(id::bytea), to_json(id), n, 'ch_' || id, 1, at, at FROM seed;
	INSERT INTO towpath.signal (run_pk, kind, name, key, payload, sent_at, consumed_at) SELECT n, 'signal', 'shipped', '', to_json(id), at, at FROM seed;
	INSERT INTO towpath.journal
	SELECT n, seq, 1, '', 'step', seq - 1, seq, 'step', 'completed', 1, 0, NULL, NULL, to_json(id), NULL, NULL, NULL, at, at FROM seed, generate_series(1, 4) seq`

// BenchmarkMigratingAMillion reports the longest that an application waits to start work while the schema is migrated.
func BenchmarkMigratingAMillion(b *testing.B) {
	old, current := builds(b)
	for range b.N {
		db := newDatabase(b, pgtest.Database(b))
		old.migrate(db)
		db.Exec(millionSQL)
		db.Exec(`VACUUM ANALYZE`)
		db.Exec(`CHECKPOINT`)

		var longest time.Duration
		var writer sync.WaitGroup
		var migrated atomic.Bool
		writer.Go(func() {
			for !migrated.Load() {
				began := time.Now()
				_, err := db.Pool.Exec(db.Ctx, `SELECT towpath.start_workflow('order', gen_random_uuid()::text, '1')`)
				assert.NoError(b, err)
				longest = max(longest, time.Since(began))
				time.Sleep(10 * time.Millisecond)
			}
		})
		func() {
			defer writer.Wait()
			defer migrated.Store(true)
			current.migrate(db)
		}()
		b.ReportMetric(longest.Seconds(), "s-blocked")
		b.ReportMetric(0, "ns/op")
		require.Less(b, longest, 5*time.Second)
	}
}
