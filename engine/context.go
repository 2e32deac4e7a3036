package engine

import (
	"maps"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/replay"
)

// Context is a workflow's way to its durable calls. It belongs to the goroutine
// that it was given to: use it neither inside a step nor in another branch.
//
// It is not a context.Context, since work that needs one belongs in a [Step].
type Context struct {
	_     [0]func() // not comparable
	inner *replay.Branch
}

func newContext(b *replay.Branch) *Context { return &Context{inner: b} }

func (w *Context) branch() *replay.Branch { return w.inner }

// RunID returns the id of the run.
func (w *Context) RunID() string { return w.branch().Run().ID }

// Tenant returns the tenant that the run belongs to.
func (w *Context) Tenant() string { return w.branch().Run().Tenant }

// Headers returns a copy of the headers that the run was started with.
func (w *Context) Headers() Headers { return maps.Clone(w.branch().Headers()) }

// ScheduledAt returns when the run was meant to start: its [StartAt], or else when it was created.
func (w *Context) ScheduledAt() time.Time { return w.branch().Run().ScheduledAt }

// Logger returns a logger that names the run, and is silent while the branch replays.
func (w *Context) Logger() *zap.Logger { return w.branch().Logger() }

// Now returns the database's time when the call was first reached, in UTC.
func Now(w *Context) time.Time { return w.branch().Now() }

// inherit adds the run's headers to the options of something that it starts.
func (w *Context) inherit(o options) options {
	o.Headers = Headers(w.branch().Headers()).over(o.Headers)
	return o
}
