// Package dispatch is where Towpath meets River: the client, the dispatch of
// each job kind, prompt timers, and the repair of jobs that were lost.
package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/notify"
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

// The migrations drop these, so River must not try to rebuild them.
var droppedIndexes = []string{"river_job_kind", "river_job_args_index", "river_job_metadata_index"}

// Client is an engine's River client and its dispatch table.
type Client struct {
	River   *river.Client[pgx.Tx]
	Workers *river.Workers

	db    *pg.DB
	bus   *notify.Bus
	log   *zap.Logger
	kinds []string

	mu       sync.Mutex
	handlers map[jobs.Kind]Handler
	queues   []string
	byID     map[int64]int // jobs being worked here
	byRow    map[rowOf]int // the same
	alarms   map[alarm]struct{}

	// Only the reaper's goroutine touches these.
	suspects map[int64]time.Time
	cursors  map[string]sweepCursor
}

// New builds a client whose id is also the name of its process's lease.
func New(db *pg.DB, bus *notify.Bus, log *zap.Logger, id string, pollOnly bool, maintenanceAtOnce int) (*Client, error) {
	c := &Client{
		Workers: river.NewWorkers(), db: db, bus: bus, log: log,
		handlers: map[jobs.Kind]Handler{}, queues: []string{jobs.QueueMaintenance},
		byID: map[int64]int{}, byRow: map[rowOf]int{}, alarms: map[alarm]struct{}{}, cursors: map[string]sweepCursor{},
	}
	c.registerKinds()
	var err error
	c.River, err = river.NewClient(newDriver(db, bus), &river.Config{
		ID:                  id,
		Schema:              string(db.Schema),
		Workers:             c.Workers,
		ErrorHandler:        plainFailures{log},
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
			MaxWorkers: cmp.Or(maintenanceAtOnce, maintenanceJobs), FetchPollInterval: pollMaintenance,
		}},
		Logger: riverLogger(log),
	})
	return c, err
}

// Start starts River. It takes one context for its start and its life, so ctx is tied to that only until it has started.
func (c *Client) Start(ctx context.Context) error {
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, abort)
	err := c.River.Start(life)
	if !detach() {
		return ctx.Err()
	}
	return err
}

// Listen adds a queue, with how many of its jobs may be worked at once.
func (c *Client) Listen(queue string, atOnce int) error {
	if err := c.River.Queues().Add(queue, river.QueueConfig{MaxWorkers: atOnce}); err != nil {
		return fmt.Errorf("listen on queue %q: %w", queue, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queues = append(c.queues, queue)
	return nil
}

var queueName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

// CheckRoute tests a queue name and a priority against River's rules.
func CheckRoute(queue string, priority int) error {
	if len(queue) > 64 || !queueName.MatchString(queue) {
		return fault.New(fault.Invalid, "queue %.80q is not usable: use up to 64 lower-case letters and digits, joined by _ or -", queue)
	}
	if priority < 1 || priority > 4 {
		return fault.New(fault.Invalid, "priority %d is out of range: use 1 (first) to 4 (last)", priority)
	}
	return nil
}
