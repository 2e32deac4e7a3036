package engine

import (
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Context is a workflow's way to its durable calls. It belongs to the goroutine
// that it was given to: use it neither inside a step nor in another branch.
//
// It is not a context.Context, since work that needs one belongs in a [Step].
type Context struct {
	a         *activation
	path      string
	log       *branchLog
	scope     *scope
	slot      *slots // if this is an item of a Map
	resumed   bool   // and one that an earlier pass started, with nothing but replay behind it in this one
	goroutine atomic.Int64

	inStep  atomic.Bool
	silent  atomic.Bool // replaying
	exiting bool        // the goroutine is running its deferred functions for the last time

	counts  map[counted]int
	patches map[string]bool
	lastErr error // of the latest durable call
}

type counted struct{ family, name string }

// newContext returns the context of a branch. The caller holds mu.
func (a *activation) newContext(parent *Context, path string, owner *entry, s *scope) *Context {
	w := &Context{a: a, path: path, log: a.journal.log(path), scope: s, counts: map[counted]int{}}
	w.log.owner = owner
	replaying := a.wasParked
	if parent != nil {
		w.patches, replaying = maps.Clone(parent.patches), parent.silent.Load()
	}
	w.silent.Store(replaying || w.log.ahead())
	return w
}

// spawn runs a branch on a goroutine of its own. The caller holds mu.
func (a *activation) spawn(w *Context, run func(*Context)) {
	if a.exit != nil {
		return
	}
	a.live++
	a.busy++
	go func() {
		returned := false
		defer func() {
			if p := recover(); p != nil {
				_ = a.block("panic in the workflow: %v\nFix the code, then retry the run.\n\n%s", p, debug.Stack())
			} else if !returned && a.life.Err() == nil {
				_ = a.block("the workflow called runtime.Goexit, as t.Fatal does: return an error instead")
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			a.busy--
			switch a.live--; a.live {
			case 0:
				close(a.gone)
			case 1:
				a.publish(topicAlone)
			}
			if a.busy == 0 {
				a.nudge()
			}
		}()
		w.goroutine.Store(goid.Get())
		run(w)
		returned = true
	}()
}

// exit unwinds the branch. Neither an error check nor recover can mistake that for a failure.
func (w *Context) exit() {
	w.exiting = true
	runtime.Goexit()
}

func (w *Context) exitIfUnwinding() {
	if w.a.life.Err() != nil {
		w.exit()
	}
}

// check ends the branch on an error from the database.
func (w *Context) check(err error) {
	if err != nil {
		w.a.trouble(err)
		w.exit()
	}
}

// blockRun ends the branch, and blocks the run until its code is repaired.
func (w *Context) blockRun(format string, args ...any) {
	_ = w.a.block(format, args...)
	w.exit()
}

func (w *Context) undecodable(what string, err error) {
	w.blockRun("%s cannot be read: %v. Nothing is lost: change the type so that it decodes, then retry the run", what, err)
}

// errUnwinding is seen only by deferred functions.
var errUnwinding = NewError("unwinding", "the run is being unwound, so durable calls in its deferred functions do nothing")

// usable reports whether a durable call may be made on this context, from here and now.
func (w *Context) usable(kind, name string) error {
	if goid.Get() != w.goroutine.Load() {
		where, fix := "from another goroutine or branch", "start branches with engine.Go or engine.Map, and use the *Context that each is given"
		if w.inStep.Load() {
			where, fix = "inside a step, or from another goroutine during one", "move the call out of the step's function, or start a branch with engine.Go"
		}
		return w.a.block("%s %q used a *Context %s: %s, then retry the run", kind, name, where, fix)
	}
	if w.exiting {
		return errUnwinding
	}
	w.exitIfUnwinding()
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

// RunID returns the id of the run.
func (w *Context) RunID() string { return w.a.run.ID }

// Tenant returns the tenant that the run belongs to.
func (w *Context) Tenant() string { return w.a.run.Tenant }

// Headers returns a copy of the headers that the run was started with.
func (w *Context) Headers() Headers { return maps.Clone(w.a.headers) }

// ScheduledAt returns when the run was meant to start: its [StartAt], or else when it was created.
func (w *Context) ScheduledAt() time.Time { return w.a.run.ScheduledAt }

// Logger returns a logger that names the run, and is silent while the branch replays.
func (w *Context) Logger() *zap.Logger {
	run := w.a.run
	return w.a.core.Log.
		WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return replayCore{core, &w.silent, w.a.offline} })).
		With(zap.String("tenant", run.Tenant), zap.String("workflow", run.Workflow), zap.String("run", run.ID))
}

type replayCore struct {
	zapcore.Core

	silent  *atomic.Bool
	offline bool
}

func (c replayCore) With(fields []zapcore.Field) zapcore.Core {
	return replayCore{c.Core.With(fields), c.silent, c.offline}
}

func (c replayCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.silent.Load() || c.offline {
		return checked
	}
	return c.Core.Check(e, checked)
}

// describe names an entry for a person.
func describe(e *entry) string {
	text := fmt.Sprintf("%s %q", e.Kind, e.Name)
	if e.Occurrence > 0 {
		text += fmt.Sprintf(" (number %d of that name)", e.Occurrence+1)
	}
	if e.Branch != "" {
		text += " in branch " + e.Branch
	}
	return text
}
