package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

// With this variable set, the test binary is the command.
const beCommand = "MIGRATE_TEST_BE_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(beCommand) != "" {
		main()
	}
	pgtest.Main(m)
}

type process struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

type result struct {
	code           int
	stdout, stderr string
}

func start(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{cmd: exec.CommandContext(t.Context(), self, args...)}
	p.cmd.Env = append(os.Environ(), beCommand+"=1", "DATABASE_URL=", "TOWPATH_SCHEMA=", "GORACE=atexit_sleep_ms=0")
	p.cmd.Env = append(p.cmd.Env, env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(t, p.cmd.Start())
	return p
}

func (p *process) wait() result {
	_ = p.cmd.Wait() // The exit code tells.
	return result{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

func migrate(t *testing.T, wantCode int, env []string, args ...string) result {
	t.Helper()
	r := start(t, env, args...).wait()
	require.Equal(t, wantCode, r.code, "migrate %q: %s", args, r.stderr)
	return r
}

func emptyDatabase(t *testing.T) (env []string, pool *pgxpool.Pool) {
	t.Helper()
	url := pgtest.Database(t)
	return []string{"DATABASE_URL=" + url}, pgtest.PoolAt(t, url)
}

// hold runs a statement in a transaction that stays open until release is called.
func hold(t *testing.T, pool *pgxpool.Pool, statement string) (release func()) {
	t.Helper()
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	release = func() { _ = tx.Rollback(t.Context()) }
	t.Cleanup(release)
	_, err = tx.Exec(t.Context(), statement)
	require.NoError(t, err)
	return release
}

func awaitBlockedSessions(t *testing.T, pool *pgxpool.Pool, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var blocked int
		require.NoError(c, pool.QueryRow(t.Context(), `
			SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&blocked))
		require.Equal(c, want, blocked)
	}, time.Minute, 10*time.Millisecond)
}

func TestUpIsTheDefaultAndStatusFollowsIt(t *testing.T) {
	t.Parallel()
	env, pool := emptyDatabase(t)

	before := migrate(t, 1, env, "status")
	require.Contains(t, before.stdout, "Towpath  0 (latest ")
	require.Contains(t, before.stderr, "run `migrate up`")

	require.Contains(t, migrate(t, 0, env).stderr, "applied Towpath migration 1")
	require.Equal(t, result{stdout: "Schema \"towpath\" is up to date.\n"}, migrate(t, 0, env, "up"))

	_, latest, err := migrations.Status(t.Context(), pool, migrations.Config{})
	require.NoError(t, err)
	want := fmt.Sprintf("Schema   towpath\nTowpath  %[1]d (latest %[1]d)\nRiver    %[2]d (latest %[2]d)\n", latest.Towpath, latest.River)
	require.Equal(t, result{stdout: want}, migrate(t, 0, env, "status"))
}

func TestFlagsBeatTheEnvironment(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	pool := pgtest.PoolAt(t, url)
	env := []string{"DATABASE_URL=unusable", "TOWPATH_SCHEMA=from_env"}

	migrate(t, 0, env, "up", "--database-url", url, "--schema", "from_flag")
	require.NoError(t, migrations.Check(t.Context(), pool, migrations.Config{Schema: "from_flag"}))
	require.Contains(t, migrate(t, 1, env, "--database-url", url, "status").stderr, "migrate up --schema from_env")

	emptyFlag := migrate(t, 1, []string{"DATABASE_URL=" + url}, "--database-url", "")
	require.Contains(t, emptyFlag.stderr, "no database is named")
}

func TestUsageMistakesExitWith2(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"down"},
		{"up", "extra"},
		{"--nope"},
		{"--schema"},
		{"--schema", "Not-A-Schema"},
		{"sql", "--from", "1"},
		{"sql", "--from", "x", "--from-river", "1"},
		{"sql", "--from", "999", "--from-river", "1"},
	} {
		r := migrate(t, 2, nil, args...)
		require.Empty(t, r.stdout)
		require.Contains(t, r.stderr, "--help")
	}
}

func TestThePasswordIsNeverPrinted(t *testing.T) {
	t.Parallel()
	const url = "postgres://app:a b/hunter@127.0.0.1/db"
	env := []string{"DATABASE_URL=" + url}
	for _, r := range []result{
		migrate(t, 0, env, "--help"),
		migrate(t, 1, env),
		migrate(t, 2, nil, url),
		migrate(t, 2, nil, "up", "host=127.0.0.1 password=hunter"),
		migrate(t, 2, nil, "--schema", url),
		migrate(t, 2, nil, "-database-url="+url),
	} {
		require.NotEmpty(t, r.stdout+r.stderr)
		require.NotContains(t, r.stdout+r.stderr, "hunter")
	}
}

func TestPrintedSQLThroughPsqlEqualsUp(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	pool := pgtest.PoolAt(t, url)
	psql := func(script string) {
		cmd := exec.CommandContext(t.Context(), pgtest.Program(t, "psql"), "-X", "-v", "ON_ERROR_STOP=1", "-d", url)
		cmd.Stdin = strings.NewReader(script)
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	requireCurrent := func(schema string) {
		require.NoError(t, migrations.Check(t.Context(), pool, migrations.Config{Schema: schema}))
		require.Empty(t, migrate(t, 0, nil, "--database-url", url, "--schema", schema).stderr, "up applied something")
	}

	psql(migrate(t, 0, nil, "sql").stdout)
	requireCurrent("towpath")

	// A reserved word for a name, and a script in two parts.
	whole := migrate(t, 0, nil, "sql", "--schema", "user").stdout
	first, _, found := strings.Cut(whole, "-- River migration 5")
	require.True(t, found)
	psql(first)
	at, _, err := migrations.Status(t.Context(), pool, migrations.Config{Schema: "user"})
	require.NoError(t, err)
	require.Equal(t, migrations.Versions{River: 4}, at)
	psql(migrate(t, 0, nil, "sql", "--schema", "user", "--from", "0", "--from-river", strconv.Itoa(at.River)).stdout)
	requireCurrent("user")
}

func TestTenProcessesMigrateAnEmptyDatabaseAtOnce(t *testing.T) {
	t.Parallel()
	env, pool := emptyDatabase(t)

	// An uncommitted schema of the same name holds all ten at the starting line.
	release := hold(t, pool, "CREATE SCHEMA towpath")
	processes := make([]*process, 10)
	for i := range processes {
		processes[i] = start(t, env)
	}
	awaitBlockedSessions(t, pool, len(processes))
	release()

	var applications int
	for _, p := range processes {
		r := p.wait()
		require.Zero(t, r.code, r.stderr)
		applications += strings.Count(r.stderr, "applied ")
	}
	applied, latest, err := migrations.Status(t.Context(), pool, migrations.Config{})
	require.NoError(t, err)
	require.Equal(t, latest, applied)
	require.Equal(t, latest.Towpath+latest.River, applications, "each migration is applied once")
}

func TestAnInterruptedMigrationIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for signal, wantCode := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: 1, syscall.SIGTERM: 1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			env, pool := emptyDatabase(t)
			_, err := pool.Exec(t.Context(), "CREATE SCHEMA towpath")
			require.NoError(t, err)

			// River's migration 4 makes this table after several other changes.
			release := hold(t, pool, "CREATE TABLE towpath.river_queue ()")
			victim := start(t, env)
			awaitBlockedSessions(t, pool, 1)
			require.NoError(t, victim.cmd.Process.Signal(signal))
			require.Equal(t, wantCode, victim.wait().code)
			release()

			require.Contains(t, migrate(t, 1, env, "status").stdout, "River    3 ")
			migrate(t, 0, env)
			migrate(t, 0, env, "status")
		})
	}
}
