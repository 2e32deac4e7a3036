package effects

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// KindSettles is the kind of the definition that marks an effect as one that spends.
const KindSettles jobs.Kind = "settles"

func definedToSettle(ctx context.Context, q pg.Querier, name string) (bool, error) {
	return pg.One(ctx, q, `SELECT FROM towpath.definition WHERE kind = $1 AND name = $2`, []any{string(KindSettles), name})
}

// SettlementDue reports whether the effect's spending is waiting to be recorded, and it is time to try.
func (s *State) SettlementDue(now time.Time) bool { return s.Status == Settling && !s.DueAt.After(now) }

// Settle ends a settling effect, with its final result.
func (s *State) Settle(now time.Time, output string) {
	if s.Status == Settling {
		s.moveTo(Succeeded, now)
		s.Output = output
	}
}

// PutOffSettlement has a settlement that failed tried again. The call itself never is.
func (s *State) PutOffSettlement(until time.Time, why string) {
	if s.Status == Settling {
		s.DueAt, s.Note = until, why
	}
}

const nudgeSQL = `
	WITH held AS (
		SELECT pk, job_id FROM towpath.effect
		WHERE status = 'held' AND turn IS NULL AND name = ANY ($2::text[]) AND ($1 = '' OR tenant = $1) AND due_at > (SELECT towpath.clock())
		LIMIT 10000 FOR NO KEY UPDATE SKIP LOCKED)
	UPDATE towpath.effect e
	SET epoch = epoch + 1, due_at = now, job_id = towpath.add_job('towpath_effect', e.pk, e.queue, e.priority, now)
	FROM held, towpath.clock() AS now WHERE e.pk = ANY (ARRAY[held.pk])
	RETURNING e.queue, towpath.drop_job(held.job_id)::text`

// Nudge has held effects looked at now, since what held them may have been mended. An
// empty tenant selects all. One that a limit holds stays. It only saves time:
// a held effect is looked at again anyway.
func (s *Store) Nudge(ctx context.Context, tenant string, names []string) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		queues := map[string]bool{}
		err := tx.Query(ctx, nudgeSQL, []any{tenant, names}, func(row pg.Row) error {
			var queue string
			err := row.Scan(&queue, new(*string))
			queues[queue] = true
			return err
		})
		for queue := range queues {
			s.jobs.AnnounceAfter(ctx, tx, queue, 0)
		}
		return err
	})
}
