package checkpoint_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// memory is the least that a Store can be. It holds one plan, and its clock moves only when told to.
type memory struct {
	saved   checkpoint.Saved
	results []json.RawMessage
	sizes   []int
}

func newMemory() *memory { return &memory{saved: checkpoint.Saved{Now: time.Unix(1e9, 0)}} }

func (m *memory) Load(context.Context, string) (checkpoint.Saved, error) { return m.saved, nil }

func (m *memory) Results(context.Context, string) ([]json.RawMessage, error) { return m.results, nil }

func (m *memory) Save(_ context.Context, _ string, expected int64, c checkpoint.Checkpoint) (bool, error) {
	if expected != m.saved.Revision {
		return false, nil
	}
	m.saved.Revision++
	m.saved.State, m.sizes = c.State, append(m.sizes, len(c.State)+len(c.Result))
	if c.Result != nil {
		m.results = append(m.results, c.Result)
	}
	return true, nil
}

func (m *memory) pass(d time.Duration) { m.saved.Now = m.saved.Now.Add(d) }

func newPostgres(t testing.TB, tenants ...string) (stores []checkpoint.Store) {
	pool := pgtest.Pool(t)
	schema := pgtest.Schema(t, pool)
	for _, tenant := range tenants {
		store, err := checkpoint.NewPostgres(pool, checkpoint.PostgresConfig{Schema: schema, Tenant: tenant})
		require.NoError(t, err)
		stores = append(stores, store)
	}
	return stores
}

// batch is a plan whose steps shout their item, and note that they were paid for.
type batch struct {
	checkpoint.Plan[string, string]

	paid []string
}

func newBatch(items ...string) *batch {
	b := &batch{}
	b.Plan = checkpoint.Plan[string, string]{Key: "batch", Items: items, Execute: func(_ context.Context, s checkpoint.Step[string]) (string, error) {
		b.paid = append(b.paid, s.Item)
		return strings.ToUpper(s.Item), nil
	}}
	return b
}

func (b *batch) run(t *testing.T, store checkpoint.Store, want checkpoint.Status, results ...string) checkpoint.Info {
	t.Helper()
	info, got, err := b.Run(t.Context(), store)
	require.NoError(t, err)
	require.Equal(t, want, info.Status, "%+v", info)
	require.Equal(t, fmt.Sprint(results), fmt.Sprint(got))
	return info
}

func TestAPlanIsWorkedInOrderOnceAndItsKeyIsTiedToItsInputs(t *testing.T) {
	t.Parallel()
	stores := newPostgres(t, "", "other")
	b := newBatch("a", "b\x00", "c")
	for range 2 {
		b.run(t, stores[0], checkpoint.Completed, "A", "B\x00", "C")
	}
	require.Equal(t, b.Items, b.paid)

	otherSettings := newBatch(b.Items...)
	otherSettings.Settings = "another model"
	for _, other := range []*batch{newBatch("a", "c"), otherSettings} {
		_, _, err := other.Run(t.Context(), stores[0])
		require.ErrorIs(t, err, engine.ErrConflict)
		require.Empty(t, other.paid)
	}
	newBatch("z").run(t, stores[1], checkpoint.Completed, "Z")
	newBatch().run(t, newMemory(), checkpoint.Completed)
}

func TestThePostgresStoreSavesOnlyAtTheExpectedRevision(t *testing.T) {
	t.Parallel()
	store := newPostgres(t, "")[0]
	for _, try := range []struct {
		expected int64
		saved    bool
	}{{1, false}, {0, true}, {0, false}, {2, false}, {1, true}, {1, false}} {
		c := checkpoint.Checkpoint{State: []byte(`{}`)}
		if try.expected > 0 {
			c.Result, c.Info.Done = []byte(`616581622363398142`), 1
		}
		saved, err := store.Save(t.Context(), "k", try.expected, c)
		require.NoError(t, err)
		require.Equal(t, try.saved, saved, try)
	}
	results, err := store.Results(t.Context(), "k")
	require.NoError(t, err)
	require.Equal(t, []json.RawMessage{[]byte(`616581622363398142`)}, results)
}

