//go:build long && unix

package bounds_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const (
	mib        = 1 << 20
	maxPayload = 4 * mib
	sizeLimit  = "limit of 4194304"
)

func ofSize(n int) raw {
	doc := bytes.Repeat([]byte("x"), n)
	copy(doc, `["`)
	copy(doc[n-2:], `"]`)
	return doc
}

func TestLimitsOfDepthNamesAndWebhooksHoldUnderACap(t *testing.T) {
	if capped(t, 192*mib) {
		t.Run("depth", TestEveryRouteTakesTheDeepestPayloadAndNoDeeper)
		t.Run("names", TestEveryRouteTakesTheLongestNameAndNoLonger)
		t.Run("webhooks", TestAWebhookIsTakenUpToEachLimitAndNoFurther)
	}
}

func TestLimitOfAPayloadsSizeHoldsOnEveryRoute(t *testing.T) {
	if !capped(t, 384*mib) {
		return
	}
	at, past := ofSize(maxPayload), ofSize(maxPayload+1)
	for name, through := range newDesk(t).routes() {
		assertTaken(t, name, through, at)
		assertRefused(t, name, errOf(through(past)), sizeLimit)
	}
}

// The cap is the caller's own copy of the payload, and 300 MiB. No system passes an argument of this size.
func TestLimitRefusesAHundredTimesTheSizeWithoutCopyingIt(t *testing.T) {
	if !capped(t, 100*maxPayload+300*mib) {
		return
	}
	d, doc := newDesk(t), ofSize(100*maxPayload)
	refuse := func(routes map[string]route, limit string, most uint64) {
		for name, through := range routes {
			allocated := allocatedBy(func() { assertRefused(t, name, errOf(through(doc)), limit) })
			assert.LessOrEqual(t, allocated, most, "%s allocated %d MiB", name, allocated/mib)
		}
	}
	routes := d.routesFromOutside()
	maps.Copy(routes, d.routesFromInside())
	// The server makes these, since a driver's copy would not be Towpath's. Spaces are the hard case there: they may not count.
	maps.Copy(routes, d.routesBySQL(`'"' || repeat(repeat(' ', 1024), $2::integer / 1024) || '"'`, func(doc raw) any { return len(doc) }))
	refuse(routes, sizeLimit, 4*mib)
	refuse(d.routesByForm(), "form is over the limit of", 64*mib)

	// A command reads 8 times the limit, to allow for UTF-16 and indentation.
	file, _ := d.byFile(doc)
	stdin := bytes.NewReader(nil)
	refuse(d.routesByCommand("file", func(raw) (string, io.Reader) { return file, nil }), sizeLimit, 96*mib)
	refuse(d.routesByCommand("stdin", func(doc raw) (string, io.Reader) {
		stdin.Reset(doc)
		return "-", stdin
	}), sizeLimit, 96*mib)
	require.Equal(t, 8*maxPayload+1, len(doc)-stdin.Len())
}

func TestLimitOfAPlansStepsHolds(t *testing.T) {
	if !capped(t, 384*mib) {
		return
	}
	const limit = 100_000
	r, ctx := testenv.New(t), t.Context()
	caller := engine.NewWorkflow[int, int]("caller")
	r.Worker(func(e *engine.Engine) {
		payout.Handle(e, func(_ context.Context, n int) (int, error) { return n + 1, nil })
		caller.Handle(e, func(w *engine.Context, steps int) (int, error) {
			results, err := payout.Call(w, "pay", "", make([]int, steps))
			return len(results), err
		})
	})
	call := func(steps int) (int, error) {
		run, err := caller.Start(ctx, r.Client, "", steps)
		require.NoError(t, err)
		return run.Wait(ctx)
	}
	for _, steps := range []int{limit + 1, 100 * limit} {
		items := make([]int, steps)
		require.Less(t, allocatedBy(func() {
			assertRefused(t, "Start", errOf(payout.Start(ctx, r.Client, "", items)), "limit of 100000")
			_, _, err := checkpoint.Plan[int, int]{Key: "own", Items: items}.Run(ctx, nil)
			assertRefused(t, "checkpoint", err, "limit of 100000")
		}), uint64(4*mib))
		assertRefused(t, "Call", errOf(call(steps)), "limit of 100000")
	}
	done, err := call(limit)
	require.NoError(t, err)
	require.Equal(t, limit, done)
}

// One run fills its journal to the last entry, and blocks at the next. Then it is retried without that step, and completes.
func TestLimitOfAJournalHolds(t *testing.T) {
	if !capped(t, 768*mib) {
		return
	}
	const limit, branches = 200_000, 100 // side by side, so that they share commits
	r, ctx := testenv.New(t), t.Context()
	filler, fixed := engine.NewWorkflow[int, int]("filler"), make(chan struct{})
	steps := func(w *engine.Context, n int) (_ int, err error) {
		for i := 0; i < n && err == nil; i++ {
			err = engine.Do(w, "step", func(context.Context) error { return nil })
		}
		return n, err
	}
	r.Worker(func(e *engine.Engine) {
		filler.Handle(e, func(w *engine.Context, _ int) (int, error) {
			var all []*engine.Future[int]
			for range branches {
				all = append(all, engine.Go(w, "branch", func(w *engine.Context) (int, error) { return steps(w, limit/branches-2) }))
			}
			for _, branch := range all {
				if _, err := branch.Get(w); err != nil {
					return 0, err
				}
			}
			select {
			case <-fixed:
				return steps(w, branches)
			default:
				return steps(w, branches+1)
			}
		})
	})
	run, err := filler.Start(ctx, r.Client, "full", 0)
	require.NoError(t, err)
	var info *engine.RunInfo
	for info == nil || info.Status == engine.RunPending || info.Status == engine.RunRunning {
		time.Sleep(100 * time.Millisecond) // it can take longer than the env would wait
		info, err = run.Info(ctx)
		require.NoError(t, err)
	}
	require.Equal(t, engine.RunBlocked, info.Status)
	assertRefused(t, "a step", info.Error, "limit of 200000 journal entries")

	close(fixed)
	require.NoError(t, r.Client.RetryRun(ctx, "full"))
	_, err = run.Wait(ctx)
	require.NoError(t, err)
	var entries int
	require.NoError(t, r.Pool.QueryRow(ctx, r.SQL(`SELECT count(DISTINCT (branch, name, occurrence)) FROM towpath.journal`)).Scan(&entries))
	require.Equal(t, limit, entries)
}
