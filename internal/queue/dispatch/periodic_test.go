package dispatch_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/jobs"
)

func TestPeriodicJobsComeAgainAndEndThoughTheyFailOrHaveNoHandler(t *testing.T) {
	dispatch.TickEvery(t, 200*time.Millisecond)
	r := testenv.New(t)
	startClient(r, nil).Handle(jobs.KindSchedule, func(context.Context, dispatch.Job) error { return errors.New("down") })
	for _, kind := range []jobs.Kind{jobs.KindCleanup, jobs.KindSchedule} {
		r.Until("two jobs of "+string(kind)+" have ended", func() bool {
			return testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job
				WHERE kind = $1 AND queue = 'maintenance' AND args = '{"id": 0}' AND state = 'completed'`, string(kind)) >= 2
		})
	}
	require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job WHERE metadata ? 'snoozes'`))
}
