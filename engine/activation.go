package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// activation is one pass over a workflow function, from the top.
//
// Each branch runs on a goroutine of the engine's. The job's goroutine
// supervises them: it brings them news, and parks the run when all are blocked.
type activation struct {
	core    *core
	pk      int64
	run     runs.Run
	headers Headers
	handler *workflowHandler
	offline bool // checking a history: nothing may be written or run

	life   context.Context // ends when the pass is being unwound
	unwind context.CancelFunc
	io     context.Context // for writes; outlasts life, so that a step that just made it is kept
	hangUp context.CancelFunc

	changed chan struct{} // the supervisor should look again
	gone    chan struct{} // closed when every branch's goroutine has ended

	mu      sync.Mutex
	claim   lease.Claim
	clock   pg.Clock
	journal *journal
	exit    *departure // once set, the pass is over
	scheduler

	wasParked bool // the last pass ran every branch until it was blocked
	draining  bool // branches halt before new work, and the run is handed on
	halted    string
	doubles   map[*entry]*entry // new calls that are held back, and the recorded ones that they look like
	guesses   int               // how much new work an offline pass may still pretend to do

	body      *scope
	cancelled *Error // why the run itself is cancelled
	undo      compensations
	children  map[*promise]struct{} // attached, and not known to have ended
	adopted   []*entry              // of every attached child that was unfinished in this pass
	failures  map[*Error]*entry     // where each error that the code has seen was recorded
	readers   map[*entry][]*entry   // by branch or child: the branches that got its outcome
	published []*entry              // of the state that was set once the code had seen an error
}

// departure is how a pass ends.
type departure struct {
	runs.Exit

	fenced bool   // the run is someone else's already
	crash  string // counts towards blocking the run
}

// workRun is the job of a run: claim it, and take it as far as it goes.
func (c *core) workRun(ctx context.Context, job dispatch.Job) error {
	term, err := c.keeper.Term(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := term.Bind(ctx)
	defer cancel()
	// Before the claim, since a mark can follow it at once.
	marks := c.Bus.Subscribe(runs.OwnerHint(job.Row))
	defer marks.Close()

	claimed, err := c.Runs.Claim(ctx, job)
	switch {
	case err != nil:
		return err
	case claimed.Verdict == runs.Unhandled:
		handled, snooze := job.PutBack(ctx, claimed.Run.Workflow)
		if !handled {
			_ = c.Runs.NoteUnhandled(ctx, job.Row, unhandledNote("workflow", claimed.Run.Workflow)) // the next delivery tries again
		}
		return snooze
	case claimed.Verdict != runs.Owned:
		return nil
	}

	a, err := c.activate(ctx, claimed)
	if err != nil {
		_, departErr := c.depart(ctx, claimed.Claim, departure{Exit: runs.Exit{Status: runs.Pending}})
		return errors.Join(err, departErr)
	}
	kept, err := a.supervise(ctx, marks.C)
	if !kept {
		a.dismiss()
	}
	return err
}

func unhandledNote(what, name string) string {
	return fmt.Sprintf("no worker handles %s %q: start one that does", what, name)
}

// activate resumes the pass that was parked in this process, or begins a new one.
func (c *core) activate(ctx context.Context, claimed *runs.Claimed) (*activation, error) {
	if a := c.warm.take(ctx, claimed.Claim.PK); a != nil {
		resumed, err := a.resume(ctx, claimed)
		if resumed {
			return a, nil
		}
		a.dismiss()
		if err != nil {
			return nil, err
		}
	}
	var entries []runs.Entry
	if claimed.Claim.Epoch > 1 {
		var err error
		if entries, err = c.Runs.Journal(ctx, claimed.Claim.PK, claimed.Run.JournalFrom); err != nil {
			return nil, err
		}
	}
	a := c.newActivation(claimed, entries)
	a.begin()
	return a, nil
}

func (c *core) newActivation(claimed *runs.Claimed, entries []runs.Entry) *activation {
	a := &activation{
		core: c, pk: claimed.Claim.PK, run: claimed.Run, headers: decodeHeaders(claimed.Run.Headers),
		claim: claimed.Claim, clock: claimed.Clock, wasParked: claimed.Parked,
		handler: c.registry.workflows[claimed.Run.Workflow], journal: newJournal(claimed.Run.JournalFrom, entries),
		changed: make(chan struct{}, 1), gone: make(chan struct{}),
	}
	a.life, a.unwind = context.WithCancel(context.Background())
	a.io, a.hangUp = context.WithCancel(context.Background())
	a.body = newScope(a.life)
	return a
}

// begin starts the workflow function.
func (a *activation) begin() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.run.Cancelled {
		a.cancelRun(errRunCancelled)
	}
	a.passTime()
	a.spawn(a.newContext(nil, "", nil, a.body), a.main)
}

