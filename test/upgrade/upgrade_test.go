//go:build unix && long

package upgrade

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

const unfinishedSQL = `
	SELECT (SELECT count(*) FROM towpath.runs WHERE finished_at IS NULL) + (SELECT count(*) FROM towpath.effects WHERE finished_at IS NULL)`

// finish waits for all work to end. Meanwhile it is the operator, who looks up what is unknown and finds that it went through.
func (db database) finish() {
	db.T.Helper()
	client := db.Engine(engine.Config{})
	operator := testenv.Trusting(client)
	db.Until("all work has finished", func() bool {
		effects, _, err := client.ListEffects(db.Ctx, engine.EffectFilter{Statuses: []engine.EffectStatus{engine.EffectUnknown}})
		require.NoError(db.T, err)
		for _, e := range effects {
			result := testenv.Value[string](db.Env, `SELECT CASE WHEN compensates IS NULL THEN input::text ELSE '' END FROM towpath.effects WHERE id = $1`, e.ID)
			_, err = operator.Resolve(db.Ctx, testenv.Resolution(e.ID, reconcile.Succeeded, result))
			require.NoError(db.T, err)
		}
		for _, id := range testenv.Value[[]string](db.Env, `SELECT ARRAY(SELECT id FROM towpath.plan WHERE status = 'unknown')`) {
			plan, err := client.GetPlan(db.Ctx, id)
			require.NoError(db.T, err)
			items := testenv.Value[[]json.RawMessage](db.Env, `SELECT items FROM towpath.plan WHERE id = $1`, id)
			found := testenv.Resolution("", reconcile.Succeeded, string(items[plan.Done]))
			found.PlanID, found.Step = id, plan.Done
			_, err = operator.ResolvePlan(db.Ctx, found)
			require.NoError(db.T, err)
		}
		return testenv.Value[int](db.Env, unfinishedSQL) == 0
	})
}

func (db database) requireOutcome(id string) {
	db.T.Helper()
	want := strings.ReplaceAll(`completed "@/quote @/charge mailed @/postage @/label-1 @/label-2 @/tip-1 @/tip-2 slept shipped @/close"`, "@", id)
	if strings.HasSuffix(id, "returned") {
		want = "failed returned"
	}
	require.Equal(db.T, want, testenv.Value[string](db.Env, `SELECT concat(status, ' ', output, error ->> 'message') FROM towpath.runs WHERE id = $1`, id))
}

func (db database) begin(id string) {
	db.Exec(`SELECT towpath.start_workflow('order', $1, to_jsonb($1::text))`, id)
}

func (db database) ship(id string) {
	db.Exec(`SELECT towpath.send_signal($1, 'shipped', '"shipped"')`, id)
}

// dump returns the path of a backup.
func (db database) dump() string {
	path := db.T.TempDir() + "/dump.sql"
	run(db.T, ".", pgtest.Program(db.T, "pg_dump"), "--file", path, db.url)
	return path
}

func (db database) restore(dump string) {
	run(db.T, ".", pgtest.Program(db.T, "psql"), "--set", "ON_ERROR_STOP=1", "--file", dump, db.url)
}

// copy returns a database with the same rows.
func (db database) copy() database {
	twin := newDatabase(db.T, pgtest.Database(db.T))
	twin.restore(db.dump())
	return twin
}

