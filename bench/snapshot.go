package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// These tell statements apart in pg_stat_statements. The reaper's are its searches for dead workers' rows
// and jobs, for overdue rows with no job, and for timers that are nearly due.
const (
	reaperPattern = `lease\.id = (owner|client)|overdue\.job_id|listened\.queue`
	fetchPattern  = `WITH locked_jobs AS`
)

// oldSnapshot makes orders at a steady pace, once as a control, and once while an old snapshot keeps vacuum from removing anything.
func (b *bench) oldSnapshot(ctx context.Context) error {
	return b.withServer(ctx, func() error {
		control, err := b.pacedOrders(ctx, false)
		if err != nil {
			return err
		}
		held, err := b.pacedOrders(ctx, true)
		if err != nil {
			return err
		}
		control.addTo(&b.report, fmt.Sprintf("%s at %d orders a second", b.snapshot, b.pace))
		held.addTo(&b.report, "The same, with an old snapshot held open")
		b.report.add("Median latency with the snapshot", "times the control's", samples{held.latency.median() / control.latency.median()}, atMost(2))
		b.report.add("The reaper's blocks with the snapshot, in the last quarter", "times the first's", samples{held.late.reaper / held.early.reaper}, atMost(2))
		return nil
	}, "shared_preload_libraries=pg_stat_statements")
}

// pacedResult is the latency of every order, and what was read in the first and the last quarter of the time.
type pacedResult struct {
	latency     samples
	early, late blocksRead
}

// blocksRead counts blocks from the buffer cache as well as from disk.
type blocksRead struct {
	reaper, fetches, all float64 // a second
	oneFetch             float64
}

func (p pacedResult) addTo(r *report, title string) {
	r.add(title+": median latency", "ms", samples{p.latency.median()}, goal{})
	r.add("Its median latency in the last quarter", "ms", samples{p.latency[len(p.latency)*3/4:].median()}, goal{})
	both := func(what, unit string, field func(blocksRead) float64) {
		r.add(what+", in the first quarter and in the last", "and "+figure(field(p.late))+" "+unit, samples{field(p.early)}, goal{})
	}
	both("Its reaper", "blocks/s", func(b blocksRead) float64 { return b.reaper })
	both("Its fetches", "blocks/s", func(b blocksRead) float64 { return b.fetches })
	both("One of its fetches", "blocks", func(b blocksRead) float64 { return b.oneFetch })
	both("All of its statements", "blocks/s", func(b blocksRead) float64 { return b.all })
}

func (b *bench) pacedOrders(ctx context.Context, holdSnapshot bool) (result pacedResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.snapshot+2*trialTime)
	defer cancel()
	err = b.withWorkers(ctx, 0, func(t *towpath, _ []*process) error {
		if _, err := t.db.observer.Exec(ctx, `CREATE EXTENSION pg_stat_statements`); err != nil {
			return err
		}
		if err := t.serve(ctx, addOne); err != nil {
			return err
		}
		if holdSnapshot {
			holder, err := pgx.Connect(ctx, t.db.url)
			if err != nil {
				return err
			}
			defer holder.Close(ctx)
			if _, err := holder.Exec(ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM orders`); err != nil {
				return err
			}
		}
		var reader errgroup.Group
		reader.Go(func() (err error) {
			if result.early, err = t.db.blocksReadIn(ctx, 0, b.snapshot/4); err == nil {
				result.late, err = t.db.blocksReadIn(ctx, b.snapshot/2, b.snapshot/4)
			}
			return err
		})
		ids := make([]string, max(int(b.snapshot.Seconds()*float64(b.pace)), 1))
		var err error
		result.latency, err = startAtPace(ctx, t, ids, time.Second/time.Duration(b.pace))
		if err := errors.Join(err, reader.Wait()); err != nil {
			return err
		}
		return t.checkStored(ctx, ids, order)
	})
	return result, err
}

// startAtPace does not wait for one order before it starts the next, so a slow engine gets no rest.
func startAtPace(ctx context.Context, t *towpath, ids []string, interval time.Duration) (latency samples, err error) {
	latency = make(samples, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for i := 0; i < len(ids) && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(began.Add(time.Duration(i) * interval)))
		ids[i] = newID()
		group.Go(func() error {
			took, err := oneRun(ctx, t, ids[i], order.seeded(i))
			latency[i] = millis(took)
			return err
		})
	}
	return latency, group.Wait()
}

// blocksReadIn watches a window of time that begins after a pause.
func (db *database) blocksReadIn(ctx context.Context, pause, window time.Duration) (b blocksRead, err error) {
	if _, err := db.observer.Exec(ctx, `SELECT pg_sleep($1)`, pause.Seconds()); err != nil {
		return b, err
	}
	if _, err := db.observer.Exec(ctx, `SELECT pg_stat_statements_reset(), pg_sleep($1)`, window.Seconds()); err != nil {
		return b, err
	}
	var reaper, fetches *float64
	if err := db.observer.QueryRow(ctx, `
		SELECT sum(blocks) FILTER (WHERE query ~ $1) / $3::float8, sum(blocks) FILTER (WHERE query ~ $2) / $3, sum(blocks) / $3,
		       coalesce(sum(blocks) FILTER (WHERE query ~ $2) / sum(calls) FILTER (WHERE query ~ $2), 0)
		FROM pg_stat_statements, LATERAL (SELECT (shared_blks_hit + shared_blks_read)::float8) AS read(blocks)`,
		reaperPattern, fetchPattern, window.Seconds()).Scan(&reaper, &fetches, &b.all, &b.oneFetch); err != nil {
		return b, err
	}
	if reaper == nil || fetches == nil {
		return b, fmt.Errorf("no reaper or no fetch was seen in %s: give -snapshot more time, or correct the patterns that find them", window)
	}
	b.reaper, b.fetches = *reaper, *fetches
	return b, nil
}
