package replay

import (
	"maps"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Branch is one line of control in a workflow, with a key space of its own. Durable calls are made on it,
// from the goroutine that it was given to.
type Branch struct {
	a       *Activation
	path    string
	log     *branchLog
	scope   *scope
	thread  *thread
	slot    *slots // if this is an item of a Map
	resumed bool   // and one that an earlier activation started, which so far has only replayed

	goroutine int64
	inStep    bool
	exiting   bool        // the goroutine is running its deferred functions for the last time
	silent    atomic.Bool // replaying; loggers read it without the lock

	counts     map[counted]int
	patches    map[string]patchAnswer
	step       *Step      // while one is being reached
	lost       int        // executions of its next step that may have been cut short
	receivedAt time.Time  // when the latest value that it was given had been sent
	lastErr    error      // of the latest durable call
	undoing    bool       // it is a compensation's, or lies beneath one
	lastWork   *entry     // its latest step or side effect
	begun      *OpenStep  // while the branch is lent to one
	polls      []lastPoll // the latest durable calls, for as long as they only found mailboxes empty
}

type counted struct{ family, name string }

func (a *Activation) newBranch(parent *Branch, path string, owner *entry, s *scope) *Branch {
	b := &Branch{a: a, path: path, log: a.journal.log(path), scope: s, counts: map[counted]int{}}
	b.log.owner = owner
	replaying := a.Parked
	b.lost = a.Interruptions
	if parent != nil {
		b.undoing = parent.undoing
		b.patches, b.lost, replaying = maps.Clone(parent.patches), parent.lost, parent.silent.Load()
	}
	b.silent.Store(replaying || b.log.ahead())
	return b
}

// spawn calls run on a goroutine of its own, with the lock held. The branch's time starts at the given one.
func (a *Activation) spawn(b *Branch, at time.Time, run func(*Branch)) *thread {
	b.thread = &thread{at: at}
	if a.exit != nil {
		return b.thread
	}
	a.live++
	a.busy++
	a.activate(b.thread)
	go func() {
		returned := false
		b.lock()
		defer b.unlock()
		defer func() {
			if p := recover(); p != nil {
				_ = a.block("panic in the workflow: %v\nFix the code, then retry the run.\n\n%s", p, debug.Stack())
			} else if !returned && a.exit == nil {
				_ = a.block("the workflow called runtime.Goexit, as t.Fatal does: return an error instead")
			}
			b.abandonOpenStep()
			b.goroutine = 0
			a.retire(b.thread)
		}()
		b.goroutine = goid.Get()
		run(b)
		returned = true
	}()
	return b.thread
}

// retire forgets a goroutine that is ending.
func (a *Activation) retire(t *thread) {
	a.busy--
	a.live--
	switch a.live {
	case 0:
		close(a.gone)
	case 1:
		a.publish(topicAlone)
	}
	a.deactivate(t)
	if a.busy == 0 {
		a.nudge()
	}
}

func (b *Branch) lock() {
	if b.a.Yield != nil {
		b.a.Yield(b.path)
	}
	b.a.mu.Lock()
}

func (b *Branch) unlock() { b.a.mu.Unlock() }

// outside calls fn without the lock. It has the lock again however fn ends, a panic included.
func (b *Branch) outside(fn func()) {
	b.unlock()
	defer b.lock()
	fn()
}

// exit unwinds the branch. Neither an error check nor recover can mistake that for a failure.
func (b *Branch) exit() {
	b.exiting = true
	runtime.Goexit()
}

func (b *Branch) exitIfUnwinding() {
	if b.a.exit != nil {
		b.exit()
	}
}

// check ends the activation, and the branch, on an error from the host.
func (b *Branch) check(err error) {
	if err != nil {
		b.a.end(Exit{Ending: HostFailed, Err: err})
		b.exit()
	}
}

// blockRun ends the branch, and blocks the run until its code is repaired.
func (b *Branch) blockRun(format string, args ...any) {
	_ = b.a.block(format, args...)
	b.exit()
}

func (b *Branch) undecodable(what string, err error) {
	b.blockRun("%s cannot be read: %v. Nothing is lost: change the type so that it decodes, then retry the run. "+
		"A renamed field can keep its old key in a json tag", what, err)
}

// errUnwinding is seen only by deferred functions.
var errUnwinding = &fault.Error{Code: "unwinding", Message: "the run is being unwound, so durable calls in its deferred functions do nothing"}

// usable reports whether a durable call may be made on this branch, from here and now.
func (b *Branch) usable(kind, name string) error {
	if b.begun != nil && goid.Get() == b.begun.owner {
		b.abandonOpenStep()
	}
	if goid.Get() != b.goroutine {
		where, fix := "from another goroutine or branch", "start branches with engine.Go or engine.Map, and use the *Context that each is given"
		if b.inStep {
			where, fix = "inside a step, or from another goroutine during one", "move the call out of the step's function, or start a branch with engine.Go"
		}
		return b.a.block("%s %q used a *Context %s: %s, then retry the run", kind, name, where, fix)
	}
	if b.exiting {
		return errUnwinding
	}
	b.exitIfUnwinding()
	return nil
}

// panicking reports whether the caller is a deferred function that a panic is running.
func panicking() bool {
	var pcs [64]uintptr
	for _, pc := range pcs[:runtime.Callers(2, pcs[:])] {
		if pc-gopanic < gopanicSpan && runtime.FuncForPC(pc-1).Entry() == gopanic {
			return true
		}
	}
	return false
}

// Far more than the size of runtime.gopanic. It only spares most frames the look-up.
const gopanicSpan = 1 << 14

var gopanic = func() (entry uintptr) {
	defer func() {
		_ = recover()
		pc, _, _, _ := runtime.Caller(1)
		entry = runtime.FuncForPC(pc).Entry()
	}()
	panic("where is runtime.gopanic?")
}()

// Run returns the branch's run, which the caller must not change.
func (b *Branch) Run() *Run { return &b.a.Run }

// Headers returns the run's headers, which the caller must not change.
func (b *Branch) Headers() map[string]string { return b.a.headers }

// Fingerprints returns the activation's.
func (b *Branch) Fingerprints() *payload.Fingerprints { return &b.a.fingerprints }

// MaxPayload returns the most bytes of JSON in one value.
func (b *Branch) MaxPayload() int { return b.a.MaxPayload }

// Logger returns a logger that names the run, and is silent while the branch replays.
func (b *Branch) Logger() *zap.Logger {
	run := b.Run()
	return b.a.Log.
		WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return mutedCore{core, &b.silent} })).
		With(zap.String("tenant", run.Tenant), zap.String("workflow", run.Workflow), zap.String("run", run.ID))
}

type mutedCore struct {
	zapcore.Core

	muted *atomic.Bool
}

func (c mutedCore) With(fields []zapcore.Field) zapcore.Core {
	return mutedCore{c.Core.With(fields), c.muted}
}

func (c mutedCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.muted.Load() {
		return checked
	}
	return c.Core.Check(e, checked)
}
