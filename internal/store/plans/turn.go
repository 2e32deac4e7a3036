package plans

import (
	"cmp"
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/jobs"
)

// A runner that waits behind others asks again at least this often.
const longestTurnPoll = 100 * time.Millisecond

// AwaitTurn puts a plan that this worker is running in its line, and reports whether its next attempt may begin. It waits
// no longer than patience, or until draining is closed. The plan keeps its place, and once it is let go its turn brings it a job.
func (s *Store) AwaitTurn(ctx context.Context, p Plan, patience time.Duration, draining <-chan struct{}) (bool, error) {
	line := limits.LineID(jobs.KindPlan, p.Tenant, p.Name, "")
	giveUpAt := time.Now().Add(patience)
	for poll := time.Millisecond; ; poll = min(2*poll, longestTurnPoll) {
		var untilTurn *time.Duration // nil while it has none
		var called limits.Called
		err := pg.Retry(ctx, func() error {
			_, err := pg.One(ctx, s.db, `SELECT wait, jobs::text FROM towpath.ask_plan_turn($1, $2, $3)`,
				[]any{p.PK, s.jobs.River.ID(), line}, &untilTurn, &called)
			return err
		})
		if err != nil {
			return false, err
		}
		called.Announce(ctx, s.jobs, s.db)

		wait := *cmp.Or(untilTurn, &poll)
		if wait <= 0 {
			return true, nil
		}
		if wait > time.Until(giveUpAt) {
			return false, nil
		}
		select {
		case <-time.After(wait):
		case <-draining:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
