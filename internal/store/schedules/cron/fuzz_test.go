package cron

import (
	"strings"
	"testing"
	"time"

	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
)

// A line that is taken reads back from its stored text, means what it does to another
// parser, and has a next tick, which is the same from any moment before it.
func FuzzALineThatIsTakenTicks(f *testing.F) {
	lines := fuzztest.Corpus("30 2 * * mon-fri", "*/15 0-6/2 1,15 JAN-jun ?", "0 0 29 2 */7", "10-20/5 59 23 31 12 7", "@weekly # backup", "5/10 1 - 3 * * 6-0",
		"0 3 1,L-1 * fri#2,0L", "0 8 ? * 2-6 *")
	for i, text := range lines {
		f.Add(text, uint32(1_700_000_000+i*400_000))
	}
	zone, err := Zone("Australia/Lord_Howe")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		line, err := Parse(text)
		if err != nil {
			require.Less(t, len(err.Error()), 1000)
			return
		}
		again, err := Parse(line.String())
		require.NoError(t, err)
		require.Equal(t, line, again)
		requireSameFields(t, line)

		after := time.Unix(int64(seconds), 0)
		for _, next := range []Ticks{line.In(time.UTC), line.In(zone)} {
			tick := next(after)
			require.True(t, tick.After(after), "%s is followed by %s", after, tick)
			require.Equal(t, tick, next(tick.Add(-time.Nanosecond)))
			require.Equal(t, tick, next(after.Add(tick.Sub(after)/2)))
			require.True(t, next(tick).After(tick))
		}
	})
}

// robfig sets this bit in a field that is a star.
const starBit = 1 << 63

// Sunday is left out, which only Parse also knows as 7.
func requireSameFields(t *testing.T, line Line) {
	t.Helper()
	parser := robfig.NewParser(robfig.SecondOptional | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow | robfig.Descriptor)
	parsed, _ := parser.Parse(strings.ToUpper(line.String()))
	if theirs, ok := parsed.(*robfig.SpecSchedule); ok {
		values := func(s *robfig.SpecSchedule) [6]uint64 {
			return [6]uint64{s.Second &^ starBit, s.Minute &^ starBit, s.Hour &^ starBit, s.Dom &^ starBit, s.Month &^ starBit, s.Dow & 0b1111110}
		}
		ours := line.spec
		ours.Dom, ours.Dow = line.days.ofMonth, line.days.ofWeek
		require.Equal(t, values(theirs), values(&ours))
	}
}
