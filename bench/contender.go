package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// task is the input of the one workflow that every engine runs.
// Each step, effect and child adds one to Seed, and a signal its value.
type task struct {
	Seed     int           `json:"seed"`
	Steps    int           `json:"steps"`
	Effects  int           `json:"effects,omitempty"` // made after the first step
	Children int           `json:"children,omitempty"`
	Signal   bool          `json:"signal,omitempty"`
	Sleep    time.Duration `json:"sleep,omitempty"`
}

// The tasks of the bursts. An order is a step, two effects and a step.
var (
	order           = task{Steps: 2, Effects: 2}
	threeEmptySteps = task{Steps: 3}
)

func (t task) seeded(seed int) task {
	t.Seed = seed
	return t
}

// additions is how many times a run adds one.
func (t task) additions() int { return t.Steps + t.Effects + t.Children }

type answer struct {
	Sum  int           `json:"sum"`
	Late time.Duration `json:"late,omitempty"` // from the step before the sleep to the one after, less the sleep
}

const signalValue = 7

func (t task) check(id string, got answer, err error) error {
	want := t.Seed + t.additions()
	if t.Signal {
		want += signalValue
	}
	switch {
	case err != nil:
		return err
	case got.Sum != want:
		return fmt.Errorf("run %s gave %d, not %d", id, got.Sum, want)
	case got.Late < -time.Millisecond: // DBOS stores whole milliseconds
		return fmt.Errorf("run %s woke %s early", id, -got.Late)
	}
	return nil
}

// durable is what the workflow needs of an engine.
type durable struct {
	add     func(n int) (int, error)
	call    func(n int) (int, error) // the same, as an effect if the engine has them
	child   func(task) (wait func() (answer, error))
	now     func() (time.Time, error)
	sleep   func(time.Duration) error
	receive func() (int, error)
}

func (t task) run(d durable) (a answer, err error) {
	a.Sum = t.Seed
	for i := range t.Steps + t.Effects {
		add := d.add
		if 1 <= i && i <= t.Effects {
			add = d.call
		}
		if a.Sum, err = add(a.Sum); err != nil {
			return a, err
		}
	}
	children := make([]func() (answer, error), t.Children)
	for i := range children {
		children[i] = d.child(task{Seed: 1})
	}
	for _, wait := range children {
		got, err := wait()
		if err != nil {
			return a, err
		}
		a.Sum += got.Sum
	}
	if t.Signal {
		n, err := d.receive()
		return answer{Sum: a.Sum + n}, err
	}
	if t.Sleep == 0 {
		return a, nil
	}
	before, err := d.now()
	if err == nil {
		err = d.sleep(t.Sleep)
	}
	if err != nil {
		return a, err
	}
	after, err := d.now()
	a.Late = after.Sub(before) - t.Sleep
	return a, err
}

func addOne(n int) (int, error)                    { return n + 1, nil }
func readClock(context.Context) (time.Time, error) { return time.Now(), nil }

// contender is an engine with a worker. Its other methods decide what work it can be given.
type contender interface{ close() }

type (
	runner interface {
		// start returns once the run is stored, with a way to wait for its answer.
		start(ctx context.Context, id string, t task) (wait func() (answer, error), err error)
		// drain returns once every run that was started is stored as finished.
		drain(ctx context.Context) error
	}
	// inspectable keeps its runs where the benchmark can read them.
	inspectable interface {
		// checkStored checks that these runs are stored as completed, each with all that the task asks for.
		checkStored(ctx context.Context, ids []string, t task) error
	}
	transactional interface {
		runner
		startTx(ctx context.Context, tx pgx.Tx, id string, t task) (wait func() (answer, error), err error)
	}
	signalled interface {
		runner
		signal(ctx context.Context, id string) error
	}
	// outbox has work with no steps: effects, or plain jobs.
	outbox interface {
		enqueue(ctx context.Context, tx pgx.Tx, id string) error
		// drainOutbox returns once all are stored as done.
		drainOutbox(ctx context.Context) error
		// checkOutbox checks that so many were done, each once.
		checkOutbox(ctx context.Context, n int) error
	}
)

// entrant is a column of the table.
type entrant struct {
	key, title string
	// share divides the amount of work, for an engine that would take minutes.
	share int
	open  func(context.Context, *database) (contender, error)
}

var entrants = []entrant{
	{"towpath", "Towpath", 1, openTowpath},
	{"dbos", "DBOS", 1, openDBOS(true)},
	{"dbos-direct", "DBOS, no queue", 1, openDBOS(false)},
	{"temporal", "Temporal (SQLite, a tenth of the work)", 10, openTemporal},
	{"river", "River", 1, openRiver},
	{"insert", "INSERT", 1, openInserts},
}

const starters = 16

// fanOut calls fn for each of n numbers, from all the starters.
func fanOut(ctx context.Context, n int, fn func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	var group errgroup.Group
	for range starters {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := fn(ctx, i); err != nil {
					next.Store(int64(n))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

var lastID atomic.Int64

func newID() string { return fmt.Sprintf("run-%09d", lastID.Add(1)) }
