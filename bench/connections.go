package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const (
	stockWorkers = 8
	workerRole   = "workers"
	// A stock server has 100 connections, and keeps three for superusers. The client has a pool and a listener,
	// and the benchmark two connections. So workers that reach this count may have been refused more.
	stockRoom = 100 - 3 - (poolSize + 1) - 2
	// Long enough for a worker to close what it no longer needs.
	quietTime = 30 * time.Second
)

// connections has stock workers work bursts of orders, on a server that takes no more connections than a stock one.
func (b *bench) connections(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*trialTime)
	defer cancel()
	return b.withServer(ctx, func() error {
		return b.withDatabase(ctx, func(db *database) error { return b.countConnections(ctx, db) })
	}, "max_connections=100")
}

func (b *bench) countConnections(ctx context.Context, db *database) error {
	if err := db.expect(ctx, 100, `SELECT current_setting('max_connections')::integer`); err != nil {
		return err
	}
	client, err := newTowpathClient(ctx, db)
	if err != nil {
		return err
	}
	defer client.close()
	address, err := url.Parse(db.url)
	if err != nil {
		return err
	}
	// The role tells the workers' connections from the client's.
	password := rand.Text()
	if _, err := db.observer.Exec(ctx, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s' IN ROLE %s`,
		workerRole, password, pgx.Identifier{address.User.Username()}.Sanitize())); err != nil {
		return err
	}
	address.User = url.UserPassword(workerRole, password)
	for range stockWorkers {
		worker, err := startStockWorker(ctx, address.String())
		if err != nil {
			return err
		}
		defer worker.kill()
	}
	count := func() (n float64, err error) {
		err = db.pool.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity WHERE usename = $1`, workerRole).Scan(&n)
		return n, err
	}

	var peak float64
	var watcher errgroup.Group
	loaded, unload := context.WithCancel(ctx)
	watcher.Go(func() error {
		for ; loaded.Err() == nil; time.Sleep(20 * time.Millisecond) {
			n, err := count()
			if err != nil {
				return err
			}
			peak = max(peak, n)
		}
		return nil
	})
	_, check, err := burst(ctx, b.rounds*b.runs, client, order, client.start)
	unload()
	if err := errors.Join(err, watcher.Wait()); err != nil {
		return err
	}
	time.Sleep(quietTime)
	idle, err := count()
	if err != nil {
		return err
	}
	b.report.add(fmt.Sprintf("Connections of %d stock workers, at their peak under load", stockWorkers), "of 100", samples{peak}, atMost(stockRoom-1))
	b.report.add(fmt.Sprintf("The same, %s after the load", quietTime), "of 100", samples{idle}, goal{})
	return errors.Join(check(), db.expect(ctx, stockWorkers, `SELECT count(*) FROM towpath.worker_lease`))
}
