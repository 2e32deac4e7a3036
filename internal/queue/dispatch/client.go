// Package dispatch is where Towpath meets River: the client, the dispatch of
// each job kind, prompt timers, and the repair of jobs that were lost.
package dispatch

import (
	"regexp"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/jobs"
)

// Client is an engine's River client and its dispatch table.
type Client struct {
	// River is on the application's pool, and is never started. [Client.Fetcher] has the same id, and works the jobs.
	River   *river.Client[pgx.Tx]
	Workers *river.Workers

	db    *pg.DB
	bus   *notify.Bus
	log   *zap.Logger
	kinds []string
	id    string

	maintenanceAtOnce int

	mu       sync.Mutex
	pollOnly bool
	fetcher  *river.Client[pgx.Tx]
	pools    []*pgxpool.Pool // of the fetcher, and of any that it replaced
	closed   bool
	handlers map[jobs.Kind]Handler
	queues   []string
	byID     map[int64]int // jobs being worked here
	byRow    map[rowOf]int // the same
	alarms   map[alarm]struct{}

	slots    map[string]*slots // by queue
	byName   map[Name]int      // work in place
	inPlace  sync.WaitGroup
	stopping bool

	// Only the reaper's goroutine touches these.
	suspects map[int64]time.Time
	cursors  map[string]sweepCursor
}

// New builds a client whose id is also the name of its process's lease.
func New(db *pg.DB, bus *notify.Bus, log *zap.Logger, id string, pollOnly bool, maintenanceAtOnce int) (*Client, error) {
	c := &Client{
		Workers: river.NewWorkers(), db: db, bus: bus, log: log, id: id, pollOnly: pollOnly, maintenanceAtOnce: maintenanceAtOnce,
		handlers: map[jobs.Kind]Handler{}, queues: []string{jobs.QueueMaintenance},
		byID: map[int64]int{}, byRow: map[rowOf]int{}, alarms: map[alarm]struct{}{}, cursors: map[string]sweepCursor{},
		slots: map[string]*slots{}, byName: map[Name]int{},
	}
	c.registerKinds()
	var err error
	c.River, err = c.newRiver(db.Pool, pollOnly)
	return c, err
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
