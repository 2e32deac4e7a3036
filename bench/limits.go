package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// These two are no workflow engines. They show what the parts beneath one can do.

// rawRiver is River's own schema and driver, with the queue settings that Towpath uses.
type rawRiver struct {
	db     *database
	client *river.Client[pgx.Tx]
	calls  atomic.Int64
}

type emptyJob struct {
	ID string `json:"id"`
}

func (emptyJob) Kind() string { return "empty" }

func openRiver(ctx context.Context, db *database) (contender, error) {
	driver, quiet := riverpgxv5.New(db.pool), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return nil, err
	}
	r, workers := &rawRiver{db: db}, river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[emptyJob]) error {
		r.calls.Add(1)
		return nil
	}))
	r.client, err = river.NewClient(driver, &river.Config{
		Workers: workers, Logger: quiet, FetchCooldown: time.Millisecond, FetchPollInterval: 250 * time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 256}},
	})
	if err != nil {
		return nil, err
	}
	return r, r.client.Start(ctx)
}

func (r *rawRiver) enqueue(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := r.client.InsertTx(ctx, tx, emptyJob{id}, nil)
	return err
}

func (r *rawRiver) drainOutbox(ctx context.Context) error {
	return r.db.awaitNone(ctx, `SELECT FROM river_job WHERE state IN ('available', 'running')`)
}

func (r *rawRiver) checkOutbox(ctx context.Context, n int) error {
	if calls := r.calls.Load(); calls != int64(n) {
		return fmt.Errorf("%d jobs made %d calls", n, calls)
	}
	return r.db.expect(ctx, n, `SELECT count(*) FROM river_job WHERE state = 'completed'`)
}

func (r *rawRiver) close() { _ = r.client.Stop(context.Background()) } // its database is about to be dropped

// inserts stands for a run with one INSERT, committed by itself, for its start, each step, effect or child, and its end.
type inserts struct{ db *database }

func openInserts(ctx context.Context, db *database) (contender, error) {
	_, err := db.pool.Exec(ctx, `CREATE TABLE entries (id text, seq integer, sum integer NOT NULL, PRIMARY KEY (id, seq))`)
	return inserts{db}, err
}

func (s inserts) start(ctx context.Context, id string, in task) (func() (answer, error), error) {
	var a answer
	for seq := range in.additions() + 2 {
		err := s.db.pool.QueryRow(ctx, `INSERT INTO entries VALUES ($1, $2, $3) RETURNING sum`, id, seq, in.Seed+min(seq, in.additions())).Scan(&a.Sum)
		if err != nil {
			return nil, err
		}
	}
	return func() (answer, error) { return a, nil }, nil
}

func (inserts) drain(context.Context) error { return nil }
func (inserts) close()                      {}