func TestAStepThatHadBegunMakesThePlanUnknownUntilItIsResolved(t *testing.T) {
	t.Parallel()
	for outcome, test := range map[checkpoint.Outcome]struct {
		status  checkpoint.Status
		results []string
		paid    []string
	}{
		checkpoint.Succeeded:  {checkpoint.Completed, []string{"A", "found", "C"}, []string{"c"}},
		checkpoint.NotApplied: {checkpoint.Completed, []string{"A", "B", "C"}, []string{"b", "c"}},
		checkpoint.DeadLetter: {checkpoint.Failed, []string{"A"}, nil},
	} {
		// What the store holds while a step runs is what a crash would leave.
		live, crashed, first := newMemory(), newMemory(), newBatch("a", "b", "c")
		execute := first.Execute
		first.Execute = func(ctx context.Context, s checkpoint.Step[string]) (string, error) {
			if s.Item == "b" {
				*crashed = *live
				crashed.results = slices.Clone(live.results)
			}
			return execute(ctx, s)
		}
		first.run(t, live, checkpoint.Completed, "A", "B", "C")

		b := newBatch("a", "b", "c")
		info := b.run(t, crashed, checkpoint.Unknown, "A")
		_, err := b.Resume(t.Context(), crashed, info.Revision, "")
		require.ErrorContains(t, err, "step 1 has begun")
		for _, bad := range []checkpoint.Finding{
			{Step: 0, Outcome: checkpoint.NotApplied}, {Step: 1, Attempt: 2, Outcome: checkpoint.NotApplied},
			{Step: 1, Outcome: checkpoint.Succeeded}, {Step: 1, Outcome: "maybe"},
		} {
			_, err := checkpoint.Resolve(t.Context(), crashed, b.Key, bad)
			require.Error(t, err)
		}
		require.Equal(t, info.Revision, crashed.saved.Revision)

		_, err = checkpoint.Resolve(t.Context(), crashed, b.Key, checkpoint.Finding{Step: 1, Outcome: checkpoint.Succeeded, Result: []byte(`7`)})
		require.NoError(t, err)
		require.ErrorContains(t, b.run(t, crashed, checkpoint.Unknown, "A").Error, "resolve it again with the right one")

		_, err = checkpoint.Resolve(t.Context(), crashed, b.Key, checkpoint.Finding{Step: 1, Outcome: outcome, Result: []byte(`"found"`)})
		require.NoError(t, err)
		if outcome == checkpoint.NotApplied {
			b.run(t, crashed, checkpoint.Pending, "A") // the first call may still be on its way
			crashed.pass(6 * time.Minute)
		}
		b.run(t, crashed, test.status, test.results...)
		require.Equal(t, test.paid, b.paid)
	}
}

func TestNoEvidenceBuysAStepAnAttemptPastItsLimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []checkpoint.Retry{{Attempts: 2}, {For: 90 * time.Minute}} {
		store, b := newMemory(), newBatch("a")
		b.Retry = limit
		b.Execute = func(context.Context, checkpoint.Step[string]) (string, error) { return "", context.DeadlineExceeded }
		for attempt := range 2 {
			b.run(t, store, checkpoint.Unknown)
			_, err := checkpoint.Resolve(t.Context(), store, b.Key, checkpoint.Finding{Attempt: attempt + 1, Outcome: checkpoint.NotApplied})
			require.NoError(t, err)
			store.pass(time.Hour)
		}
		require.ErrorContains(t, b.run(t, store, checkpoint.Failed).Error, "it has none left")
	}
}

