package checkpoint_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
)

// world is a provider with no idempotency, a store, and whoever else may act on a plan.
//
// It runs on one goroutine. Others act from inside a runner's own calls, before
// and after each save and each payment, which is every point at which it could be frozen.
type world struct {
	*memory

	random   *rand.Rand
	paid     []int // by step
	began    map[[2]int]bool
	inFlight int // calls that have yet to reach the provider
	depth    int
	calm     bool
	broken   []string // noted rather than failed, since the runner recovers a step's panic
}

var errCrash = errors.New("the runner died")

func (w *world) draw(n int) int {
	if w.calm {
		return 0
	}
	return w.random.IntN(n)
}

func (w *world) Save(ctx context.Context, key string, expected int64, c checkpoint.Checkpoint) (bool, error) {
	w.meanwhile()
	fate := w.draw(12)
	if fate == 9 {
		return false, errCrash
	}
	before := w.info()
	saved, _ := w.memory.Save(ctx, key, expected, c)
	if saved && before.Status.Final() && c.Info.Status != before.Status {
		w.broken = append(w.broken, fmt.Sprintf("went from %s to %s", before.Status, c.Info.Status))
	}
	if w.meanwhile(); fate == 10 {
		return false, errCrash
	}
	return saved && fate != 11, nil // with 11 the answer is lost, and the store's repeat is refused
}

func (w *world) info() checkpoint.Info {
	info, _ := w.saved.Info()
	return info
}

func (w *world) plan() checkpoint.Plan[int, int] {
	return checkpoint.Plan[int, int]{
		Key: "p", Items: make([]int, len(w.paid)), Timeout: time.Hour, Retry: checkpoint.Retry{Attempts: 1000},
		Gate: func(context.Context, checkpoint.Step[int], []int) (checkpoint.Decision, error) {
			if w.meanwhile(); w.draw(8) == 7 {
				return checkpoint.Pause("funding"), nil
			}
			return checkpoint.Go(), nil
		},
		Execute: w.execute,
	}
}

func (w *world) execute(_ context.Context, s checkpoint.Step[int]) (int, error) {
	if key := [2]int{s.Index, s.Attempt}; w.began[key] {
		w.broken = append(w.broken, fmt.Sprint("ran twice: ", key))
	} else {
		w.began[key] = true
	}
	w.meanwhile()
	fate := w.draw(5)
	if fate <= 2 {
		w.paid[s.Index]++
	}
	w.inFlight--
	w.meanwhile()
	w.inFlight++
	switch fate {
	case 2, 3:
		return 0, engine.Unknown(errors.New("no answer"))
	case 4:
		return 0, engine.NotApplied(errors.New("refused"))
	}
	return 100 + s.Index, nil
}

func (w *world) meanwhile() {
	if w.depth < 3 && w.draw(4) == 3 {
		w.act(w.draw(6))
	}
}

func (w *world) act(which int) {
	w.depth++
	defer func() { w.depth-- }()
	ctx, info := context.Background(), w.info()
	switch which {
	case 0, 1:
		// Any live runner may be about to send.
		w.inFlight++
		_, _, _ = w.plan().Run(ctx, w)
		w.inFlight--
	case 2:
		_, _ = checkpoint.Abandon(ctx, w, "p", info.Revision)
	case 3:
		// The evidence is true, and may be stale by the time it is saved. "Not applied" is known only once nothing is on its way.
		if info.Done == len(w.paid) {
			return
		}
		f := checkpoint.Finding{Step: info.Done, Attempt: info.Attempt, Outcome: checkpoint.Succeeded, Result: fmt.Append(nil, 100+info.Done)}
		if w.paid[info.Done] == 0 {
			if f.Outcome = checkpoint.NotApplied; w.inFlight > 0 || info.Attempt == 0 {
				return
			}
		}
		_, _ = checkpoint.Resolve(ctx, w, "p", f)
	case 4:
		_, _ = w.plan().Resume(ctx, w, info.Revision, "funding")
	case 5:
		w.pass(2 * time.Hour)
	}
}

func TestNoStepIsPaidForTwiceWhateverHappensInWhateverOrder(t *testing.T) {
	t.Parallel()
	for seed := range uint64(600) {
		w := &world{memory: newMemory(), random: rand.New(rand.NewPCG(seed, 0)), paid: make([]int, 1+seed%4), began: map[[2]int]bool{}}
		for range 12 {
			w.act(w.draw(6))
		}
		stopped := w.draw(6) == 5
		if w.calm = true; stopped {
			_, _ = checkpoint.AskToStop(context.Background(), w, "p", "enough")
		}
		for round := range 30 {
			w.act(round % 6)
		}

		info := w.info()
		if info.Status != checkpoint.Completed && (!stopped || info.Status != checkpoint.Stopped) {
			w.broken = append(w.broken, fmt.Sprintf("ended as %+v", info))
		}
		var want []json.RawMessage
		for step, times := range w.paid {
			if step < info.Done {
				want = append(want, fmt.Append(nil, 100+step))
				times--
			}
			if times != 0 {
				w.broken = append(w.broken, fmt.Sprintf("paid %v with %d done", w.paid, info.Done))
			}
		}
		if fmt.Sprintf("%s", want) != fmt.Sprintf("%s", w.results) {
			w.broken = append(w.broken, fmt.Sprintf("results %s", w.results))
		}
		require.Empty(t, w.broken, "seed %d", seed)
	}
}