func TestWorkThatTheFirstReleaseLeftInFlightFinishesUnderTheSameKeys(t *testing.T) {
	old, current := builds(t)
	db, provider := newDatabase(t, pgtest.Database(t)), newProvider(t)
	old.migrate(db)
	worker := old.start(db, provider)

	ids := []string{"waiting", "waiting-returned"}
	for _, id := range ids {
		db.begin(id)
	}
	for trouble := range strings.FieldsSeq("hang busy") {
		for what := range strings.FieldsSeq("quote charge mail label-2 tip-1 close charge-refund") {
			id := trouble + "-" + what
			if what == "charge-refund" {
				id += "-returned"
			}
			ids = append(ids, id)
			db.begin(id)
			db.ship(id)
			db.Until(id+" has met its trouble", func() bool { return provider.books()[id+"/"+what] != nil })
		}
	}
	// Two children take both slots, and a third waits for one.
	for _, id := range []string{"hang-postage", "busy-postage", "behind"} {
		ids = append(ids, id)
		db.begin(id)
		db.ship(id)
		db.Until(id+" has come to its child", func() bool {
			return testenv.Value[bool](db.Env, `SELECT EXISTS (SELECT FROM towpath.runs WHERE parent_id = $1)`, id) &&
				(id == "behind" || provider.books()[id+"/postage"] != nil)
		})
	}
	db.Until("the calls that were turned away are recorded", func() bool {
		return testenv.Value[int](db.Env, `SELECT count(*) FROM towpath.effects WHERE status = 'retrying'`) == 5 &&
			testenv.Value[bool](db.Env, `SELECT status <> 'running' FROM towpath.plan WHERE items::text LIKE '%busy-label-2%'`)
	})
	worker.kill()
	ids = append(ids, "pending")
	db.begin("pending")
	for _, id := range []string{"waiting", "waiting-returned", "pending"} {
		db.ship(id)
	}

	// The first release finishes a copy, which shows the keys of the calls that it had yet to make.
	control, controlProvider := db.copy(), newProvider(t)
	controlProvider.calls = provider.books()
	for name, calls := range controlProvider.calls {
		controlProvider.calls[name] = slices.Clone(calls)
	}
	controlProvider.mend()
	control.Exec(`DELETE FROM towpath.lease`) // the copy cannot tell that the worker was killed
	old.start(control, controlProvider)

	provider.mend()
	current.migrate(db)
	current.start(db, provider)
	db.finish()
	for _, id := range ids {
		db.requireOutcome(id)
	}
	keys := requireNoRepeat(t, provider.books())
	require.Len(t, keys, 9*len(ids))

	control.finishOnTheFirstRelease(old)
	wanted := requireNoRepeat(t, controlProvider.books())
	for name, key := range wanted {
		// A child that had not been started yet is a run of the new release, and nobody had seen its keys.
		if calls := provider.books()[name]; !strings.HasSuffix(name, "/postage") || calls[0].build == old.name || name == "behind/postage" {
			assert.Equal(t, key, keys[name], name)
		}
	}
	require.Len(t, wanted, len(keys))
}

// finishOnTheFirstRelease is finish with that release's own command line.
func (db database) finishOnTheFirstRelease(old build) {
	db.T.Helper()
	db.Until("all work has finished on the first release", func() bool {
		for _, args := range testenv.Value[[][]string](db.Env, `
			SELECT coalesce(json_agg(args), '[]') FROM (
				SELECT ARRAY['effects', 'resolve', id] || CASE WHEN compensates IS NULL THEN ARRAY['--result', input::text] END
				FROM towpath.effects WHERE status = 'unknown'
				UNION ALL
				SELECT ARRAY['plans', 'resolve', id, '--step', '1', '--result', (items -> 1)::text] FROM towpath.plan WHERE status = 'unknown') AS unknown(args)`) {
			run(db.T, old.dir, "./towpath", append(args, "--as", "succeeded", "--evidence", "the books", "--note", "found", "--database-url", db.url)...)
		}
		return testenv.Value[int](db.Env, unfinishedSQL) == 0
	})
}

