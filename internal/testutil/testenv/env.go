// Package testenv gives Towpath's own tests a schema, and engines on it.
package testenv

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// `make test-jobs` sets this, so that the same tests try the way by jobs where they would otherwise work in place.
func init() { runner.JobsOnly = os.Getenv("TOWPATH_TEST_JOBS_ONLY") != "" } //nolint:gochecknoinits // every suite must obey it

// Patience is how long a test waits for something that should happen at once.
const Patience = time.Minute

// Env is one migrated schema.
type Env struct {
	T      testing.TB
	Ctx    context.Context // ends after a few times Patience
	Pool   *pgxpool.Pool
	Schema string
	Client *engine.Engine // never started
}

// New makes a Env, which is removed when the test ends.
func New(t testing.TB, opts ...func(*pgxpool.Config)) *Env {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*Patience)
	t.Cleanup(cancel)
	r := &Env{T: t, Ctx: ctx, Pool: pgtest.Pool(t, opts...)}
	r.Schema = pgtest.Schema(t, r.Pool)
	r.Client = r.Engine(engine.Config{})
	return r
}

// Engine returns an engine on the schema. It is stopped when the test ends.
func (r *Env) Engine(cfg engine.Config) *engine.Engine { return r.EngineOn(r.Pool, cfg) }

// EngineOn is Engine with another pool, such as one through a proxy.
func (r *Env) EngineOn(pool *pgxpool.Pool, cfg engine.Config) *engine.Engine {
	r.T.Helper()
	if cfg.Schema = r.Schema; cfg.Logger == nil {
		cfg.Logger = zaptest.NewLogger(r.T, zaptest.Level(zap.WarnLevel))
	}
	e, err := engine.New(pool, cfg)
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = Interrupt(e) })
	return e
}

// Worker returns a started engine with the zero Config.
func (r *Env) Worker(register func(*engine.Engine)) *engine.Engine {
	r.T.Helper()
	return r.WorkerWith(engine.Config{}, register)
}

// WorkerWith returns a started engine.
func (r *Env) WorkerWith(cfg engine.Config, register func(*engine.Engine)) *engine.Engine {
	r.T.Helper()
	e := r.Engine(cfg)
	register(e)
	require.NoError(r.T, e.Start(r.Ctx))
	return e
}

// Interrupt stops an engine with no time to drain.
func Interrupt(e *engine.Engine) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return e.Stop(ctx)
}

// SQL points a statement that is written against the default schema at this one.
func (r *Env) SQL(statement string) string { return pg.Schema(r.Schema).SQL(statement) }

// Exec runs a statement that is written against the default schema.
func (r *Env) Exec(statement string, args ...any) {
	r.T.Helper()
	_, err := r.Pool.Exec(r.Ctx, r.SQL(statement), args...)
	require.NoError(r.T, err)
}

// Value returns the single value of a query that is written against the default schema.
func Value[T any](r *Env, statement string, args ...any) (v T) {
	r.T.Helper()
	require.NoError(r.T, r.Pool.QueryRow(r.Ctx, r.SQL(statement), args...).Scan(&v))
	return v
}

// Until waits for a condition, which it tests on the test's own goroutine.
func (r *Env) Until(what string, holds func() bool) {
	r.T.Helper()
	for began, retry := time.Now(), 0; !holds(); retry++ {
		if time.Since(began) > Patience || pg.Pause(r.Ctx, retry, 40*time.Millisecond) != nil {
			r.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Run waits until a run of the default tenant has a status.
func (r *Env) Run(id string, status engine.RunStatus) *engine.RunInfo {
	r.T.Helper()
	var info *engine.RunInfo
	defer func() {
		if info != nil && info.Status != status {
			r.T.Logf("run %s is %s, with error %v and note %q", id, info.Status, info.Error, info.Note)
		}
	}()
	r.Until("run "+id+" is "+string(status), func() bool {
		info, _ = r.Client.GetRun(r.Ctx, id)
		return info != nil && info.Status == status
	})
	return info
}

// Effect waits until an effect of the default tenant has a status.
func (r *Env) Effect(id string, status engine.EffectStatus) *engine.EffectInfo {
	r.T.Helper()
	var info *engine.EffectInfo
	defer func() {
		if info != nil && info.Status != status {
			r.T.Logf("effect %s is %s, with error %v and note %q", id, info.Status, info.Error, info.Note)
		}
	}()
	r.Until("effect "+id+" is "+string(status), func() bool {
		info, _ = r.Client.GetEffect(r.Ctx, id)
		return info != nil && info.Status == status
	})
	return info
}

// EffectOf waits until a run has an effect with a status, and returns the newest such.
func (r *Env) EffectOf(runID string, status engine.EffectStatus) *engine.EffectInfo {
	r.T.Helper()
	var found []engine.EffectInfo
	r.Until("run "+runID+" has an effect that is "+string(status), func() bool {
		found, _, _ = r.Client.ListEffects(r.Ctx, engine.EffectFilter{RunID: runID, Statuses: []engine.EffectStatus{status}})
		return len(found) > 0
	})
	return &found[0]
}

// Idle waits until no job is running or due, so that whatever was going to happen has.
func (r *Env) Idle() {
	r.T.Helper()
	r.Until("no job is running or due", func() bool {
		return !Value[bool](r, `SELECT EXISTS (SELECT FROM towpath.river_job WHERE finalized_at IS NULL AND scheduled_at <= now())`)
	})
}

// Receive takes a value from a channel, or fails the test.
func Receive[T any](r *Env, from <-chan T) T {
	r.T.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(Patience):
		r.T.Fatal("gave up waiting on a channel")
		panic("unreachable")
	}
}