// resume hands a new claim to a pass that is still in memory, with whatever other workers have recorded since.
func (a *activation) resume(ctx context.Context, claimed *runs.Claimed) (bool, error) {
	if claimed.Run.OutOfTurn || claimed.Run.Generation != a.run.Generation || !claimed.Run.Deadline.Equal(a.run.Deadline) {
		return false, nil
	}
	var missed []runs.Entry
	undisturbed := claimed.Claim.Epoch == a.claim.Epoch+1 && claimed.Parked
	if !undisturbed {
		var err error
		if missed, err = a.core.Runs.Journal(ctx, a.pk, a.journal.stored); err != nil {
			return false, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.exit != nil || !a.journal.catchUp(missed) {
		return false, nil
	}
	a.claim, a.clock = claimed.Claim, claimed.Clock
	if claimed.Run.Cancelled {
		a.cancelRun(errRunCancelled)
	}
	if len(missed) > 0 {
		a.wasParked = claimed.Parked
		for w := range a.blocked {
			if w.behind = true; w.caughtUp != nil {
				w.caughtUp()
			}
		}
	}
	if !undisturbed {
		a.pokeAll()
	}
	a.deliver(claimed.Topics)
	return true, nil
}

// abort ends the pass, unless something else has already.
func (a *activation) abort(d departure) {
	a.mu.Lock()
	if a.exit == nil {
		a.exit = &d
	}
	a.mu.Unlock()
	a.unwind()
	a.nudge()
}

// handBack ends the pass for a reason that is no fault of the run's.
func (a *activation) handBack() { a.abort(departure{Exit: runs.Exit{Status: runs.Pending}}) }

// block ends the pass because the code needs repair.
func (a *activation) block(format string, args ...any) *Error {
	return a.blockWith(fault.New(fault.Blocked, format, args...))
}

func (a *activation) blockWith(err *Error) *Error {
	a.abort(departure{Exit: runs.Exit{Status: runs.Blocked, Error: fault.Encode(err)}})
	return err
}

// trouble ends the pass after an error from the database. Workflow code never sees one.
func (a *activation) trouble(err error) {
	switch {
	case errors.Is(err, runs.ErrFenced):
		a.abort(departure{fenced: true})
	case a.life.Err() != nil:
	case pg.Hopeless(err):
		_ = a.block("the database refused a write of this run: %v", err)
	default:
		a.core.Log.Warn("run handed back after a database error", zap.String("run", a.run.ID), zap.Error(err))
		a.handBack()
	}
}

func (a *activation) nudge() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// dismiss unwinds the branches, and waits a little for them to go.
func (a *activation) dismiss() {
	defer a.hangUp()
	a.handBack()
	select {
	case <-a.gone:
	case <-time.After(grace):
	}
}

// depart gives up a claim, and reports whether that was still its to give. If it fails, the reaper finds a row that nobody is working on.
func (c *core) depart(ctx context.Context, claim lease.Claim, d departure) (left bool, err error) {
	ctx, cancel := outlast(ctx, lastWordTime)
	defer cancel()
	switch d.Claim = claim; {
	case d.fenced:
		return false, nil
	case d.crash != "":
		err = c.Runs.Crashed(ctx, claim, d.crash)
	default:
		_, err = c.Runs.Leave(ctx, d.Exit)
	}
	if errors.Is(err, runs.ErrFenced) {
		return false, nil
	}
	return err == nil, err
}

func (a *activation) now() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.clock.Now()
}

// identify returns hex digits that belong to one entry of one generation of one
// run, and to no later run that reuses the id.
func (a *activation) identify(key runs.EntryKey) string {
	return payload.Hash(a.run.Tenant, a.run.ID, strconv.FormatInt(a.run.CreatedAt.UnixMicro(), 10),
		strconv.Itoa(a.run.Generation), key.Branch, key.Name, strconv.Itoa(key.Occurrence))
}

// deriveID names the effect or child that an entry starts.
func (a *activation) deriveID(key runs.EntryKey) string {
	return payload.Derive(a.run.ID+"/"+key.Name, "-"+a.identify(key)[:16])
}