func TestAStepsErrorsAreClassedAsAnEffectsAre(t *testing.T) {
	t.Parallel()
	plain := errors.New("no")
	fail := func(err error) func(context.Context) (string, error) {
		return func(context.Context) (string, error) { return "", err }
	}
	for name, test := range map[string]struct {
		step    func(context.Context) (string, error)
		lenient bool
		want    checkpoint.Status
	}{
		"not applied":        {fail(engine.NotApplied(plain)), false, checkpoint.Pending},
		"retry after":        {fail(engine.RetryAfter(plain, time.Minute)), false, checkpoint.Pending},
		"failure to connect": {fail(&net.OpError{Op: "dial", Err: plain}), false, checkpoint.Pending},
		"permanent":          {fail(engine.Permanent(plain)), true, checkpoint.Failed},
		"unknown, wrapped":   {fail(engine.NotApplied(engine.Unknown(plain))), true, checkpoint.Unknown},
		"broken connection":  {fail(io.ErrUnexpectedEOF), true, checkpoint.Unknown},
		"other, if lenient":  {fail(plain), true, checkpoint.Pending},
		"other":              {fail(plain), false, checkpoint.Unknown},
		"other, if both":     {fail(plain), true, checkpoint.Unknown},
		"panic":              {func(context.Context) (string, error) { panic(plain) }, true, checkpoint.Unknown},
		"result too large":   {func(context.Context) (string, error) { return strings.Repeat("x", 99), nil }, true, checkpoint.Unknown},
		"timeout":            {func(ctx context.Context) (string, error) { <-ctx.Done(); return "", engine.NotApplied(plain) }, true, checkpoint.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, b := newMemory(), newBatch("a")
			b.Lenient, b.MaxResult, b.Retry.Attempts = test.lenient, 100, 2
			b.Strict = name == "other, if both"
			if name == "timeout" {
				b.Timeout = time.Second
			}
			b.Execute = func(ctx context.Context, _ checkpoint.Step[string]) (string, error) { return test.step(ctx) }
			require.NotNil(t, b.run(t, store, test.want).Error)
			require.Equal(t, 1, b.run(t, store, test.want).Attempt, "nothing is tried again at once")
			if store.pass(time.Hour); test.want == checkpoint.Pending {
				require.Equal(t, 2, b.run(t, store, checkpoint.Failed).Attempt)
			} else {
				require.Equal(t, 1, b.run(t, store, test.want).Attempt)
			}
		})
	}
}

func TestAPausedPlanResumesOnlyAtItsRevisionAndReasonAndIsGatedAgain(t *testing.T) {
	t.Parallel()
	store, b, credit := newPostgres(t, "")[0], newBatch("a", "b", "c"), 1
	b.Gate = func(_ context.Context, _ checkpoint.Step[string], results []string) (checkpoint.Decision, error) {
		if len(results) >= credit {
			return checkpoint.Pause("funding"), nil
		}
		return checkpoint.Go(), nil
	}
	paused := b.run(t, store, checkpoint.Paused, "A")
	require.Equal(t, "funding", paused.Reason)

	for why, resume := range map[string]func() (checkpoint.Info, error){
		"is at revision": func() (checkpoint.Info, error) { return b.Resume(t.Context(), store, paused.Revision-1, "funding") },
		"is paused for":  func() (checkpoint.Info, error) { return b.Resume(t.Context(), store, paused.Revision, "review") },
		"other inputs": func() (checkpoint.Info, error) {
			return newBatch("x").Resume(t.Context(), store, paused.Revision, "funding")
		},
	} {
		_, err := resume()
		require.ErrorIs(t, err, engine.ErrConflict)
		require.ErrorContains(t, err, why)
	}
	require.Equal(t, paused, b.run(t, store, checkpoint.Paused, "A"))

	_, err := b.Resume(t.Context(), store, paused.Revision, "funding")
	require.NoError(t, err)
	unfunded := b.run(t, store, checkpoint.Paused, "A")
	_, err = b.Resume(t.Context(), store, paused.Revision, "funding")
	require.ErrorIs(t, err, engine.ErrConflict)

	credit = 3
	b.run(t, store, checkpoint.Paused, "A")
	_, err = b.Resume(t.Context(), store, unfunded.Revision, "funding")
	require.NoError(t, err)
	b.run(t, store, checkpoint.Completed, "A", "B", "C")
	require.Equal(t, b.Items, b.paid)
}

