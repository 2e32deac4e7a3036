package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/towpath-dev/towpath/jobs"
)

// River's defaults would cap a queue at ten fetches a second. Polling is the
// safety net under NOTIFY, and all there is without it.
const (
	fetchCooldown   = time.Millisecond
	pollEvery       = 250 * time.Millisecond
	pollMaintenance = time.Second
	maintenanceJobs = 16
)

// River works on connections of its own, so that the settings below never reach the application's
// statements. With two, fetches and completions go on while the leader's upkeep holds one.
const riverConnections = 2

// Left to itself, the planner reads the whole job table to mark a few jobs, or keeps a plan that it
// made while the table was empty. These have it plan for the table's present size, and go by index.
// Bitmap scans stay on for River's cleaner. The page cost keeps a fetch from using one to read its whole backlog.
const planByIndex = `
	SET plan_cache_mode = force_custom_plan; SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SET random_page_cost = 1; SET jit = off`

// The migrations drop these, so River must not try to rebuild them.
var droppedIndexes = []string{"river_job_kind", "river_job_args_index", "river_job_metadata_index"}

func (c *Client) newRiver(pool *pgxpool.Pool, pollOnly bool) (*river.Client[pgx.Tx], error) {
	return river.NewClient(riverpgxv5.New(pool), &river.Config{
		ID:                  c.id,
		Schema:              string(c.db.Schema),
		Workers:             c.Workers,
		ErrorHandler:        plainFailures{c.log},
		PeriodicJobs:        periodicJobs(),
		PollOnly:            pollOnly,
		FetchCooldown:       fetchCooldown,
		FetchPollInterval:   pollEvery,
		SkipUnknownJobCheck: true, // a process may insert plain jobs that another one works
		ReindexerIndexNames: slices.DeleteFunc(river.ReindexerIndexNamesDefault(), func(name string) bool {
			return slices.Contains(droppedIndexes, name)
		}),
		// A client built with no queue can never be given one.
		Queues: map[string]river.QueueConfig{jobs.QueueMaintenance: {
			MaxWorkers: cmp.Or(c.maintenanceAtOnce, maintenanceJobs), FetchPollInterval: pollMaintenance,
		}},
		Logger: riverLogger(c.log),
	})
}

// Fetcher returns the River client that fetches and works jobs once it is started. It is built when it is first
// needed, since its pool has to be closed. After [Client.Close] the result is [Client.River], which can still insert.
func (c *Client) Fetcher() *river.Client[pgx.Tx] {
	fetcher, err := c.ensureFetcher()
	if err != nil {
		return c.River
	}
	return fetcher
}

func (c *Client) ensureFetcher() (*river.Client[pgx.Tx], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the engine has stopped")
	}
	if c.fetcher != nil {
		return c.fetcher, nil
	}
	settings := planByIndex
	if c.pollOnly {
		settings = "" // the pooler that this is meant for may be one that cannot be detected
	}
	pool, err := c.db.SidePool(riverConnections, settings)
	if err != nil {
		return nil, err
	}
	c.pools = append(c.pools, pool)
	c.fetcher, err = c.newRiver(pool, c.pollOnly)
	return c.fetcher, err
}

// PollOnly does without LISTEN from now on. Call it before [Client.Listen] and [Client.Start].
func (c *Client) PollOnly() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pollOnly {
		return
	}
	// River takes this choice only when its client is built.
	if c.fetcher != nil {
		c.log.Warn("the River client that was taken before Start can only insert jobs, since it was not built for a pooler: " +
			"if it was given periodic jobs, queues or subscriptions, set PollOnly")
	}
	c.pollOnly, c.fetcher = true, nil
}

// Listen adds a queue, with how many of its jobs may be worked at once.
func (c *Client) Listen(queue string, atOnce int) error {
	fetcher, err := c.ensureFetcher()
	if err == nil {
		err = fetcher.Queues().Add(queue, river.QueueConfig{MaxWorkers: atOnce})
	}
	if err != nil {
		return fmt.Errorf("listen on queue %q: %w", queue, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queues, c.slots[queue] = append(c.queues, queue), newSlots(atOnce)
	return nil
}

// Start starts River. It takes one context for its start and its life, so ctx is tied to that only until it has started.
func (c *Client) Start(ctx context.Context) error {
	fetcher, err := c.ensureFetcher()
	if err != nil {
		return err
	}
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, abort)
	err = fetcher.Start(life)
	if !detach() {
		return ctx.Err()
	}
	return err
}

// Close closes River's connections. Stop the fetcher first. It does not wait long for a
// connection to a server that has gone silent, which then closes in the background.
func (c *Client) Close() {
	c.mu.Lock()
	pools := c.pools
	c.pools, c.closed = nil, true
	c.mu.Unlock()

	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for _, pool := range pools {
			pool.Close()
		}
	}()
	select {
	case <-closed:
	case <-time.After(250 * time.Millisecond):
	}
}
