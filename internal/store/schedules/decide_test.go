package schedules

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/payload"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func calendarOf(t *testing.T, spec Spec) calendar {
	t.Helper()
	spec, next, err := spec.Check()
	require.NoError(t, err)
	return calendar{Key{"default", "s"}, spec, next}
}

func TestATickIsMissedOnceItIsAMinuteLate(t *testing.T) {
	c := calendarOf(t, Spec{Cron: "@hourly", CatchUp: catchUpNone})
	missed, run, next := c.catchUp(noon, noon.Add(time.Minute))
	require.Empty(t, missed)
	require.Equal(t, []time.Time{noon}, run)
	require.Equal(t, noon.Add(time.Hour), next)

	missed, run, _ = c.catchUp(noon, noon.Add(time.Minute+1))
	require.Equal(t, []time.Time{noon}, missed)
	require.Empty(t, run)
}

func TestALongOutageIsWorkedOffInBoundedStepsAndEveryTickIsCounted(t *testing.T) {
	c := calendarOf(t, Spec{Every: time.Second, CatchUp: catchUpAll, CatchUpWindow: 2 * time.Hour})
	now, counted, ran := noon.Add(90_100*time.Second), 0, 0
	for next := noon; !next.After(now); {
		var missed, run []time.Time
		missed, run, next = c.catchUp(next, now)
		require.LessOrEqual(t, len(missed), scanAtOnce)
		skips := skipAll(missed, skipMissed)
		require.LessOrEqual(t, len(skips), listedAtOnce+1)
		for _, s := range skips {
			counted += s.Count
		}
		ran += len(run)
	}
	require.Equal(t, 7201, ran)
	require.Equal(t, 90_101, counted+ran)
}

func TestJitterSpreadsTicksAndKeepsTheirOrder(t *testing.T) {
	for jitter, most := range map[time.Duration]time.Duration{10 * time.Minute: 10 * time.Minute, 48 * time.Hour: time.Hour} {
		c := calendarOf(t, Spec{Cron: "@hourly", Jitter: jitter})
		late := 0
		for _, tick := range between(c.next, noon, noon.AddDate(1, 0, 0), 200) {
			due := c.dueAt(tick)
			require.WithinRange(t, due, tick, tick.Add(most-1))
			if due.Sub(tick) > most/2 {
				late++
			}
			_, early, _ := c.catchUp(tick, due.Add(-1))
			_, run, _ := c.catchUp(tick, due)
			require.Empty(t, early)
			require.Equal(t, []time.Time{tick}, run)
		}
		require.InDelta(t, 100, late, 30)
	}
}

func TestWaitingTicksAreBounded(t *testing.T) {
	a := standing{unfinished: true, waiting: MaxTicks - 1}.admit(overlapKeepAll, []time.Time{noon, noon.Add(time.Hour)})
	require.Equal(t, admission{wait: []time.Time{noon}, skips: skipAll([]time.Time{noon.Add(time.Hour)}, skipBacklog)}, a)
}

func TestANewTickNeitherCancelsNorCountsABacklog(t *testing.T) {
	behind := standing{unfinished: true, waiting: 3, backlog: 3}
	require.Equal(t, admission{wait: []time.Time{noon}, replace: true}, behind.admit(overlapCancel, []time.Time{noon}))
	require.Equal(t, admission{wait: []time.Time{noon}}, behind.admit(overlapKeepOne, []time.Time{noon}))
}

func TestRunIDsOfLongScheduleIDsFitAndDiffer(t *testing.T) {
	long := strings.Repeat("é", 127)
	a, b := Key{ID: long + "a"}.RunID(noon), Key{ID: long + "b"}.RunID(noon)
	require.NoError(t, payload.CheckName("it", a))
	require.NotEqual(t, a, b)
	require.True(t, strings.HasSuffix(a, "@2030-01-01T12:00:00Z"))
}
