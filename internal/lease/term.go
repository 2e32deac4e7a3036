package lease

import (
	"context"
	"sync"
	"time"
)

// Term is an unbroken stretch of holding the lease. Work that began in a term ends with it.
type Term struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer

	mu    sync.Mutex
	until time.Time
}

func newTerm(until time.Time) *Term {
	t := &Term{until: until}
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	t.timer = time.AfterFunc(time.Until(until), func() { t.cancel(ErrLost) })
	return t
}

// Alive reports whether the term still holds. It reads the clock itself, since
// a process that was frozen may get here before its timers fire.
func (t *Term) Alive() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().After(t.until) {
		t.cancel(ErrLost)
	}
	return t.ctx.Err() == nil
}

// Bind returns a context that also ends with the term.
func (t *Term) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.ctx, func() { cancel(ErrLost) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (t *Term) extend(until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = until
	t.timer.Reset(time.Until(until))
}

func (t *Term) end() {
	t.timer.Stop()
	t.cancel(ErrLost)
}
