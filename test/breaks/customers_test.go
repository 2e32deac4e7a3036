//go:build unix

package breaks

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// A batch is some orders, effects and plans in each department. Its name says where it stands at the point that
// the database goes back to. All that is done to a batch can be done again, as an application would after an error.
type batch string

const (
	midway batch = "midway" // orders that have paid their deposit; effects that have succeeded, and whose refund is due
	quiet  batch = "quiet"  // orders that have paid their deposit, and do not move in the lost time
	due    batch = "due"    // stored, with nothing sent
	lost   batch = "lost"   // not yet stored
	fresh  batch = "fresh"  // first heard of after the break
)

func (b batch) id(d department, kind string, n int) string {
	return fmt.Sprintf("%s-%s-%s-%d", b, d.name, kind, n)
}

// forEach calls do with the ids of one kind of work in every department.
func (b batch) forEach(kind string, do func(d department, id string, n int)) {
	for _, d := range departments {
		for n := range each {
			do(d, b.id(d, kind, n), n)
		}
	}
}

// order has every other one returned. Two batches begin with such a one, so that batches of one have both kinds.
func (b batch) order(n int) order { return order{Returned: (n%2 == 0) == (b == midway || b == lost)} }

// startOrders returns how many of them the database lacked.
func (w *world) startOrders(b batch) (created int) {
	b.forEach("order", func(d department, id string, n int) {
		run, err := d.order.Start(w.ctx, w.client, id, b.order(n))
		require.NoError(w.t, err)
		if run.Created() {
			created++
		}
	})
	return created
}

func (w *world) confirm(id string) {
	if err := confirm.Send(w.ctx, w.client, id, "yes", engine.DuplicateKey("once")); !errors.Is(err, engine.ErrConflict) { // it has ended
		require.NoError(w.t, err)
	}
}

func (w *world) confirmOrders(b batch) {
	b.forEach("order", func(_ department, id string, _ int) { w.confirm(id) })
}

func (w *world) enqueueEffects(b batch) {
	b.forEach("effect", func(d department, id string, _ int) {
		require.NoError(w.t, second(d.charge.Enqueue(w.ctx, w.client, id, id)))
	})
}

// startAll asks for a whole batch, and returns how many of its orders the database lacked.
func (w *world) startAll(b batch) (created int) {
	created = w.startOrders(b)
	w.confirmOrders(b)
	w.enqueueEffects(b)
	b.forEach("plan", func(d department, id string, _ int) {
		require.NoError(w.t, second(d.labels.Start(w.ctx, w.client, id, labelsOf(id))))
	})
	return created
}

// openShop brings the batches midway, quiet and due to where their names say. It leaves
// no worker running, and the queue "effects" paused, so that what is due stays so.
func (w *world) openShop() {
	e := w.engineOn(pgtest.PoolAt(w.t, w.cluster.URL()+poolParameter))
	shop{w.provider.url}.register(e)
	w.startOrders(midway)
	w.startOrders(quiet)
	w.enqueueEffects(midway)
	require.NoError(w.t, e.Start(w.ctx))
	w.until("the deposits are paid", func() bool {
		return len(column[string](w, `SELECT id FROM towpath.effects WHERE status = 'succeeded'`)) == 3*each*len(departments)
	})
	require.NoError(w.t, e.Stop(w.ctx))

	require.NoError(w.t, w.client.PauseQueue(w.ctx, "effects"))
	midway.forEach("effect", func(_ department, id string, _ int) { require.NoError(w.t, w.client.CompensateEffect(w.ctx, id)) })
	w.startAll(due)
}

func (w *world) resumeEffects() { require.NoError(w.t, w.client.ResumeQueue(w.ctx, "effects")) }

// resumeEffectsAt takes the test's own pause out of a restored copy, so that only Towpath can hold the calls back.
func (w *world) resumeEffectsAt(url string) {
	pool := pgtest.PoolAt(w.t, url)
	defer pool.Close()
	e := w.engineOn(pool)
	require.NoError(w.t, errors.Join(e.ResumeQueue(w.ctx, "effects"), testenv.Interrupt(e)))
}

// trade is what happens in the time that will be lost.
func (w *world) trade() {
	w.resumeEffects()
	w.confirmOrders(midway)
	w.startAll(lost)
	w.untilNone("all is paid for", func() []string {
		return without(w.unfinished(midway, due, lost), func(what string) bool { return strings.Contains(what, string(quiet)) })
	})
}

// tradeAgain is the application after a break: it starts its ids and sends its signals again.
func (w *world) tradeAgain() {
	require.Equal(w.t, each*len(departments), w.startAll(lost), "the database did not forget")
	require.Zero(w.t, w.startAll(due)+w.startOrders(midway), "the database forgot too much")
	w.confirmOrders(midway)
	w.confirmOrders(quiet)
}
