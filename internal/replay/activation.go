package replay

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Config is what an activation starts from.
type Config struct {
	Run      Run
	Workflow *Workflow
	Host     Host
	Log      *zap.Logger

	MaxJournal int
	MaxPayload int

	// Parked says that the last activation ran every branch until it was blocked.
	Parked bool
	// Untouched says that none of the run's code has run, so none need run if it is cancelled.
	Untouched bool

	// Interruptions counts the activations that were cut short since the last row was recorded.
	Interruptions int
	// Yield, if set, is called by a branch before it takes the lock. A simulator uses it to choose which goes next.
	Yield func(branch string)
}

// Activation is one run of a workflow function from the top.
type Activation struct {
	Config

	headers      map[string]string
	fingerprints payload.Fingerprints

	life   context.Context // ends when the activation does, which unwinds its branches
	unwind context.CancelFunc
	writes context.Context // outlasts life, so that a step that has just finished is recorded
	hangUp context.CancelFunc

	changed chan struct{}
	gone    chan struct{}

	mu sync.Mutex // guards the rest, and all that it points to
	scheduler

	journal *journal
	exit    *Exit // once set, the activation is over
	root    *thread

	draining  bool              // branches halt before new work, and the run goes to another worker
	halted    string            // the call at which one has
	dry       *dryRun           // set if the journal is only being read
	inSteps   int               // steps that have begun, and whose outcomes are not recorded
	doubles   map[*entry]*entry // new calls that are held back, and the recorded ones that they look like
	starved   bool              // a child has been found unable to begin
	returned  bool              // the workflow function has, and what is left is its ending
	body      *scope
	cancelled *fault.Error // why the run itself is cancelled

	undo     compensations
	children map[*Future]struct{}   // attached, and not known to have ended or been cancelled
	futures  map[string]cancellable // by path
	adopted  []*entry               // of every attached child that was unfinished in this activation

	// What a retry of the run would reopen.
	failures     map[*fault.Error]*entry // where each error that the code has seen was recorded
	readers      map[*entry][]*entry     // by branch or child: the branches that got its outcome
	afterFailure []*entry                // of the state that was set, and the futures that were cancelled, once the code had seen an error
}

// Ending is the way in which an activation ends.
type Ending int

// The endings.
const (
	RunReleased Ending = iota // it is to be taken up again, at DueAt if that is set
	RunCompleted
	RunFailed
	RunCancelled
	RunContinued // as new, with NextInput
	RunBlocked   // its code needs repair
	HostFailed   // with Err
)

// Exit is how an activation has ended, and what is to be stored about its run.
type Exit struct {
	Ending Ending
	Output []byte
	Error  []byte
	Note   string
	Reopen []int64 // the rows that a retry reopens; nil if the run must not be retried
	DueAt  time.Time
	Err    error

	NextInput []byte
	LastSeq   int64 // the next generation's journal follows this
}

// New returns an activation over the rows of a journal. It runs nothing until [Activation.Begin].
func New(cfg Config, rows []Entry) *Activation {
	a := &Activation{
		Config: cfg, journal: newJournal(cfg.Run.JournalFrom, rows),
		changed: make(chan struct{}, 1), gone: make(chan struct{}),
	}
	if cfg.Run.Headers != nil {
		_ = json.Unmarshal(cfg.Run.Headers, &a.headers) // they were checked before they were stored
	}
	a.life, a.unwind = context.WithCancel(context.Background())
	a.writes, a.hangUp = context.WithCancel(context.Background())
	a.body = newScope(a.life)
	return a
}

// Headers returns the run's headers, which the caller must not change.
func (a *Activation) Headers() map[string]string { return a.headers }

// Begin starts the workflow function.
func (a *Activation) Begin() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.Run.Cancelled {
		a.cancelRun(errRunCancelled)
	}
	a.passTime()
	root := a.newBranch(nil, "", nil, a.body)
	a.root = a.spawn(root, later(a.Run.CreatedAt, a.Run.ScheduledAt), (*Branch).main)
}

// State is where an activation stands.
type State struct {
	Exit *Exit     // set once it is over
	Idle bool      // every branch is blocked, and none will move until something is delivered
	Due  time.Time // when time alone gives it something to do, or zero
	// Unseal has the topics of mailboxes that the run's ending waits on. If they are sealed, its host must let their senders in again.
	Unseal []string
}

// State returns where the activation stands. One that is idle, and that no news could move, ends here.
func (a *Activation) State() State {
	a.mu.Lock()
	defer a.mu.Unlock()
	idle := a.busy == 0
	if idle && a.exit == nil {
		a.endIfStuck()
	}
	return State{Exit: a.exit, Idle: idle, Due: a.nextDue(), Unseal: a.sealedButAwaited()}
}

