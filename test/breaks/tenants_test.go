//go:build unix

package breaks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// tenant is one of two that use the same ids. Every input of theirs begins with their name, and so must every result.
type tenant struct {
	*world

	name   string
	client *engine.Engine
	gate   *gate
}

const perTenant = 2 * each

func (w *world) tenant(name string) tenant {
	return tenant{w, name, w.client.Tenant(name), w.provider.hold(name)}
}

func (n tenant) input(kind string, i int) (id, input string) {
	id = fmt.Sprint(kind, "-", i)
	return id, n.name + " " + id
}

// startAt starts its work one piece at a time, so that a server which has forgotten it numbers the next tenant's rows alike.
func (n tenant) startAt(url string) {
	pool := pgtest.PoolAt(n.t, url)
	defer pool.Close()
	e := n.engineOn(pool)
	defer func() { require.NoError(n.t, testenv.Interrupt(e)) }()
	client := e.Tenant(n.name)
	for i := range perTenant {
		id, input := n.input("step", i)
		require.NoError(n.t, second(slowStep.Start(n.ctx, client, id, input)))
		id, input = n.input("long", i)
		require.NoError(n.t, second(longRun.Start(n.ctx, client, id, input)))
		id, input = n.input("effect", i)
		require.NoError(n.t, second(slowCharge.Enqueue(n.ctx, client, id, input)))
		id, input = n.input("plan", i)
		require.NoError(n.t, second(slowLabels.Start(n.ctx, client, id, []string{input})))
	}
}

// awaitUnderWay waits until its steps, effects and plans' steps are at the gate, and its long runs are parked.
func (n tenant) awaitUnderWay() {
	n.awaitHeld(n.gate, 3*perTenant)
	n.until("the long runs are parked", func() bool {
		return len(column[string](n.world, `SELECT id FROM towpath.runs WHERE tenant = $1 AND status = 'waiting'`, n.name)) == perTenant
	})
}

func TestAfterAFailoverNoTenantGetsAnothersResult(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hire(survives)
	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	acme, globex := w.tenant("acme"), w.tenant("globex")
	acme.startAt(w.cluster.URL())
	acme.awaitUnderWay()
	// The second tenant's rows are there before the worker is back, or it might see that its own are gone.
	w.strike(outage, globex.startAt)
	globex.awaitUnderWay()

	// The first tenant's handlers return. Work that is begun after that commits behind their results.
	acme.gate.open()
	w.awaitHeld(acme.gate, 0)
	require.NoError(t, second(bill.Start(w.ctx, w.client, "marker", struct{}{})))
	w.until("later work has ended", func() bool { return w.run("marker").Status == engine.RunCompleted })

	globex.gate.open()
	for i := range perTenant {
		id, _ := globex.input("long", i)
		require.NoError(t, confirm.Send(w.ctx, globex.client, id, "a"))
		require.NoError(t, confirm.Send(w.ctx, globex.client, id, "b"))
	}
	w.untilNone("the second tenant's work has ended", func() (left []string) {
		for i := range perTenant {
			id, _ := globex.input("plan", i)
			plan, err := globex.client.GetPlan(w.ctx, id)
			require.NoError(t, err)
			if plan.FinishedAt.IsZero() {
				left = append(left, fmt.Sprint("plan ", id, " is ", plan.Status))
			}
		}
		return append(left, column[string](w, `
			SELECT concat_ws(' ', 'run', id, 'is', status, error) FROM towpath.runs WHERE tenant = $1 AND finished_at IS NULL
			UNION ALL
			SELECT concat_ws(' ', 'effect', id, 'is', status) FROM towpath.effects WHERE tenant = $1 AND finished_at IS NULL`, globex.name)...)
	})
	globex.assertOwnResults()
	assert.Empty(t, column[string](w, `SELECT DISTINCT run_id FROM towpath.history WHERE tenant <> $1 AND strpos(output::text, $1) > 0`, acme.name),
		"journals hold the other tenant's results")
	w.assertNoRepeat(nothing)
}

func (n tenant) assertOwnResults() {
	wrong := map[string][]string{}
	for i := range perTenant {
		for kind, c := range map[string]struct {
			suffix string
			result func(id string) (string, error)
		}{
			"step":   {"", func(id string) (string, error) { return slowStep.Attach(n.client, id).Wait(n.ctx) }},
			"long":   {" a b", func(id string) (string, error) { return longRun.Attach(n.client, id).Wait(n.ctx) }},
			"effect": {" #1", func(id string) (string, error) { return slowCharge.Attach(n.client, id).Wait(n.ctx) }},
			"plan": {" #1", func(id string) (string, error) {
				results, err := slowLabels.Attach(n.client, id).Wait(n.ctx)
				return strings.Join(results, ", "), err
			}},
		} {
			id, input := n.input(kind, i)
			if got, err := c.result(id); err != nil || got != input+c.suffix {
				wrong[kind] = append(wrong[kind], fmt.Sprintf("%s: %q, %v", input, got, err))
			}
		}
	}
	for kind, all := range wrong {
		n.t.Errorf("of %d of the kind %q, these have a result that is not their own: %s", perTenant, kind, some(all))
	}
}

func (w *world) run(id string) *engine.RunInfo {
	run, err := w.client.GetRun(w.ctx, id)
	require.NoError(w.t, err)
	return run
}

// The worker's memory of the run is ahead of the row, and holds a signal that the database has forgotten.
func TestAParkedRunGoesOnFromWhatTheDatabaseHoldsAndNotFromMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hire(survives)
	run, err := longRun.Start(w.ctx, w.client, "long", "input")
	require.NoError(t, err)
	parked := func() bool { return w.run("long").Status == engine.RunWaiting }
	w.until("it is parked", parked)

	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	require.NoError(t, confirm.Send(w.ctx, w.client, "long", "forgotten"))
	w.until("it has taken the signal and is parked again", func() bool {
		return len(column[string](w, `SELECT name FROM towpath.history WHERE seq IS NOT NULL AND output::text LIKE '%forgotten%'`)) > 0 && parked()
	})
	w.strike(outage)

	require.NoError(t, confirm.Send(w.ctx, w.client, "long", "first"))
	w.confirm("long")
	w.finishAlone()
	got, err := run.Wait(w.ctx)
	require.NoError(t, err)
	require.Equal(t, "input first yes", got)
}
