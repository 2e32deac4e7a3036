// Package enginetest tests workflows on a real engine and a real Postgres, with
// a clock that can be moved.
//
//	func TestReminder(t *testing.T) {
//		env := enginetest.Start(t, func(env *enginetest.Env) {
//			Remind.Handle(env.Engine, remind)
//			enginetest.StubEffect(env, SendMail, fakeMail)
//		})
//		run, err := Remind.Start(t.Context(), env.Engine, "r1", user)
//		...
//		result, err := enginetest.Wait(env, run) // a 72-hour wait takes milliseconds
//	}
//
// The database is DATABASE_URL's. Without that, the tests of a package share a
// throwaway Postgres, which goes when their process does.
package enginetest

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/jobs"
	"github.com/towpath-dev/towpath/migrations"
)

// Env is a started engine in a schema of its own. Its methods fail the test
// when something goes wrong, so call them from the test's goroutine.
type Env struct {
	Engine *engine.Engine
	Pool   *pgxpool.Pool
	Schema string

	t      testing.TB
	stores *store.Stores
	stubs  stubs
}

// Option is a [Config] or [ReplayAlways].
type Option interface{ apply(*settings) }

type settings struct {
	config       engine.Config
	replayAlways bool
}

// Config configures the engine. Its Schema is ignored.
type Config engine.Config

func (c Config) apply(s *settings) { s.config = engine.Config(c) }

// ReplayAlways runs each workflow function again from the top after every
// durable call, so that code which is not deterministic shows itself at once.
const ReplayAlways = replayOption(true)

type replayOption bool

func (r replayOption) apply(s *settings) { s.replayAlways = bool(r) }

// The server's watchdog removes it when this process ends.
var throwaway = sync.OnceValues(func() (*localpg.Server, error) { return localpg.Start(context.Background()) })

// Start returns an Env that lasts until the test ends. Setup registers the handlers and stubs.
func Start(t testing.TB, setup func(*Env), opts ...Option) *Env {
	t.Helper()
	var s settings
	for _, opt := range opts {
		opt.apply(&s)
	}
	env := &Env{t: t, Schema: "towpath_test_" + strings.ToLower(rand.Text()[:16])}
	env.connect()

	s.config.Schema = env.Schema
	if s.config.Logger == nil {
		s.config.Logger = zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel))
	}
	var err error
	env.Engine, err = engine.New(env.Pool, s.config)
	env.check("make the engine", err)
	t.Cleanup(func() {
		// A step that the test has left waiting is not worth draining.
		now, cancel := context.WithCancel(context.Background())
		cancel()
		if err := env.Engine.Stop(now); err != nil {
			t.Errorf("enginetest: stop the engine: %v", err)
		}
	})
	env.stores = store.Of(env.Engine)
	// A test that skips a month must not lose its runs to a tick of the real clock.
	env.stores.Jobs.Handle(jobs.KindCleanup, func(context.Context, dispatch.Job) error { return nil })
	runner.Of(env.Engine).WrapHosts(func(inner replay.Host, drain func()) replay.Host {
		if !s.replayAlways {
			drain = func() {}
		}
		return stubbedHost{inner, &env.stubs, drain}
	})
	env.installClock()

	if setup != nil {
		setup(env)
	}
	env.handleStubbed()
	runner.Of(env.Engine).WrapEffects(env.stubs.effect)
	env.check("start the engine", env.Engine.Start(t.Context()))
	return env
}

func (env *Env) connect() {
	env.t.Helper()
	url := os.Getenv("DATABASE_URL")
	if strings.TrimSpace(url) == "" {
		server, err := throwaway()
		env.check("start a throwaway Postgres", err)
		url = server.URL()
	}
	var err error
	env.Pool, err = pg.Connect(env.t.Context(), url)
	env.check("connect", err)
	env.t.Cleanup(func() {
		defer env.Pool.Close()
		if err := pg.DropSchema(context.Background(), env.Pool, env.Schema); err != nil {
			env.t.Errorf("enginetest: drop schema %s: %v", env.Schema, err)
		}
	})
	env.check("migrate", migrations.Apply(env.t.Context(), env.Pool, migrations.Config{Schema: env.Schema}))
}

func (env *Env) check(doing string, err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatalf("enginetest: %s: %v", doing, err)
	}
}
