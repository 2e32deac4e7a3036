package retention_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const day = 24 * time.Hour

var (
	flow   = engine.NewWorkflow[string, string]("flow")
	charge = engine.NewEffect[string, string]("charge")
	batch  = engine.NewPlan[string, string]("batch")
	mail   = engine.NewSignal[string]("mail")
	news   = engine.NewEvent[string]("news")
	stage  = engine.NewState[string]("stage")

	errNo = engine.Permanent(engine.NewError("no", "no"))
)

// provider does as its input says.
func provider(_ context.Context, in string) (string, error) {
	switch in {
	case "dead":
		return "", errNo
	case "unknown":
		return "", testenv.ErrNoAnswer
	}
	return in, nil
}

func refund(_ context.Context, in, _ string) error {
	if in == "final sale" {
		return errNo
	}
	return nil
}

// bodies are workflow functions, by their run's input.
type bodies map[string]func(*engine.Context) (string, error)

type env struct {
	*testenv.Env

	skipped time.Duration
}

func newEnv(t *testing.T) *env {
	t.Helper()
	return &env{Env: testenv.New(t)}
}

func (r *env) work(all bodies) *engine.Engine {
	return r.Worker(func(e *engine.Engine) {
		charge.Handle(e, provider).Compensate(refund)
		batch.Handle(e, provider)
		flow.Handle(e, func(w *engine.Context, in string) (string, error) {
			if body := all[in]; body != nil {
				return body(w)
			}
			return in, nil
		})
	})
}

// run starts a run whose input is its id, and waits until it has a status.
func (r *env) run(id string, status engine.RunStatus) {
	r.T.Helper()
	_, err := flow.Start(r.Ctx, r.Client, id, id)
	require.NoError(r.T, err)
	r.Run(id, status)
}

func (r *env) effect(id string, status engine.EffectStatus) {
	r.T.Helper()
	r.Enqueue(charge, id)
	r.Effect(id, status)
}

// skip moves the database's clock on, once the workers have nothing left to do.
func (r *env) skip(by time.Duration) {
	r.Idle()
	r.skipped += by
	r.SetClock(r.skipped)
}

// clean has a process that knows no definition clean up after a time, and requires what it deletes.
func (r *env) clean(after time.Duration, want engine.Cleaned) {
	r.T.Helper()
	r.skip(after)
	got, err := r.Client.CleanUp(r.Ctx)
	require.NoError(r.T, err)
	require.Equal(r.T, want, got)
}

func (r *env) count(from string) int {
	r.T.Helper()
	return testenv.Value[int](r.Env, `SELECT count(*) FROM `+from)
}

func (r *env) ids(from string) []string {
	r.T.Helper()
	return testenv.Value[[]string](r.Env, `SELECT ARRAY(SELECT id FROM `+from+` ORDER BY id COLLATE "C")`)
}

func (r *env) begin() pgx.Tx {
	r.T.Helper()
	tx, err := pgtest.Pool(r.T).Begin(r.Ctx)
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	return tx
}
