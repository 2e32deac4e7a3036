package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// trip is a query or a batch, which is known by its last statement.
type trip struct {
	statement   string
	sent, ended time.Time
}

// tripLog times what is sent to the server.
type tripLog struct {
	mu    sync.Mutex
	trips []trip
}

func (l *tripLog) begin(ctx context.Context, statement string) context.Context {
	return context.WithValue(ctx, l, trip{statement: statement, sent: time.Now()})
}

func (l *tripLog) end(ctx context.Context) {
	t, _ := ctx.Value(l).(trip)
	t.ended = time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trips = append(l.trips, t)
}

func (l *tripLog) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	return l.begin(ctx, data.SQL)
}

func (l *tripLog) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	return l.begin(ctx, data.Batch.QueuedQueries[data.Batch.Len()-1].SQL)
}

func (l *tripLog) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	l.end(ctx)
}
func (l *tripLog) TraceBatchEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchEndData) {
	l.end(ctx)
}
func (*tripLog) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

// timeline gathers when each statement is first sent after a signal, and how long it takes.
type timeline struct {
	*towpath

	log        tripLog
	signalled  time.Time
	results    samples
	sent, took map[string]samples
}

func (t *timeline) signal(ctx context.Context, id string) error {
	t.signalled = time.Now()
	return t.towpath.signal(ctx, id)
}

func (t *timeline) start(ctx context.Context, id string, in task) (func() (answer, error), error) {
	wait, err := t.towpath.start(ctx, id, in)
	return func() (answer, error) {
		defer t.gather()
		return wait()
	}, err
}

func (t *timeline) gather() {
	t.results = append(t.results, millis(time.Since(t.signalled)))
	t.log.mu.Lock()
	defer t.log.mu.Unlock()
	seen := map[string]bool{}
	for _, trip := range t.log.trips {
		if s := trip.statement; trip.sent.After(t.signalled) && !seen[s] {
			seen[s] = true
			t.sent[s] = append(t.sent[s], millis(trip.sent.Sub(t.signalled)))
			t.took[s] = append(t.took[s], millis(trip.ended.Sub(trip.sent)))
		}
	}
	t.log.trips = nil
}

// signalTrips shows where the time of the comparison's signals goes.
func (b *bench) signalTrips(ctx context.Context) error {
	return b.withWorkers(ctx, 0, func(client *towpath, _ []*process) error {
		t := &timeline{sent: map[string]samples{}, took: map[string]samples{}}
		pool, err := newPool(ctx, client.db.url, &t.log)
		if err != nil {
			return err
		}
		defer pool.Close()
		if t.towpath, err = newTowpathWorker(ctx, pool, addOne); err != nil {
			return err
		}
		defer t.close()
		for range b.rounds {
			if _, err := signalWaiting(ctx, &trial{share: 1}, t); err != nil {
				return err
			}
		}
		inOrder := slices.SortedFunc(maps.Keys(t.sent), func(x, y string) int { return cmp.Compare(t.sent[x].median(), t.sent[y].median()) })
		for _, s := range inOrder {
			if 2*len(t.sent[s]) > len(t.results) { // the rest is upkeep that happened to fall in between
				text := strings.Join(strings.Fields(s), " ")
				b.report.trips = append(b.report.trips, []string{text[:min(len(text), 70)], figure(t.sent[s].median()), figure(t.took[s].median())})
			}
		}
		b.report.trips = append(b.report.trips, []string{"The result", figure(t.results.median()), ""})
		return nil
	})
}