func TestAStopIsFinalAndAGatesErrorSpendsNothing(t *testing.T) {
	t.Parallel()
	store, b := newMemory(), newBatch("a", "b")
	b.Gate = func(context.Context, checkpoint.Step[string], []string) (checkpoint.Decision, error) {
		panic("no ledger")
	}
	info := b.run(t, store, checkpoint.Pending)
	require.ErrorContains(t, info.Error, "no ledger")
	require.Zero(t, info.Attempt)

	store.pass(time.Minute)
	b.Gate = func(_ context.Context, next checkpoint.Step[string], _ []string) (checkpoint.Decision, error) {
		if next.Index == 1 {
			return checkpoint.Stop("ceiling"), nil
		}
		return checkpoint.Go(), nil
	}
	info = b.run(t, store, checkpoint.Stopped, "A")
	b.Gate = nil
	_, err := b.Resume(t.Context(), store, info.Revision, "ceiling")
	require.ErrorIs(t, err, engine.ErrConflict)
	require.Equal(t, "ceiling", b.run(t, store, checkpoint.Stopped, "A").Reason)
}

func TestACheckpointDoesNotGrowAndTheNumberOfStepsIsLimited(t *testing.T) {
	t.Parallel()
	store := newMemory()
	info, _, err := newBatch(make([]string, 2000)...).Run(t.Context(), store)
	require.NoError(t, err)
	require.Equal(t, 2000, info.Done)
	require.Less(t, slices.Max(store.sizes), 300)

	_, _, err = newBatch(make([]string, checkpoint.MaxSteps+1)...).Run(t.Context(), newMemory())
	require.ErrorIs(t, err, engine.ErrTooLarge)
	require.ErrorContains(t, err, "100001 steps, over the limit of 100000")
}

func TestALongPlanIsNotTakenUpAgainAfterEachShortBackoff(t *testing.T) {
	t.Parallel()
	store, b, drain := newMemory(), newBatch(make([]string, 100)...), make(chan struct{})
	var failedAt time.Time
	b.Retry.Initial, b.Drain = 20*time.Millisecond, drain
	b.Execute = func(_ context.Context, s checkpoint.Step[string]) (string, error) {
		if s.Attempt == 1 && s.Index%30 == 0 {
			if failedAt = time.Now(); s.Index == 90 {
				close(drain)
			}
			return "", engine.NotApplied(errors.New("busy"))
		}
		if time.Since(failedAt) < 15*time.Millisecond {
			return "", engine.Permanent(errors.New("the backoff was cut short"))
		}
		return "", nil
	}
	info, _, err := b.Run(t.Context(), store)
	require.NoError(t, err)
	require.Equal(t, 90, info.Done)
	require.Equal(t, checkpoint.Pending, info.Status)
	require.False(t, info.NotBefore.IsZero(), "a drain keeps the backoff")
}

// BenchmarkSavingAPlan reports the median time of an empty step, which is two
// saves in Postgres, over the plan's first 500 steps and over the 500 up to step 10,000.
func BenchmarkSavingAPlan(b *testing.B) {
	store := newPostgres(b, "")[0]
	var first, last []time.Duration
	for n := 0; b.Loop(); n++ {
		var took []time.Duration
		previous := time.Now()
		plan := checkpoint.Plan[int, int]{Key: fmt.Sprint(n), Items: make([]int, 10_001)}
		plan.Execute = func(context.Context, checkpoint.Step[int]) (int, error) {
			took, previous = append(took, time.Since(previous)), time.Now()
			return 0, nil
		}
		info, _, err := plan.Run(b.Context(), store)
		require.NoError(b, err)
		require.Equal(b, checkpoint.Completed, info.Status)
		first, last = append(first, took[1:501]...), append(last, took[9501:]...)
	}
	median := func(all []time.Duration) float64 {
		return float64(slices.Sorted(slices.Values(all))[len(all)/2].Microseconds())
	}
	b.ReportMetric(median(first), "µs/step-1")
	b.ReportMetric(median(last), "µs/step-10000")
}
