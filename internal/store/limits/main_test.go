package limits_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A test's ids are its inputs, and what comes before a slash is the key.
func keyOf(id string) string {
	key, _, _ := strings.Cut(id, "/")
	return key
}

var (
	// Starters know nothing of the limits, as SQL and the command line do not.
	plainFlow   = engine.NewWorkflow[string, string]("flow")
	plainEffect = engine.NewEffect[string, string]("call")

	verdict = engine.NewSignal[string]("verdict")
)

func perKey(n int) *engine.Workflow[string, string] {
	return engine.NewWorkflow[string, string]("flow", engine.AtOnce(n)).PerKey(keyOf)
}

type env struct {
	*testenv.Env

	began chan string
}

func newEnv(t testing.TB) env {
	t.Helper()
	return env{testenv.New(t), make(chan string, 1000)}
}

// work starts a worker whose runs say that they have begun, and then end as a signal tells them to.
func (r env) work(wf *engine.Workflow[string, string]) *engine.Engine {
	return r.Worker(func(e *engine.Engine) {
		wf.Handle(e, func(w *engine.Context, id string) (string, error) {
			if err := engine.Do(w, "begin", func(context.Context) error { r.began <- id; return nil }); err != nil {
				return "", err
			}
			switch word, err := verdict.Receive(w); {
			case err != nil:
				return "", err
			case word == "fail":
				return "", engine.NewError("failed", "told to fail")
			case word == "panic":
				panic("told to")
			case word == "continue":
				return "", wf.ContinueAsNew(w, "other/"+id)
			}
			return id, nil
		})
	})
}

func (r env) start(ids ...string) {
	r.T.Helper()
	for _, id := range ids {
		_, err := plainFlow.Start(r.Ctx, r.Client, id, id)
		require.NoError(r.T, err)
	}
}

func (r env) tell(id, word string) {
	r.T.Helper()
	require.NoError(r.T, verdict.Send(r.Ctx, r.Client, id, word))
}

// begin requires that exactly these runs begin next.
func (r env) begin(ids ...string) {
	r.T.Helper()
	var got []string
	for range ids {
		got = append(got, testenv.Receive(r.Env, r.began))
	}
	require.ElementsMatch(r.T, ids, got)
	r.Idle()
	require.Empty(r.T, r.began)
}

func (r env) count(from string) int {
	r.T.Helper()
	return testenv.Value[int](r.Env, `SELECT count(*) FROM `+from)
}

func (r env) untilCount(want int, from string) {
	r.T.Helper()
	r.Until(fmt.Sprintf("there are %d rows in %s", want, from), func() bool { return r.count(from) == want })
}

// hold opens a transaction that has run a statement, and returns what rolls it back.
func (r env) hold(statement string) (release func()) {
	r.T.Helper()
	tx, err := pgtest.Pool(r.T).Begin(r.Ctx)
	require.NoError(r.T, err)
	release = func() { _ = tx.Rollback(context.Background()) }
	r.T.Cleanup(release)
	_, err = tx.Exec(r.Ctx, r.SQL(statement))
	require.NoError(r.T, err)
	return release
}

// skip sets the database's clock ahead, and makes the jobs of overdue rows due.
func (r env) skip(by time.Duration) {
	r.SetClock(by)
	r.Exec(`UPDATE towpath.river_job SET state = 'available', scheduled_at = now() WHERE state = 'scheduled' AND id IN (
		SELECT job_id FROM towpath.effect WHERE due_at <= towpath.clock() UNION SELECT job_id FROM towpath.run WHERE due_at <= towpath.clock())`)
}

const liveJobs = `towpath.river_job WHERE finalized_at IS NULL AND kind IN ('towpath_run', 'towpath_effect')`
