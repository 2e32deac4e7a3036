// Package pgtest gives tests a real Postgres: one server for the package, and a
// schema or a database for each test, so that tests can run in parallel.
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		pool := pgtest.Pool(t)
//		schema := pgtest.Schema(t, pool)
//		...
//	}
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/migrations"
)

// patience bounds set-up and clean-up, so that a leaked lock fails a test
// instead of hanging it.
const patience = time.Minute

var serverURL, standardURL string

// Main is a package's TestMain. It runs the tests against DATABASE_URL, or else a
// throwaway server, fails them if a goroutine is left over, and exits.
func Main(m *testing.M, opts ...goleak.Option) {
	code, err := run(m)
	if err == nil && code == 0 {
		err = goleak.Find(opts...)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	ensured, stop, err := localpg.Ensure(context.Background())
	if err != nil {
		return 0, err
	}
	defer stop()
	if serverURL, standardURL = ensured, ensured; ensured != os.Getenv("DATABASE_URL") {
		if serverURL, err = quickRole(ensured); err != nil {
			return 0, err
		}
	}
	if housekeeping, err = pgxpool.New(context.Background(), serverURL); err != nil {
		return 0, err
	}
	defer housekeeping.Close()
	code := m.Run()
	if ensured != os.Getenv("DATABASE_URL") {
		return code, nil // the spares go with the server
	}
	return code, dropSpares(context.Background())
}

// URL connects to the package's database.
func URL() string {
	if serverURL == "" {
		panic("pgtest: call pgtest.Main from TestMain")
	}
	return serverURL
}

// Pool opens a pool on [URL], and closes it when the test ends.
func Pool(t testing.TB, opts ...func(*pgxpool.Config)) *pgxpool.Pool {
	t.Helper()
	return PoolAt(t, URL(), opts...)
}

// PoolAt is [Pool] for another URL, such as one from [Database].
func PoolAt(t testing.TB, databaseURL string, opts ...func(*pgxpool.Config)) *pgxpool.Pool {
	t.Helper()
	config, err := pgxpool.ParseConfig(databaseURL)
	require.NoError(t, err)
	for _, opt := range opts {
		opt(config)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// Schema returns the name of a migrated, empty schema in the pool's database, which is the test's until it ends.
func Schema(t testing.TB, pool *pgxpool.Pool) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	config := pool.Config().ConnConfig
	shared := config.ConnString() == URL()
	var s spare
	t.Cleanup(func() {
		if s.shape != "" && !t.Failed() {
			s.free()
		} else if s.name != "" {
			require.NoError(t, execute(config, "DROP SCHEMA IF EXISTS "+s.name+" CASCADE"))
		}
	})
	if shared {
		var err error
		s, err = takeSpare(ctx)
		require.NoError(t, err)
	}
	if s.name != "" {
		return s.name
	}

	s.name = uniqueName()
	require.NoError(t, migrations.Apply(ctx, pool, migrations.Config{Schema: s.name}))
	if shared {
		require.NoError(t, withConn(ctx, func(conn *pgx.Conn) (err error) {
			s.shape, err = shapeOf(ctx, conn, s.name)
			return err
		}))
	}
	return s.name
}

// Database makes an empty database and returns its URL. It is dropped when the
// test ends, along with any session still on it.
func Database(t testing.TB) string {
	t.Helper()
	name := uniqueName()
	config, err := pgxpool.ParseConfig(URL())
	require.NoError(t, err)
	require.NoError(t, execute(config.ConnConfig, "CREATE DATABASE "+name+" TEMPLATE template0"))
	t.Cleanup(func() { require.NoError(t, execute(config.ConnConfig, "DROP DATABASE "+name+" WITH (FORCE)")) })

	u, err := url.Parse(URL())
	if err != nil || !strings.HasPrefix(u.Scheme, "postgres") {
		return URL() + " dbname=" + name // Of repeated keywords, the last counts.
	}
	u.Path = "/" + name
	return u.String()
}

func uniqueName() string { return "test_" + strings.ToLower(rand.Text()[:16]) }

// execute uses a connection of its own, because the test may have closed or
// drained its pool.
func execute(config *pgx.ConnConfig, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	// A drop can deadlock: see [pg.DropSchema].
	for {
		if _, err := conn.Exec(ctx, statement); !pg.Contended(err) {
			return err
		}
	}
}
