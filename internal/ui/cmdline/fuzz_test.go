package cmdline

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
)

// A duration is within its range, is what Go reads where Go can, and is the sum of its parts.
func FuzzADurationIsTheSumOfItsParts(f *testing.F) {
	for _, typed := range fuzztest.Corpus("90s", "1h30m", "2 days, 4 hrs", "1.5W", "876000h1ms", "0.25 seconds") {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		d, err := Duration("--for", typed)
		if err != nil {
			require.ErrorContains(t, err, "--for is")
			return
		}
		require.True(t, d >= 0 && d <= 100*366*day, d)
		if theirs, err := time.ParseDuration(typed); err == nil {
			require.LessOrEqual(t, (theirs - d).Abs(), time.Duration(strings.Count(typed, ".")), "Go cuts a fraction where this rounds it")
		}
		if longer, err := Duration("--for", "1ms "+typed); err == nil {
			require.Equal(t, d+time.Millisecond, longer)
		}
	})
}

// A time is never the zero one, which stands for no bound. It reads back as it is shown, and is what Go reads where Go can.
func FuzzATimeReadsBackAsItIsShown(f *testing.F) {
	for _, typed := range fuzztest.Corpus("2030-01-31T09:00:00.5+01:00", "Thu, 31st Jan 2030 9:00 pm UTC", "31/01/2030 at 02:30 Europe/Paris",
		"tomorrow 9am z", "2h ago", "in 3 days", "0001-01-01T00:00:00Z", "9999-12-31T23:00:00-02:00", "20300131") {
		f.Add(typed)
	}
	now := time.Date(2030, 3, 30, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, typed string) {
		past, pastErr := PastTime("--since", typed, now)
		future, futureErr := FutureTime("--at", typed, now)
		theirs, theirErr := time.Parse(time.RFC3339Nano, typed)
		if pastErr != nil {
			require.Error(t, futureErr)
			require.False(t, theirErr == nil && theirs.Year() > 2 && theirs.Year() < 9999, "%v", pastErr)
			return
		}
		require.False(t, past.IsZero())
		back, err := FutureTime("--at", past.UTC().Format(time.RFC3339Nano), now)
		require.NoError(t, err)
		require.True(t, back.Equal(past), "%s reads back as %s", past, back)
		require.True(t, theirErr != nil || theirs.Equal(past), "%s is not %s", past, theirs)
		if futureErr == nil && !future.Equal(past) { // a bare duration
			require.Equal(t, now.Sub(past), future.Sub(now))
		}
	})
}
