package runs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/jobs"
)

// Limit sets the workflows whose runs need a turn, and how their keys are worked out.
func (s *Store) Limit(keys map[string]limits.KeyFunc) {
	s.keys, s.limited = keys, slices.Collect(maps.Keys(keys))
}

// group is the runs among which any two may turn out to have the same key.
type group struct{ tenant, workflow string }

type turnRequest struct {
	group

	pk int64
}

func (s *Store) askTurns(ctx context.Context, all []turnRequest, results []batch.Result[struct{}]) error {
	groups := map[group][]int{}
	for i, r := range all {
		groups[r.group] = append(groups[r.group], i)
	}
	for g, asking := range groups {
		deferred, err := s.lineUp(ctx, g, pg.Pluck(asking, func(i int) int64 { return all[i].pk }))
		for _, i := range asking {
			if results[i].Err = err; deferred[all[i].pk] {
				results[i].Err = batch.ErrBusy
			}
		}
	}
	return nil
}

// A page is cut short once its inputs are large.
const unaskedSQL = `
	SELECT pk, due_at, input::text FROM (
		SELECT r.*, sum(size) OVER (ORDER BY r.due_at, r.pk) - size AS bytes_before
		FROM (SELECT due_at, pk FROM towpath.run WHERE pk = ANY ($3::bigint[]) AND turn || '' = 'unasked' AND status || '' = 'pending'
		      ORDER BY due_at + interval '0' DESC, pk DESC LIMIT 1) last,
		LATERAL (
			SELECT pk, due_at, input, pg_column_size(input) AS size FROM towpath.run
			WHERE workflow = $1 AND tenant = $2 AND turn = 'unasked' AND due_at IS NOT NULL AND NOT cancelled
			  AND (due_at, pk) > ($4, $5) AND (due_at, pk) <= (last.due_at, last.pk)
			ORDER BY due_at, pk LIMIT 256) r) page
	WHERE bytes_before < 1 << 20 ORDER BY due_at, pk`

// lineUp puts some runs in their lines, and before them every run of their group that was due
// earlier. Jobs reach workers in any order, and a run's key is not known until a worker has
// read its input, so only this keeps a run from overtaking an older one with the same key.
func (s *Store) lineUp(ctx context.Context, g group, pks []int64) (deferred map[int64]bool, err error) {
	deferred = map[int64]bool{}
	stalled := map[string]bool{}
	var lastDue time.Time
	var lastPK int64
	for {
		var members []limits.Member
		keyless, from := map[int64]error{}, lastPK
		err := s.db.Query(ctx, unaskedSQL, []any{g.workflow, g.tenant, pks, lastDue, lastPK}, func(row pg.Row) error {
			var input []byte
			if err := row.Scan(&lastPK, &lastDue, &input); err != nil {
				return err
			}
			switch m, err := limits.NewMember(jobs.KindRun, lastPK, g.tenant, g.workflow, input, s.keys[g.workflow]); {
			case err != nil:
				keyless[lastPK] = err
			case stalled[m.Line]:
				deferred[m.PK] = true
			default:
				members = append(members, m)
			}
			return nil
		})
		if err != nil || lastPK == from {
			return deferred, err
		}
		for pk, why := range keyless {
			if err := s.blockKeyless(ctx, pk, why); pg.Contended(err) {
				deferred[pk] = true
			} else if err != nil {
				return deferred, err
			}
		}
		locked, err := limits.Join(ctx, s.db, s.jobs, jobs.KindRun, members)
		if err != nil {
			return deferred, err
		}
		for _, m := range members {
			if slices.Contains(locked, m.PK) {
				deferred[m.PK], stalled[m.Line] = true, true
			}
		}
	}
}

// blockKeyless blocks a run outside any line. It asks again when it is retried.
func (s *Store) blockKeyless(ctx context.Context, pk int64, why error) error {
	return pg.Exec(ctx, s.db, `
		UPDATE towpath.run SET status = 'blocked', error = $2::text::json, note = NULL, due_at = NULL, job_id = NULL
		WHERE pk = $1 AND turn || '' = 'unasked' AND status || '' = 'pending' AND NOT cancelled`,
		pk, text(fault.Encode(fault.New(fault.Blocked, "%v. Fix that, then retry the run", why))))
}
