//go:build unix

package worker_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
)

func TestAWorkerServesItsRoutesAndLogsForRiverToo(t *testing.T) {
	t.Parallel()
	p := newWorld(t).worker("--log-level", "debug")
	require.Equal(t, "200 OK: ok\n", p.get("/healthz"))
	require.Equal(t, "200 OK: hello", p.get("/hello"))
	require.Equal(t, "river", p.logged("River client started").Logger)
	p.stop()
	require.Empty(t, p.stdout.String())
}

func TestTwoWorkersWithNoFlagsBothWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.spawn(nil).ready()
	second := w.spawn(nil).ready()
	require.NotEqual(t, first.started.Listen, second.started.Listen)
	second.logged("the default address is taken")
	require.Equal(t, "200 OK: ok\n", second.get("/healthz"))
}

func TestLogLevelAndFormat(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	text := w.spawn(nil, "--listen", "127.0.0.1:0", "--log-format", "TEXT")
	w.Until("a text line is logged", func() bool { return strings.Contains(text.stderr.String(), "\tinfo\tworker started\t") })
	text.stop()

	quiet := w.spawn(nil, "--listen", "127.0.0.1:0", "--log-level", "warn")
	requireResult(w, start(w, threeSteps, "", struct{}{}), "abc")
	quiet.stop()
	require.NotContains(t, quiet.stderr.String(), `"info"`)
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheOption(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	url := pgtest.Database(t)
	pool := pgtest.PoolAt(t, url)
	for _, c := range []struct {
		schema, variable string
		args             []string
		lease            time.Duration
		locks            int
	}{
		{"from_option", "", nil, time.Hour, 1},
		{"from_env", "from_env", nil, time.Hour, 1},
		{"from_flag", "from_env", []string{"--schema", "from_flag", "--lease", "10h", "--poll-only"}, 10 * time.Hour, 0},
	} {
		require.NoError(t, migrations.Apply(w.Ctx, pool, migrations.Config{Schema: c.schema}))
		env := []string{quirkVariable + "=configured", "DATABASE_URL=unusable", "TOWPATH_SCHEMA=" + c.variable}
		p := w.spawn(env, append(c.args, "--database-url", url, "--listen", "127.0.0.1:0")...).ready()
		var (
			left  time.Duration
			locks int
		)
		require.NoError(t, pool.QueryRow(w.Ctx, pg.Schema(c.schema).SQL(
			"SELECT expires_at - now(), (SELECT count(*) FROM towpath.lease_lock) FROM towpath.worker_lease")).Scan(&left, &locks))
		require.Equal(t, c.lease, left.Round(time.Hour))
		require.Equal(t, c.locks, locks)
		p.stop()
	}
}

func TestThePoolHasTheURLsSizeOrElseFive(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	require.Equal(t, 5, w.worker().started.PoolSize)

	separator := " "
	if url := pgtest.URL(); strings.Contains(url, "?") {
		separator = "&"
	} else if strings.Contains(url, "://") {
		separator = "?"
	}
	require.Equal(t, 4, w.worker("--database-url", pgtest.URL()+separator+"pool_max_conns=4").started.PoolSize)
}

func TestDevBringsADatabaseAndTakesItAway(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.spawn([]string{"DATABASE_URL=unusable"}, "--dev", "--listen", "127.0.0.1:0").ready()
	w.Until("the URL is printed", func() bool { return strings.HasSuffix(p.stdout.String(), "\n") })
	url, found := strings.CutPrefix(p.stdout.String(), "export DATABASE_URL=")
	require.True(t, found)

	pool, err := pg.Connect(w.Ctx, url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	client := w.EngineOn(pool, engine.Config{})
	run, err := threeSteps.Start(w.Ctx, client, "", struct{}{})
	require.NoError(t, err)
	requireResult(w, run, "abc")
	require.NoError(t, testenv.Interrupt(client))

	p.stop()
	require.Error(t, pool.Ping(w.Ctx))
	require.NotContains(t, p.stderr.String(), pool.Config().ConnConfig.Password)
}

func TestAWorkerThatCannotStartSaysWhyOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	busy, err := new(net.ListenConfig).Listen(w.Ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()

	for want, c := range map[string]struct{ env, args []string }{
		"no database is named":             {env: []string{"DATABASE_URL="}},
		"the database URL is malformed":    {env: []string{"DATABASE_URL=postgres://app:a b/hunter@127.0.0.1/db"}},
		"cannot connect to Postgres":       {env: []string{"DATABASE_URL=postgres://app:hunter@" + busy.Addr().String() + "/db?connect_timeout=1&sslmode=disable"}},
		"run `migrate up --schema absent`": {args: []string{"--schema", "absent"}},
		`"three-steps"`:                    {env: []string{quirkVariable + "=twice"}},
		"setup: no API key":                {env: []string{quirkVariable + "=failing"}},
		"give --listen another address":    {args: []string{"--listen", busy.Addr().String()}},
	} {
		p := w.spawn(c.env, append([]string{"--listen", "127.0.0.1:0"}, c.args...)...)
		require.Equal(t, 1, p.status(), want)
		require.Contains(t, p.stderr.String(), want)
		require.Equal(t, 1, strings.Count(p.stderr.String(), "\n"), p.stderr.String())
		require.NotContains(t, p.stderr.String(), "hunter")
	}
}

func TestUsageMistakesExitWith2(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const url = "postgres://app:hunter@127.0.0.1/db"
	for _, args := range [][]string{
		{url},
		{"--nope"},
		{"--schema", url},
		{"--listen", url},
		{"--listen", "7420"},
		{"--listen", "127.0.0.1:99999"},
		{"--lease", "30"},
		{"--lease", "0s"},
		{"--drain", "-1s"},
		{"--log-level", "loud"},
		{"--log-format", "xml"},
		{"--dev", "--database-url", url},
	} {
		p := w.spawn(nil, args...)
		require.Equal(t, 2, p.status(), args)
		require.Contains(t, p.stderr.String(), "--help")
		require.NotContains(t, p.stderr.String(), "hunter")
	}
}
