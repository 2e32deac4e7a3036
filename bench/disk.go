package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
)

// disk measures what orders leave behind for ever.
func (b *bench) disk(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	return b.withWorkers(ctx, 0, func(client *towpath, _ []*process) error {
		db, n := client.db, 5*b.runs
		empty, err := db.liveBytes(ctx)
		if err != nil {
			return err
		}
		if err := makeOrders(ctx, db, n); err != nil {
			return err
		}
		full, err := db.liveBytes(ctx)
		if err != nil {
			return err
		}
		var ids []string
		var inputs []int
		if err := db.observer.QueryRow(ctx, `SELECT array_agg(id), array_agg(input::text::integer) FROM towpath.effects`).Scan(&ids, &inputs); err != nil {
			return err
		}
		if err := expireOrders(ctx, client, n); err != nil {
			return err
		}
		left, err := db.liveBytes(ctx)
		if err != nil {
			return err
		}
		b.report.add("Disk for an order that has just finished", "bytes", samples{(full - empty) / float64(n)}, goal{})
		b.report.add("The same, once retention has run and its jobs are ten minutes old", "bytes", samples{(left - empty) / float64(n)}, atMost(800))
		return checkMarkers(ctx, client, ids, inputs)
	})
}

// liveBytes is the size of Towpath's tables and indexes, less the room that a plain vacuum would keep for new rows.
func (db *database) liveBytes(ctx context.Context) (bytes float64, err error) {
	const tables = `FROM pg_class WHERE relnamespace = 'towpath'::regnamespace AND relkind = 'r'`
	var vacuum string
	if err := db.observer.QueryRow(ctx, `SELECT 'VACUUM FULL ' || string_agg(oid::regclass::text, ', ') `+tables).Scan(&vacuum); err != nil {
		return 0, err
	}
	if _, err := db.observer.Exec(ctx, vacuum); err != nil {
		return 0, err
	}
	err = db.observer.QueryRow(ctx, `SELECT sum(pg_total_relation_size(oid))::float8 `+tables).Scan(&bytes)
	return bytes, err
}

// makeOrders stops its worker afterwards, so that no periodic clean-up takes part.
func makeOrders(ctx context.Context, db *database, n int) error {
	t, err := newTowpathWorker(ctx, db.pool, addOne)
	if err != nil {
		return err
	}
	defer t.close()
	t.db = db
	_, check, err := burst(ctx, n, t, order, t.start)
	if err != nil {
		return err
	}
	return check()
}

// expireOrders moves Towpath's clock past the default retention, as the test kit does. River's jobs go by
// the server's own clock, and are made only ten minutes older.
func expireOrders(ctx context.Context, client *towpath, n int) error {
	if _, err := client.db.observer.Exec(ctx, `
		CREATE OR REPLACE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE AS $$ SELECT interval '721 hours' $$;
		UPDATE towpath.river_job SET finalized_at = finalized_at - interval '10 minutes' WHERE finalized_at IS NOT NULL`); err != nil {
		return err
	}
	cleaned, err := client.engine.CleanUp(ctx)
	if want := (engine.Cleaned{Runs: n, Effects: n * order.Effects}); err == nil && cleaned != want {
		err = fmt.Errorf("retention deleted %+v, not %+v", cleaned, want)
	}
	return err
}

// checkMarkers enqueues every effect again, as it was first asked for.
func checkMarkers(ctx context.Context, client *towpath, ids []string, inputs []int) error {
	n := len(ids)
	return errors.Join(fanOut(ctx, n, func(ctx context.Context, i int) error {
		again, err := addEffect.Enqueue(ctx, client.engine, ids[i], inputs[i])
		if err == nil && again.Created() {
			err = fmt.Errorf("effect %s was made again", ids[i])
		}
		return err
	}), client.db.expect(ctx, n, `SELECT count(*) FROM towpath.effects WHERE status = 'succeeded' AND input IS NULL`))
}
