package batch_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg/batch"
)

type results = []batch.Result[int]

func refusal(code string) error { return &pgconn.PgError{SeverityUnlocalized: "ERROR", Code: code} }

// recorder doubles numbers, a millisecond to a batch, unless spoil says otherwise.
type recorder struct {
	spoil func(in []int, out results) error

	mu      sync.Mutex
	batches [][]int
}

func (r *recorder) run(_ context.Context, in []int, out results) error {
	time.Sleep(time.Millisecond)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batches = append(r.batches, in)
	for i, n := range in {
		out[i].Value = 2 * n
	}
	if r.spoil != nil {
		return r.spoil(in, out)
	}
	return nil
}

// submit makes the requests 0 to n-1 in order and in no time, so all but the first find a batch in flight.
func submit(ctx context.Context, n int, do func(context.Context, int) (int, error)) results {
	out := make(results, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { out[i].Value, out[i].Err = do(ctx, i) })
		synctest.Wait()
	}
	wg.Wait()
	return out
}

func sizes(batches [][]int) (n []int) {
	for _, b := range batches {
		n = append(n, len(b))
	}
	return n
}

func TestFirstRequestGoesAtOnceAndThoseBehindItTogether(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r, began := &recorder{}, time.Now()
		require.Equal(t, results{{Value: 0}, {Value: 2}, {Value: 4}}, submit(t.Context(), 3, batch.New(r.run, nil).Do))
		require.Equal(t, [][]int{{0}, {1, 2}}, r.batches)
		require.Equal(t, 2*time.Millisecond, time.Since(began))
	})
}

func TestAfterACrowdABatchWaitsAMomentForAsManyAgain(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{}
		b := batch.New(r.run, nil)
		takes := func(n int) time.Duration {
			r.batches = nil
			began := time.Now()
			submit(t.Context(), n, b.Do)
			return time.Since(began)
		}
		takes(9)
		require.Equal(t, []int{1, 8}, sizes(r.batches))
		require.Equal(t, time.Millisecond, takes(8), "it goes as soon as they are there")
		require.Equal(t, []int{8}, sizes(r.batches))
		require.Equal(t, 2*time.Millisecond, takes(1), "it waits no longer than a moment")
		require.Equal(t, time.Millisecond, takes(1), "and only once")

		takes(9)
		time.Sleep(time.Second)
		require.Equal(t, time.Millisecond, takes(1), "a crowd is soon forgotten")
	})
}

func TestBatchIsBoundedInItemsAndBytes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		many, big, chunked := &recorder{}, &recorder{}, &recorder{}
		threeMiB := func(int) int { return 3 << 20 }
		submit(t.Context(), 600, batch.New(many.run, nil).Do)
		require.Equal(t, []int{1, 512, 87}, sizes(many.batches))
		submit(t.Context(), 6, batch.New(big.run, threeMiB).Do)
		require.Equal(t, []int{1, 3, 2}, sizes(big.batches))

		out, err := batch.Chunks(t.Context(), []int{1, 2, 3, 4}, threeMiB, chunked.run)
		require.NoError(t, err)
		require.Equal(t, results{{Value: 2}, {Value: 4}, {Value: 6}, {Value: 8}}, out)
		require.Equal(t, []int{3, 1}, sizes(chunked.batches))
	})
}

func TestOnlyRetryRepeatsARequestWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		errs := []error{io.EOF, io.EOF, refusal("53100"), refusal("53100"), nil, refusal("22P02"), refusal("22P02")}
		r := &recorder{spoil: func([]int, results) (err error) {
			err, errs = errs[0], errs[1:]
			return err
		}}
		b := batch.New(r.run, nil)
		_, err := b.Do(t.Context(), 1)
		require.ErrorIs(t, err, io.EOF)
		out, err := b.Retry(t.Context(), 1)
		require.NoError(t, err)
		require.Equal(t, 2, out)
		_, err = b.Retry(t.Context(), 1)
		require.ErrorContains(t, err, "22P02")
		require.Empty(t, errs)
	})
}

func TestCallerWhoGivesUpFailsNoOtherAndIsNotSent(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{}
		b := batch.New(func(ctx context.Context, in []int, out results) error {
			return errors.Join(r.run(ctx, in, out), ctx.Err())
		}, nil)
		out := submit(t.Context(), 4, func(ctx context.Context, n int) (int, error) {
			ctx, cancel := context.WithTimeout(ctx, []time.Duration{time.Hour, 2500 * time.Microsecond, time.Microsecond, time.Hour}[n])
			defer cancel()
			return b.Do(ctx, n)
		})
		require.Equal(t, results{{}, {Err: context.DeadlineExceeded}, {Err: context.DeadlineExceeded}, {Value: 6}}, out)
		require.Equal(t, [][]int{{0}, {1, 3}}, r.batches)
	})
}

func TestSilentConnectionHoldsUpItsBatcherOnlySoLong(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := batch.New(func(ctx context.Context, in []int, _ results) error {
			if in[0] == 0 {
				<-ctx.Done()
			}
			return ctx.Err()
		}, nil)
		require.Equal(t, results{{Err: context.DeadlineExceeded}, {}}, submit(t.Context(), 2, b.Do))
	})
}

func TestEveryGoodRequestCommitsOnceAmongLockedAndBadOnes(t *testing.T) {
	t.Parallel()
	const good, bad, skipped, awaited = 0, 1, 2, 3
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			kinds, unlocked := make([]int, 1+random.IntN(40)), time.Now().Add(time.Second)
			for i := range kinds {
				kinds[i] = max(random.IntN(10)-6, good)
			}
			commits := make([][]time.Time, len(kinds))
			r := &recorder{spoil: func(in []int, out results) error {
				locked := time.Now().Before(unlocked)
				has := func(kind int) bool { return slices.ContainsFunc(in, func(n int) bool { return kinds[n] == kind }) }
				switch {
				case has(bad):
					return refusal("22P02")
				case has(awaited) && locked:
					return refusal("55P03")
				}
				for i, n := range in {
					if kinds[n] == skipped && locked {
						out[i].Err = batch.ErrBusy
					} else {
						commits[n] = append(commits[n], time.Now())
					}
				}
				return nil
			}}
			for n, result := range submit(t.Context(), len(kinds), batch.New(r.run, nil).Do) {
				if kinds[n] == bad {
					require.ErrorContains(t, result.Err, "22P02", "seed %d", seed)
					continue
				}
				require.Equal(t, batch.Result[int]{Value: 2 * n}, result, "seed %d", seed)
				require.Len(t, commits[n], 1, "seed %d", seed)
				require.Equal(t, kinds[n] == good, commits[n][0].Before(unlocked), "seed %d", seed)
			}
		})
	}
}

func TestDistinctPutsOffASecondRequestForARow(t *testing.T) {
	t.Parallel()
	out := make(results, 3)
	firsts, from := batch.Distinct([]int{10, 11, 20}, out, func(n int) int64 { return int64(n / 10) })
	require.Equal(t, []int{10, 20}, firsts)
	require.Equal(t, []int{0, 2}, from)
	require.Equal(t, results{{}, {Err: batch.ErrBusy}, {}}, out)
}