func (a *Activation) endIfStuck() {
	switch {
	case a.halted != "":
		a.end(Exit{Ending: RunReleased})
	case len(a.doubles) > 0:
		a.blockForDouble()
	case a.starved:
		if why := a.root.starvation(); why != "" {
			// That is a forecast. The mark has the run tried again if its child goes on after all.
			starved := fault.New(fault.Blocked, "%s", why)
			starved.Details = []byte(`{"starved":true}`)
			_ = a.blockWith(starved)
		}
	}
}

// Changed has a value when State may have changed.
func (a *Activation) Changed() <-chan struct{} { return a.changed }

// Gone is closed when every branch's goroutine has ended.
func (a *Activation) Gone() <-chan struct{} { return a.gone }

// Deliver passes news, and the time, on to the branches.
func (a *Activation) Deliver(topics []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.deliver(topics)
}

// Wake is what has happened to a run while its activation was parked in memory.
type Wake struct {
	Cancelled bool
	Topics    []string

	// Disturbed says that others have had the run meanwhile. They recorded Missed, and Parked is as in Config.
	Disturbed bool
	Missed    []Entry
	Parked    bool
}

// Resume lets an idle activation go on. If it reports false, the run needs a new one.
func (a *Activation) Resume(w Wake) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.exit != nil || !a.journal.catchUp(w.Missed) {
		return false
	}
	if w.Cancelled {
		a.cancelRun(errRunCancelled)
	}
	if len(w.Missed) > 0 {
		a.Parked = w.Parked
		for waiter := range a.blocked {
			waiter.behind = true
			if waiter.caughtUp != nil {
				waiter.caughtUp()
			}
		}
	}
	for _, row := range w.Missed {
		if row.Kind == KindCancel {
			a.cancelFuture(string(row.Digest))
		}
	}
	if w.Disturbed {
		a.pokeAll()
	}
	a.deliver(w.Topics)
	return true
}

// Drain has each branch halt before its next new work. Once all are blocked, the run is released.
func (a *Activation) Drain() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.draining = true
}

// End ends the activation and unwinds its branches, unless it is over already. Commits under way go on until Close.
func (a *Activation) End(exit Exit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.end(exit)
}

// Close gives up on the steps and commits that an ended activation still has under way.
func (a *Activation) Close() { a.hangUp() }

// Size is how much an activation holds.
type Size struct {
	Entries, Branches int
	Bytes             int // of all the values that its code has been given, and may still hold
	Draining          bool
}

// Size returns how much the activation holds.
func (a *Activation) Size() Size {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Size{Entries: a.journal.count, Branches: a.live, Bytes: a.journal.bytes + len(a.Run.Input), Draining: a.draining}
}

// StepWasCut reports whether an activation that is over has left a step with no outcome.
func (a *Activation) StepWasCut() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inSteps > 0
}

// LastSeq returns the seq of the last row that the activation knows of.
func (a *Activation) LastSeq() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.journal.stored
}

func (a *Activation) end(exit Exit) {
	if a.exit == nil {
		a.exit = &exit
	}
	a.unwind()
	a.nudge()
}

// block ends the activation because the code needs repair.
func (a *Activation) block(format string, args ...any) *fault.Error {
	return a.blockWith(fault.New(fault.Blocked, format, args...))
}

func (a *Activation) blockWith(err *fault.Error) *fault.Error {
	a.end(Exit{Ending: RunBlocked, Error: fault.Encode(err)})
	return err
}

func (a *Activation) nudge() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *Activation) nextDue() (due time.Time) {
	if len(a.timers) > 0 {
		due = a.timers[0].due
	}
	if deadline := a.Run.Deadline; a.cancelled == nil && !deadline.IsZero() && (due.IsZero() || deadline.Before(due)) {
		due = deadline
	}
	return due
}

func (a *Activation) deliver(topics []string) {
	for _, topic := range topics {
		if topic == TopicCancel {
			a.cancelRun(errRunCancelled)
		}
		a.publish(topic)
	}
	a.passTime()
}

// passTime acts on every timer that is due.
func (a *Activation) passTime() {
	now := a.Host.Now()
	if deadline := a.Run.Deadline; !deadline.IsZero() && !now.Before(deadline) {
		a.cancelRun(errRunTimedOut)
	}
	for len(a.timers) > 0 && !now.Before(a.timers[0].due) {
		a.poke(a.timers[0])
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
