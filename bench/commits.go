package main

import (
	"context"
	"strings"
	"time"
)

// orderCommits counts the writing transactions of one order on an idle engine, by the transaction ids that the
// server hands out. A NOTIFY takes an id too, but nothing waits for it, so those that were sent alone are taken off.
// The medians leave out upkeep, such as a lease's renewal, that happened to fall in between.
func (b *bench) orderCommits(ctx context.Context) error {
	const perRound = 20
	var log tripLog
	return b.withTracedWorker(ctx, &log, func(t *towpath) error {
		var inARow, all, roundTrips samples
		ids := make([]string, perRound*b.rounds)
		for i := range ids {
			log.take()
			before, err := t.db.cost(ctx)
			if err != nil {
				return err
			}
			ids[i] = newID()
			began := time.Now()
			took, err := oneRun(ctx, t, ids[i], order.seeded(i))
			if err != nil {
				return err
			}
			rest(i) // so that whatever is still in flight is both traced and counted
			after, err := t.db.cost(ctx)
			if err != nil {
				return err
			}
			var notifies, others float64
			for _, trip := range log.take() {
				if strings.HasPrefix(trip.statement, "SELECT pg_notify(") {
					notifies++
				} else if trip.sent.After(began) && trip.sent.Sub(began) < took {
					others++
				}
			}
			commits := after.commits - before.commits
			inARow, all, roundTrips = append(inARow, commits-notifies), append(all, commits), append(roundTrips, others)
		}
		b.report.add("Commits in a row for one order", "commits", samples{inARow.median()}, atMost(9))
		b.report.add("The same, counting those that only notify", "commits", samples{all.median()}, goal{})
		b.report.add("Queries before that order's result, less those that only notify", "round trips", samples{roundTrips.median()}, goal{})
		return t.checkStored(ctx, ids, order)
	})
}
