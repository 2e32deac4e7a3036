package lease

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"
)

// A worker that only lost its connection notices within one survey and takes
// its lock again, well inside the grace.
const (
	surveyEvery = 500 * time.Millisecond
	grace       = 900 * time.Millisecond
)

const surveySQL = `
	SELECT l.id, l.expires_at <= clock_timestamp(), l.id <> $1 AND EXISTS (
		SELECT FROM towpath.lease_lock k
		WHERE k.id = l.id AND k.server_start = pg_postmaster_start_time() AND k.lock NOT IN (
			SELECT classid::bigint << 32 | objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1)),
	       (SELECT towpath.notice_server()), clock_timestamp()
	FROM towpath.worker_lease l`

// Removes the leases in $1 that have expired, and those in $2 whether or not they have.
const evictSQL = `
	WITH evicted AS (
		DELETE FROM towpath.worker_lease WHERE id = ANY (ARRAY(
			SELECT id FROM towpath.worker_lease
			WHERE id = ANY ($1::text[]) AND (expires_at <= clock_timestamp() OR id = ANY ($2::text[]))
			FOR UPDATE SKIP LOCKED))
		RETURNING id)
	DELETE FROM towpath.lease_lock WHERE id IN (SELECT id FROM evicted)`

// survey looks at every lease, and removes those of dead processes. From then
// on, whatever names such a process as its owner is the reaper's.
func (k *Keeper) survey(ctx context.Context) error {
	var (
		id                       string
		expired, unlocked, found bool
		all, dead, killed        []string
		token                    int64
		at                       time.Time
		missing                  = map[string]time.Time{}
		now                      = time.Now()
	)
	rows, _ := k.conn.Query(ctx, k.DB.SQL(surveySQL), k.id)
	_, err := pgx.ForEachRow(rows, []any{&id, &expired, &unlocked, &token, &at}, func() error {
		all = append(all, id)
		if id == k.id {
			found = !expired
			return nil
		}
		if unlocked && now.After(k.distrusted) {
			missing[id] = k.missing[id]
			if missing[id].IsZero() {
				missing[id] = time.Now()
			}
			if now.Sub(missing[id]) >= grace {
				killed, expired = append(killed, id), true
			}
		}
		if expired {
			dead = append(dead, id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	k.missing = missing
	k.Witness.Surveyed(token, at, all)
	// Whoever removed a lease may not live to take its work.
	if slices.ContainsFunc(k.seen, func(id string) bool { return !slices.Contains(all, id) }) {
		k.reapSoon()
	}
	k.seen = all
	if !found {
		k.Current().end()
		return k.renew(ctx)
	}
	if len(dead) == 0 {
		return nil
	}
	if _, err := k.conn.Exec(ctx, k.DB.SQL(evictSQL), dead, killed); err != nil {
		return err
	}
	k.Log.Info("taking over from dead workers", zap.Strings("workers", dead))
	k.reapSoon()
	return nil
}

func (k *Keeper) reapSoon() {
	select {
	case k.reap <- struct{}{}:
	default:
	}
}
