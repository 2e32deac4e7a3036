// Package retention deletes finished work that has outlived its retention.
//
// A clean-up needs no state, takes a small batch at a time, and skips locked rows. So any
// number may run at once, and whatever one misses or leaves half done, the next finds.
// What it deletes, and what it never does, is in subjects.go. What stays of an effect is in marker.go, and River's jobs are in jobs.go.
package retention

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

const (
	standard = 30 * 24 * time.Hour

	// How many runs, effects, plans or events one statement looks at.
	batchSize = 200
)

// Default is the Keep that removes a rule, so that its work is kept as long as all other work.
const Default time.Duration = math.MinInt64

// Rule is how long one definition's work is kept, or with no kind and name, all other work.
// A Keep of zero means that the definition does not say. Its work is then kept for the longer
// of what is stored and the default, so that leaving a retention out never shortens it.
type Rule struct {
	Kind jobs.Kind
	Name string
	Keep time.Duration
}

// Record stores a starting worker's rules, for every worker's clean-up to go by.
func Record(ctx context.Context, db *pg.DB, rules []Rule) error {
	return db.Transact(ctx, func(tx *pg.Tx) error {
		// Workers that start together would otherwise lock the rows in different orders.
		if err := pg.Exec(ctx, tx, `SELECT pg_advisory_xact_lock('towpath.retention_rule'::regclass::oid::integer, 0)`); err != nil {
			return err
		}
		return pg.Exec(ctx, tx, `
			WITH rule AS (SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[]) AS r(kind, name, keep)),
			removed AS (DELETE FROM towpath.retention_rule WHERE (kind, name) IN (SELECT kind, name FROM rule WHERE keep < 0)),
			omitted AS (UPDATE towpath.retention_rule SET declared = false WHERE (kind, name) IN (SELECT kind, name FROM rule WHERE keep = 0))
			INSERT INTO towpath.retention_rule (kind, name, keep)
			SELECT kind, name, keep * interval '1 microsecond' FROM rule WHERE keep > 0
			ON CONFLICT (kind, name) DO UPDATE SET keep = excluded.keep, declared = true`,
			pg.Pluck(rules, func(r Rule) string { return string(r.Kind) }),
			pg.Pluck(rules, func(r Rule) string { return r.Name }),
			pg.Pluck(rules, func(r Rule) int64 { return r.Keep.Microseconds() }))
	})
}

// Settings are what a clean-up goes by besides the stored rules.
type Settings struct {
	AtLeast time.Duration // for work with no rule of its own; it never shortens a stored rule
	Audit   time.Duration // for resolutions; zero is for ever
}

// Counts are what a clean-up deleted.
type Counts struct {
	Runs, Effects, Plans, Events, Resolutions int
}

// Clean deletes all that has outlived its retention. Trouble with one kind of row does not spare the others.
func Clean(ctx context.Context, db *pg.DB, settings Settings) (n Counts, err error) {
	c := cleaner{db, settings}
	// Runs first, since they keep what they started.
	err = errors.Join(
		c.expire(ctx, finishedRuns, &n.Runs),
		c.expire(ctx, oldGenerations, new(int)),
		c.expire(ctx, finishedEffects, &n.Effects),
		c.expire(ctx, finishedPlans, &n.Plans),
		c.expire(ctx, emittedEvents, &n.Events),
		c.clearRemains(ctx),
		c.expireAudit(ctx, &n.Resolutions),
	)
	if ctx.Err() != nil && err != nil {
		return n, ctx.Err()
	}
	return n, err
}

type cleaner struct {
	db *pg.DB
	Settings
}

// subject is a kind of row that expires.
type subject struct {
	what string
	kind jobs.Kind

	// nextName finds the first definition after $1 that has such rows.
	nextName string
	// batch looks at $4 rows after the cursor ($2, $3), for the definition $5 with the cut-off $1.
	// It returns the next cursor and how many it deleted, or no row at the end.
	batch string
}

// The rule is read afresh for each batch, so a long clean-up heeds one that is lengthened meanwhile.
const cutoffSQL = `
	SELECT towpath.clock() - CASE WHEN own.declared THEN own.keep ELSE greatest(own.keep, general.keep) END
	FROM (SELECT coalesce(
		greatest((SELECT keep FROM towpath.retention_rule WHERE kind = '' AND name = ''), nullif($3::bigint, 0) * interval '1 microsecond'),
		$4::bigint * interval '1 microsecond') AS keep) general
	LEFT JOIN towpath.retention_rule own ON own.kind = $1 AND own.name = $2`

func (c cleaner) expire(ctx context.Context, s subject, count *int) error {
	for name := ""; ; {
		found, err := pg.One(ctx, c.db, s.nextName, []any{name}, &name)
		for at := (cursor{}); found && err == nil && !at.ended; {
			var cutoff time.Time
			_, err = pg.One(ctx, c.db, cutoffSQL, []any{string(s.kind), name, c.AtLeast.Microseconds(), standard.Microseconds()}, &cutoff)
			if err == nil {
				err = c.db.Transact(ctx, func(tx *pg.Tx) error { return at.step(ctx, tx, s.batch, count, cutoff, name) })
			}
		}
		if err != nil {
			return fmt.Errorf("delete old %s: %w", s.what, err)
		}
		if !found {
			return nil
		}
	}
}

// cursor walks past the rows that must be kept, so that they never starve those behind them.
type cursor struct {
	at    time.Time
	pk    int64
	ended bool
}

func (c *cursor) step(ctx context.Context, tx *pg.Tx, statement string, count *int, cutoff time.Time, more ...any) error {
	var deleted int
	found, err := pg.One(ctx, tx, statement, append([]any{cutoff, c.at, c.pk, batchSize}, more...), &c.at, &c.pk, &deleted)
	c.ended = !found
	tx.After(ctx, func() { *count += deleted })
	return err
}
