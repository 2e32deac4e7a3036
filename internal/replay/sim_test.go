package replay_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

var (
	histories = flag.Int("histories", 2000, "how many histories to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

// trial is what one seed decides: a program, and the histories of it that are played and compared.
type trial struct {
	seed    uint64
	program program
	weather []weather
}

func newTrial(seed uint64) trial {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), orderly: seed%4 >= 2}
	t := trial{seed: seed, program: g.program()}
	switch seed % 4 {
	case 2:
		t.weather = []weather{{keep: 100}, {keep: 0}}
	case 3:
		keep, from := 100*g.IntN(2), g.duration(span/8)
		t.weather = []weather{{keep: keep}, {keep: keep, awayFrom: from, awayUntil: from + g.duration(span)}}
	default:
		t.weather = []weather{{rough: true, keep: 70}}
	}
	return t
}

// play returns the last history that it played, which says what was wrong, if anything was.
func (t trial) play(verbose bool) (w *world, absentWaits int) {
	var first *world
	for _, weather := range t.weather {
		w = &world{weather: weather, verbose: verbose, thorough: t.seed%32 == 0}
		w.play(t.program, t.seed)
		switch {
		case w.problem != "":
			return w, 0
		case first == nil:
			first = w
		case w.awayUntil != 0:
			absentWaits = checkAbsence(first, w)
		default:
			checkAlike(first, w)
		}
	}
	return w, absentWaits
}

// shrink removes ops for as long as the trial still fails in the same way.
func (t trial) shrink(problem string) trial {
	kind := func(problem string) string { return strings.Join(strings.Fields(problem + " . .")[:2], " ") }
	for shrunk := true; shrunk; {
		shrunk = false
		t.program.walk(func(o *op, _ int) {
			smaller := t
			smaller.program = t.program.without(o.id)
			if smaller.program.String() == t.program.String() {
				return
			}
			if w, _ := smaller.play(false); w.problem != "" && kind(w.problem) == kind(problem) {
				t, shrunk = smaller, true
			}
		})
	}
	return t
}

func TestSimulatedHistoriesKeepEveryRule(t *testing.T) {
	const shards = 2
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				var played, rows, effects, absentWaits int
				// Seeds come in fours, one for each kind of trial and two for the rough one.
				for n := uint64(0); played < *histories/shards; n++ {
					trial := newTrial(*firstSeed + n%4 + 4*(shard+n/4*shards))
					w, waits := trial.play(false)
					if w.problem != "" {
						trial = trial.shrink(w.problem)
						w, _ = trial.play(true)
						t.Fatalf("%s\nRepeat it with -seed %d. The smallest program that shows it, in the weather %+v:\n%s\n%s",
							w.problem, trial.seed, w.weather, trial.program, strings.Join(w.story, "\n"))
					}
					played, effects, absentWaits = played+len(trial.weather), effects+len(w.effects), absentWaits+waits
					for _, r := range w.runs {
						rows += len(r.rows)
					}
				}
				t.Logf("%d histories; the last of each seed has %d rows and %d effects in all; %d waits outlasted their workers", played, rows, effects, absentWaits)
			})
		})
	}
}

func TestASeedFixesAWholeHistory(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(60) {
			first, _ := newTrial(seed).play(true)
			second, _ := newTrial(seed).play(true)
			require.NotEmpty(t, first.story)
			require.True(t, slices.Equal(first.story, second.story), "seed %d", seed)
		}
	})
}

// In this history a run is cancelled after ContinueAsNew, while it waits for a shielded branch.
func TestACancellationDoesNotChangeWhatContinueAsNewHasAnswered(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w, _ := newTrial(314436).play(true)
		require.Empty(t, w.problem)
		require.Contains(t, strings.Join(w.story, "\n"), "records continue simulated as completed")
	})
}
