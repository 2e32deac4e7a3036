package console

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func moments(offsets ...time.Duration) (all []time.Time) {
	for _, offset := range offsets {
		all = append(all, time.Unix(1e9, 0).Add(offset))
	}
	return all
}

func TestALongWaitIsFoldedSoThatTheStepsKeepTheirRoom(t *testing.T) {
	at := moments(0, time.Second, 2*time.Second, 3*day, 3*day+2*time.Second)
	s := newScale(at)
	require.Equal(t, []stretch{{at[2], at[3]}}, s.folds)
	for i, want := range []float64{0, 0.21, 0.42, 0.58, 1} {
		require.InDelta(t, want, s.at(at[i]), 1e-9)
	}
	require.Empty(t, newScale(moments(0, time.Minute, 3*time.Minute, 4*time.Minute)).folds)
	require.Empty(t, newScale(moments(0, 0, time.Hour, time.Hour)).folds)
}

func TestAScaleKeepsAnyTimesInOrderAndInBounds(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		offsets := []time.Duration{0}
		for i := range random.IntN(12) {
			offsets = append(offsets, offsets[i]+time.Duration(random.Int64N(1<<random.IntN(56))))
		}
		at := moments(offsets...)
		s, last := newScale(at), 0.0
		for _, moment := range at {
			require.GreaterOrEqual(t, s.at(moment), last, "seed %d", seed)
			last = s.at(moment)
		}
		require.LessOrEqual(t, last, 1+1e-9, "seed %d", seed)
		require.LessOrEqual(t, len(s.ticks()), 12, "seed %d", seed)
	}
}
