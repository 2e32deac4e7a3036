package runs

import (
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
)

// StartClaimed adds a run that is due now, and claims it in the same commit. The run has no job: if this process
// does not work on it, the reaper gives it one. If the id is taken or the queue is paused, nothing is added, and the result is nil.
func (s *Store) StartClaimed(ctx context.Context, n New) (*Claimed, error) {
	return s.claimedStarts.Do(ctx, &n)
}

// The conflict clause alone would let the insert pass a run that retention is deleting just now. The
// seed would then be read from before that deletion, and be the old run's.
var startClaimedSQL = `
	INSERT INTO towpath.run AS r (tenant, id, workflow, queue, priority, input, digest, headers, labels, status, owner, epoch, turn,
	                              created_at, scheduled_at, started_at, timeout, deadline)
	SELECT tenant, id, workflow, queue, priority, input::json, digest, nullif(headers, '')::json, nullif(labels, '')::jsonb, 'running', $11, ` + newEpochSQL + `, NULL,
	       now, now, now, span, now + span
	FROM ` + pg.Unnest("id text", "workflow text", "queue text", "priority smallint", "input text", "digest bytea", "headers text", "labels text",
	"tenant text", "timeout bigint") + ` new,
	     towpath.clock() AS now, LATERAL (SELECT nullif(timeout, 0) * interval '1 microsecond') AS t(span)
	WHERE NOT ` + dispatch.PausedSQL("new.queue") + ` AND (SELECT true FROM towpath.run WHERE tenant = new.tenant AND id = new.id) IS NULL
	ON CONFLICT (tenant, id) DO NOTHING
	RETURNING tenant, id, pk, epoch, ` + seedSQL + `, created_at, deadline, towpath.clock()`

func (s *Store) startClaimed(ctx context.Context, all []*New, results []batch.Result[*Claimed]) error {
	// Of several requests for one id, only the first is sent. The others find it taken.
	first := make(map[Key]int, len(all))
	for i, n := range slices.Backward(all) {
		first[n.Key] = i
	}
	news := slices.DeleteFunc(slices.Clone(all), func(n *New) bool { return all[first[n.Key]] != n })
	owner := s.jobs.River.ID()
	args := append(newRunArgs(news),
		pg.Pluck(news, func(n *New) string { return n.Tenant }),
		pg.PluckUnless(news, 0, func(n *New) int64 { return n.Timeout.Microseconds() }), owner)
	return s.db.Query(ctx, startClaimedSQL, args, func(row pg.Row) error {
		c := &Claimed{Verdict: Owned, Claim: lease.Claim{Owner: owner}, Run: replay.Run{Generation: 1}}
		r := &c.Run
		var now time.Time
		if err := row.Scan(&r.Tenant, &r.ID, &c.Claim.PK, &c.Claim.Epoch, &r.Seed, pg.Time(&r.CreatedAt), pg.Time(&r.Deadline), pg.Time(&now)); err != nil {
			return err
		}
		i := first[Key{r.Tenant, r.ID}]
		r.Workflow, r.Input, r.Headers, r.ScheduledAt = all[i].Workflow, all[i].Input, all[i].Headers, r.CreatedAt
		c.Clock, results[i].Value = pg.ClockAt(now, time.Now()), c
		return nil
	})
}
