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

// take returns the trips that have ended since it was last called, in the order in which they were sent.
func (l *tripLog) take() []trip {
	l.mu.Lock()
	defer l.mu.Unlock()
	trips := l.trips
	l.trips = nil
	slices.SortFunc(trips, func(a, b trip) int { return a.sent.Compare(b.sent) })
	return trips
}

// occurrence is the nth time that a statement is sent for one run.
type occurrence struct {
	statement string
	nth       int
}

// timeline gathers when each statement is sent on the way to a result, and how long it takes.
type timeline struct {
	*towpath

	log        *tripLog
	began      time.Time // of the last start or signal
	results    samples
	sent, took map[occurrence]samples
}

func (t *timeline) signal(ctx context.Context, id string) error {
	t.began = time.Now()
	return t.towpath.signal(ctx, id)
}

func (t *timeline) start(ctx context.Context, id string, in task) (func() (answer, error), error) {
	t.began = time.Now()
	wait, err := t.towpath.start(ctx, id, in)
	return func() (answer, error) {
		defer t.gather()
		return wait()
	}, err
}

func (t *timeline) gather() {
	t.results = append(t.results, millis(time.Since(t.began)))
	seen := map[string]int{}
	for _, trip := range t.log.take() {
		if trip.sent.After(t.began) {
			seen[trip.statement]++
			o := occurrence{trip.statement, seen[trip.statement]}
			t.sent[o] = append(t.sent[o], millis(trip.sent.Sub(t.began)))
			t.took[o] = append(t.took[o], millis(trip.ended.Sub(trip.sent)))
		}
	}
}

func (t *timeline) rows() (rows [][]string) {
	inOrder := slices.SortedFunc(maps.Keys(t.sent), func(x, y occurrence) int { return cmp.Compare(t.sent[x].median(), t.sent[y].median()) })
	for _, o := range inOrder {
		if 2*len(t.sent[o]) > len(t.results) { // the rest is upkeep that happened to fall in between
			text := strings.Join(strings.Fields(o.statement), " ")
			rows = append(rows, []string{text[:min(len(text), 70)], figure(t.sent[o].median()), figure(t.took[o].median())})
		}
	}
	return append(rows, []string{"The result", figure(t.results.median()), ""})
}

// trips shows where the time of the comparison's single orders and signals goes.
func (b *bench) trips(ctx context.Context) error {
	if err := b.addTimeline(ctx, "From an order's start to the result", oneOrder); err != nil {
		return err
	}
	return b.addTimeline(ctx, "From a signal to the result", signalToEnd)
}

func (b *bench) addTimeline(ctx context.Context, title string, e event) error {
	var log tripLog
	return b.withTracedWorker(ctx, &log, func(worker *towpath) error {
		t := &timeline{towpath: worker, log: &log, sent: map[occurrence]samples{}, took: map[occurrence]samples{}}
		for range b.rounds {
			if _, err := e.trial(ctx, &trial{share: 1}, t); err != nil {
				return err
			}
		}
		b.report.timelines = append(b.report.timelines, timelineTable{title, t.rows()})
		return nil
	})
}
