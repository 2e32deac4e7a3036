package limits_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// queryCounter counts statements and pipelines on every connection of a worker, its lease's included.
type queryCounter struct{ atomic.Int64 }

func (c *queryCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.Add(1)
	return ctx
}

func (c *queryCounter) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	c.Add(1)
	return ctx
}
func (*queryCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*queryCounter) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*queryCounter) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

// BenchmarkRunsHeldBehindOneKey compares a worker that has 10,000 runs waiting behind one key with one that
// has none: the median time of a run with another key, and the queries while idle. The two are measured
// turn about, so that whatever else the machine is doing falls on both.
func BenchmarkRunsHeldBehindOneKey(b *testing.B) {
	const held, samples, idle = 10_000, 300, 10 * time.Second
	type side struct {
		env

		e       *engine.Engine
		queries *queryCounter
		took    []time.Duration
	}
	for b.Loop() {
		var sides []*side
		for _, waiting := range []int{0, held} {
			s := &side{env: newEnv(b), queries: new(queryCounter)}
			s.e = s.EngineOn(pgtest.Pool(b, func(c *pgxpool.Config) { c.ConnConfig.Tracer = s.queries }), engine.Config{})
			perKey(1).Handle(s.e, func(w *engine.Context, id string) (string, error) {
				if keyOf(id) == "busy" {
					return verdict.Receive(w)
				}
				return id, nil
			})
			require.NoError(b, s.e.Start(s.Ctx))
			all := make([]engine.RunInput[string], 1+waiting)
			for i := range all {
				all[i].Input = fmt.Sprint("busy/", i)
			}
			began := time.Now()
			_, err := plainFlow.StartMany(s.Ctx, s.Client, all)
			require.NoError(b, err)
			s.untilCount(waiting, `towpath.run WHERE turn = 'waiting'`)
			b.ReportMetric(time.Since(began).Seconds(), "s-to-start-and-hold")
			s.untilCount(0, liveJobs)
			sides = append(sides, s)
		}
		without, with := sides[0], sides[1]

		for i := range samples {
			for _, s := range sides {
				began := time.Now()
				run, err := plainFlow.Start(s.Ctx, s.e, "", fmt.Sprint("other/", i))
				require.NoError(b, err)
				_, err = run.Wait(s.Ctx)
				require.NoError(b, err)
				s.took = append(s.took, time.Since(began))
			}
		}
		median := func(s *side) float64 { return slices.Sorted(slices.Values(s.took))[samples/2].Seconds() * 1000 }

		time.Sleep(5 * time.Second) // by then River's leader has started its own services
		for _, s := range sides {
			s.queries.Store(0)
		}
		time.Sleep(idle)
		quiet, loaded := float64(without.queries.Load())/idle.Seconds(), float64(with.queries.Load())/idle.Seconds()

		b.ReportMetric(median(without), "ms/run-with-none-held")
		b.ReportMetric(median(with), "ms/run-with-10000-held")
		b.ReportMetric(quiet, "idle-queries/s-with-none-held")
		b.ReportMetric(loaded, "idle-queries/s-with-10000-held")
		require.Equal(b, held, with.count(`towpath.run WHERE turn = 'waiting'`))
		require.LessOrEqual(b, median(with), 1.25*median(without))
		require.LessOrEqual(b, loaded, 1.15*quiet)
	}
}
