package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

// BenchmarkTickLateness reports how long after its tick a run begins, while River has no leader.
func BenchmarkTickLateness(b *testing.B) {
	r := testenv.New(b)
	withoutLeader(r)
	r.Worker(handleJob)
	require.NoError(b, scheduler.Set(r.Ctx, r.Client, "s", job, false, everySecond(scheduler.OverlapAllow)))
	info, err := scheduler.Get(r.Ctx, r.Client, "s")
	require.NoError(b, err)
	var worst time.Duration
	for tick := info.NextAt; b.Loop(); tick = tick.Add(time.Second) {
		worst = max(worst, r.Run("s@"+tick.Format(time.RFC3339), engine.RunCompleted).StartedAt.Sub(tick))
	}
	b.ReportMetric(float64(worst.Microseconds())/1000, "worst-ms")
	require.Less(b, worst, time.Second)
}

// BenchmarkBackfill times one tick of a backfill whose runs take turns. That should not depend on how many wait.
func BenchmarkBackfill(b *testing.B) {
	for name, waiting := range map[string]int{"500": 500, "10000": 10_000} {
		b.Run(name, func(b *testing.B) {
			r := testenv.New(b)
			r.Worker(handleJob)
			from := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
			until := from.Add(time.Duration(waiting-1) * time.Hour)
			require.NoError(b, scheduler.Set(r.Ctx, r.Client, "s", job, false, scheduler.Spec{Cron: "@hourly", Until: until}))
			ticks, err := scheduler.Backfill(r.Ctx, r.Client, "s", from, until)
			require.NoError(b, err)
			for ; b.Loop(); ticks = ticks[1:] {
				require.NotEmpty(b, ticks, "use -benchtime 300x")
				r.Run(ticks[0].RunID, engine.RunCompleted)
			}
		})
	}
}
