package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// event is a row of the comparison.
type event struct {
	title, unit string
	goal        goal
	costs       string         // the title of the table of costs that it fills, if any
	delay       time.Duration  // added each way between the engine and the database
	shares      map[string]int // in place of the entrants' own
	entrants    []string
	trial       trialFunc
}

type trialFunc func(context.Context, *trial, contender) (float64, error)

func as[C any](fn func(context.Context, *trial, C) (float64, error)) trialFunc {
	return func(ctx context.Context, t *trial, c contender) (float64, error) {
		able, ok := c.(C)
		if !ok {
			return 0, fmt.Errorf("%T cannot do this work", c)
		}
		return fn(ctx, t, able)
	}
}

// trial is one engine's go at one kind of work.
type trial struct {
	bench    *bench
	db       *database
	share    int
	warming  bool
	enqueued int
	cost     cost
}

const trialTime = 5 * time.Minute

// amount is how much of some work this trial does. Warming up is half as much.
func (t *trial) amount(whole int) int {
	if t.warming {
		whole /= 2
	}
	return max(whole/t.share, 1)
}

// measure notes what fn, which makes n runs, costs.
func (t *trial) measure(ctx context.Context, n int, fn func() error) (err error) {
	if t.warming {
		return fn()
	}
	t.cost, err = t.db.costOf(ctx, func() (int, error) { return n, fn() })
	return err
}

// race gives each engine one trial in turn, round after round, so that none has the machine's better minutes.
func race(e event) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error {
		results := map[string]samples{}
		for round := range b.rounds {
			for _, who := range entrants {
				if !slices.Contains(e.entrants, who.key) || !slices.Contains(b.engines, who.key) {
					continue
				}
				t := &trial{bench: b, share: cmp.Or(e.shares[who.key], who.share)}
				result, err := t.run(ctx, e, who)
				if err != nil {
					return fmt.Errorf("%s: %w", who.title, err)
				}
				progress("%s, round %d: %s %s %s", e.title, round+1, who.title, figure(result), e.unit)
				results[who.key] = append(results[who.key], result)
				if e.costs != "" && who.key != "temporal" {
					b.report.addCost(e.costs, who.title, t.cost)
				}
			}
		}
		b.report.races = append(b.report.races, raceResult{e, results})
		return nil
	}
}

func (t *trial) run(ctx context.Context, e event, who entrant) (result float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	err = t.bench.withDatabase(ctx, func(db *database) error {
		if e.delay > 0 {
			undo, err := db.moveAway(ctx, e.delay)
			if err != nil {
				return err
			}
			defer undo()
		}
		c, err := who.open(ctx, db)
		if err != nil {
			return err
		}
		defer c.close()
		t.db = db
		result, err = t.warmed(func() (float64, error) { return e.trial(ctx, t, c) })
		return err
	})
	return result, err
}

// warmed runs fn to warm up, and then in earnest.
func (t *trial) warmed(fn func() (float64, error)) (result float64, err error) {
	t.warming = true
	if _, err := fn(); err != nil {
		return 0, err
	}
	t.warming = false
	runtime.GC()
	if t.bench.profile == "" {
		return fn()
	}
	file, err := os.Create(t.bench.profile)
	if err != nil {
		return 0, err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		result, err = fn()
		pprof.StopCPUProfile()
	}
	return result, errors.Join(err, file.Close())
}