func request(t *testing.T, method, url string) (status int, body string) {
	r, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if !assert.NoError(t, err) {
		return 0, ""
	}
	r.Close = true
	response, err := http.DefaultClient.Do(r)
	if !assert.NoError(t, err) {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestAWorkerOfTheFirstReleaseThatIsLeftRunningStopsWorkingAndSaysWhy(t *testing.T) {
	old, current := builds(t)
	db, provider := newDatabase(t, pgtest.Database(t)), newProvider(t)
	old.migrate(db)
	worker := old.start(db, provider)
	var ids sync.Map
	place := func(id string) {
		status, body := request(t, http.MethodPost, worker.url+"/orders/"+id)
		assert.Equal(t, http.StatusOK, status, body)
		ids.Store(id, true)
	}
	for _, what := range []string{"quote", "charge"} {
		place("hang-" + what)
		db.Until("a call is under way", func() bool { return provider.books()["hang-"+what+"/"+what] != nil })
	}

	// Customers keep coming to the old build, all through the migration.
	var customers sync.WaitGroup
	var placed atomic.Int64
	var closed atomic.Bool
	closeShop := func() {
		closed.Store(true)
		customers.Wait()
	}
	defer closeShop()
	for range 3 {
		customers.Go(func() {
			for !closed.Load() && !t.Failed() {
				place(fmt.Sprint("during-", placed.Add(1)))
				_, _ = db.Pool.Exec(db.Ctx, `SELECT pg_sleep(0.05)`)
			}
		})
	}
	db.Until("the old worker is busy", func() bool { return placed.Load() > 30 })
	current.migrate(db)
	place("after")
	closeShop()

	const message = "this build of Towpath is too old to work on it: deploy a newer one"
	db.Until("the old worker has said why it stops", func() bool { return strings.Contains(worker.log(), message) })
	_, refusal := request(t, http.MethodPost, worker.url+"/cleanup")
	require.Contains(t, refusal, message)
	provider.mend()
	db.Until("the call that was under way is reported", func() bool {
		return testenv.Value[bool](db.Env, `SELECT status = 'succeeded' FROM towpath.effects WHERE input::text = '"hang-charge/charge"'`)
	})
	db.Until("the old worker has let go of the step that was under way", func() bool {
		return testenv.Value[bool](db.Env, `
			SELECT NOT EXISTS (SELECT FROM towpath.run r JOIN towpath.river_job j ON j.id = r.job_id WHERE r.id = 'hang-quote' AND j.state = 'running')`)
	})
	require.Zero(t, testenv.Value[int](db.Env, `SELECT count(*) FROM towpath.history WHERE run_id = 'hang-quote' AND status = 'completed'`),
		"the old worker still held its run")

	successor := current.start(db, provider)
	db.finish()
	for id := range ids.Range {
		db.requireOutcome(fmt.Sprint(id))
	}
	requireNoRepeat(t, provider.books())
	for name, calls := range provider.books() {
		if strings.HasPrefix(name, "after/") {
			require.Equal(t, []received{{key: calls[0].key, build: current.name}}, calls)
		}
	}

	// The old build cannot read an input that is stored in pieces, so it must not copy one into a refund.
	db.Exec(`SELECT towpath.start_workflow('twice', 'large', to_jsonb(repeat('x', 100000)))`)
	db.finish()
	large := testenv.Value[string](db.Env, `SELECT id FROM towpath.effect WHERE pieces IS NOT NULL`)
	refund := "/refund?id=" + url.QueryEscape(large)
	_, refusal = request(t, http.MethodPost, worker.url+refund)
	require.Contains(t, refusal, message)
	_, refusal = request(t, http.MethodPost, successor.url+refund)
	require.Equal(t, "<nil>", refusal)
	db.finish()
	require.Len(t, provider.books()[strings.Repeat("x", 100000)+"-refund"], 1)

	db.Until("the old worker is no longer ready", func() bool {
		status, _ := request(t, http.MethodGet, worker.url+"/readyz")
		return status == http.StatusServiceUnavailable
	})
	output, err := old.command(db, provider).CombinedOutput()
	require.ErrorAs(t, err, new(*exec.ExitError))
	require.Contains(t, string(output), "upgrade Towpath")
}
