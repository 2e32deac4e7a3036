//go:build unix

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/scheduler"
)

// promises are what the customers were told, which is all that the checker knows of them.
type promises struct {
	accepted   []visit
	rolledBack []string
	forgotten  []string // orders that were stored before a break's lost time, and yet missing after it
	scheduled  bool
}

// visit is an order, and what its customer does about it.
type visit struct {
	order

	hesitates bool // places it once and rolls that back, under another id
	cancels   bool
	walksOut  bool          // if it cancels: holds back the last note, so that only the cancellation can end the run
	waits     bool          // if it cancels: does so only once it has been charged
	dawdle    time.Duration // between one thing and the next
	desks     []*seat       // where it places its order and sends its notes, if not in transactions of its own
	returning bool          // it was accepted before, and is gone through again after a break
}

func newVisit(r *rand.Rand, n int) visit {
	one := func(in int) bool { return r.IntN(in) == 0 }
	v := visit{
		order:     order{ID: fmt.Sprint("order-", n), Customer: r.IntN(200), Amount: 1 + r.Int64N(10_000), Declined: one(20), Returned: one(7)},
		hesitates: one(10), cancels: one(15), walksOut: one(2), dawdle: time.Duration(r.IntN(150)) * time.Millisecond,
	}
	if one(10) {
		v.Labels = 3
	}
	if one(5) {
		v.Batch = fmt.Sprint("batch-", n/10)
	}
	return v
}

// counter is where customers are served: the application's pool, and its engine.
type counter struct {
	*world

	pool   *pgxpool.Pool
	client *engine.Engine
	breaks int // how many there had been when it opened; it closes at the next
}

func (w *world) counterAt(pool *pgxpool.Pool) counter {
	return counter{world: w, pool: pool, client: w.clientOn(pool)}
}

// ownCounter serves on the world's own pool.
func (w *world) ownCounter() counter { return counter{world: w, pool: w.pool, client: w.client} }

func (c counter) closed() bool { return c.provider.breakCount() != c.breaks }

var (
	errRollBack = errors.New("roll back")
	errClosed   = errors.New("a break has closed the counter")
)

// transact repeats a transaction until its commit, or its rollback, is acknowledged.
// After a break it commits nothing, since what its customer did before may be gone.
func (c counter) transact(commit bool, work func(context.Context, pgx.Tx) error) error {
	acknowledged := false
	err := c.insist(func(ctx context.Context) error {
		if c.closed() {
			return nil
		}
		err := pgx.BeginFunc(ctx, c.pool, func(tx pgx.Tx) error {
			err := work(ctx, tx)
			switch {
			case c.closed():
				return errClosed
			case err != nil || commit:
				return err
			}
			return errRollBack
		})
		// The run has ended, as when its card was declined, and takes nothing more.
		if errors.Is(err, errRollBack) || errors.Is(err, engine.ErrConflict) {
			err = nil
		}
		acknowledged = err == nil
		return err
	})
	if err == nil && !acknowledged {
		return errClosed
	}
	return err
}

func (c counter) place(o order, commit bool) error {
	return c.transact(commit, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, c.schema.SQL(`INSERT INTO towpath.shop_order VALUES ($1) ON CONFLICT DO NOTHING`), o.ID)
		if err == nil {
			_, err = fulfil.StartTx(ctx, c.client, tx, o.ID, o)
		}
		return err
	})
}

func (c counter) tell(id string, n int, commit bool) error {
	return c.transact(commit, func(ctx context.Context, tx pgx.Tx) error {
		return note.SendTx(ctx, c.client, tx, id, n, engine.DuplicateKey(fmt.Sprint(n)))
	})
}

// ask places a visit's order or, given its number, sends one of its notes.
func (c counter) ask(v visit, note int) error {
	switch {
	case v.desks != nil:
		return c.askAtDesk(v.desks, errand{v.order, note})
	case note == 0:
		return c.place(v.order, true)
	}
	return c.tell(v.ID, note, true)
}

// awaitCharge returns once an order's card has been charged or declined.
func (c counter) awaitCharge(id string) error {
	for c.pause(250*time.Millisecond) && !c.closed() {
		// An error is an outage, and the next round tries again.
		effects, _, _ := c.client.ListEffects(c.ctx, engine.EffectFilter{RunID: id})
		if slices.ContainsFunc(effects, func(e engine.EffectInfo) bool { return !e.FinishedAt.IsZero() }) {
			return nil
		}
	}
	return errClosed
}

// serve does all that a customer does, and reports whether that was before a break cut it short.
func (c counter) serve(v visit) (served bool) {
	ghost := v.order
	ghost.ID += "-ghost"
	var steps []func() error
	add := func(when bool, step func() error) {
		if when {
			steps = append(steps, step)
		}
	}
	add(v.hesitates, func() error {
		c.promise(func(p *promises) { p.rolledBack = append(p.rolledBack, ghost.ID) })
		return c.place(ghost, false)
	})
	add(true, func() error {
		err := c.ask(v, 0)
		if err == nil && !v.returning {
			c.promise(func(p *promises) { p.accepted = append(p.accepted, v) })
		}
		return err
	})
	add(v.hesitates, func() error { return c.tell(v.ID, -1, false) })
	for n := range notesEach {
		add(n+1 < notesEach || !v.cancels || !v.walksOut, func() error { return c.ask(v, n+1) })
	}
	add(v.cancels && v.waits, func() error { return c.awaitCharge(v.ID) })
	add(v.cancels, func() error {
		return c.transact(true, func(ctx context.Context, tx pgx.Tx) error { return c.client.CancelRunTx(ctx, tx, v.ID) })
	})
	add(v.Batch != "", func() error {
		return c.transact(true, func(ctx context.Context, tx pgx.Tx) error { return packed.EmitTx(ctx, c.client, tx, v.Batch, v.Batch) })
	})
	for _, step := range steps {
		err := step()
		if errors.Is(err, errClosed) {
			return false
		}
		if err != nil && c.ctx.Err() == nil {
			c.mishap("the customer of %s was never served: %v", v.ID, err)
		}
		c.pause(v.dawdle)
	}
	return true
}

func (w *world) promise(add func(*promises)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	add(&w.promises)
}

// scheduleAudits has a run start every second, and returns how to stop that.
func (w *world) scheduleAudits() (stop func()) {
	require.NoError(w.t, scheduler.Set(w.ctx, w.client, "audit", audit, struct{}{}, scheduler.Spec{
		Every: time.Second, Overlap: scheduler.OverlapAllow, CatchUp: scheduler.CatchUpAll, CatchUpWindow: time.Hour,
	}))
	w.promise(func(p *promises) { p.scheduled = true })
	return func() {
		// A tick from after the faults shows that the schedule has outlived them.
		ended := value[time.Time](w, `SELECT now()`)
		w.until("the schedule has caught up", func() bool {
			return value[bool](w, `SELECT EXISTS (SELECT FROM towpath.runs WHERE workflow = 'audit' AND scheduled_at >= $1)`, ended)
		})
		require.NoError(w.t, w.insist(func(ctx context.Context) error { return scheduler.Pause(ctx, w.client, "audit") }))
	}
}
