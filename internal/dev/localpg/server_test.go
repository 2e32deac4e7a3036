//go:build unix

package localpg

import (
	"context"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func startServer(t *testing.T, from source) *Server {
	t.Helper()
	server, err := start(t.Context(), from)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func value[T any](t *testing.T, conn *pgx.Conn, query string) T {
	t.Helper()
	var v T
	require.NoError(t, conn.QueryRow(t.Context(), query).Scan(&v))
	return v
}

func TestServerIsDurablePrivateAndGoneAfterStop(t *testing.T) {
	t.Parallel()
	server := startServer(t, defaultSource())
	conn := connect(t, server.URL())
	for setting, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "server_encoding": "UTF8", "max_connections": "400",
		"listen_addresses": "127.0.0.1", "unix_socket_directories": "",
	} {
		require.Equal(t, want, value[string](t, conn, "SHOW "+setting), setting)
	}
	_, err := pgx.Connect(t.Context(), strings.Replace(server.URL(), server.password, "wrong", 1))
	require.ErrorContains(t, err, "password authentication failed")

	traces := tracesOf(t, conn)
	require.NoError(t, server.Stop())
	require.Empty(t, traces.remaining())
	require.NoError(t, server.Stop())
	require.ErrorIs(t, server.Restart(t.Context()), errStopped)
}

func TestRestartIsCleanAndCrashRunsRecovery(t *testing.T) {
	t.Parallel()
	server := startServer(t, defaultSource())
	url := server.URL()
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), "CREATE TABLE logged AS SELECT 1; CREATE UNLOGGED TABLE unlogged AS SELECT 1")
	require.NoError(t, err)
	const counts = "SELECT ARRAY[(SELECT count(*) FROM logged), (SELECT count(*) FROM unlogged)]"

	require.NoError(t, server.Restart(t.Context()))
	require.Error(t, conn.Ping(t.Context()))
	conn = connect(t, url)
	require.Equal(t, []int{1, 1}, value[[]int](t, conn, counts))

	_, err = conn.Exec(t.Context(), "INSERT INTO logged VALUES (2)")
	require.NoError(t, err)
	require.NoError(t, server.Crash(t.Context()))
	require.Error(t, conn.Ping(t.Context()))
	require.Equal(t, []int{2, 0}, value[[]int](t, connect(t, url), counts), "only recovery empties unlogged tables")
}

func TestATakenPortIsReportedAndNotMistakenForReadiness(t *testing.T) {
	t.Parallel()
	server := startServer(t, defaultSource())
	server.postmaster.abort()
	squatter, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(loopback, strconv.Itoa(server.port)))
	require.NoError(t, err)
	defer squatter.Close()
	require.ErrorIs(t, server.Restart(t.Context()), errPortTaken)
}

func TestStopCleansUpEvenIfTheWatchdogWasKilled(t *testing.T) {
	t.Parallel()
	server := startServer(t, defaultSource())
	traces := tracesOf(t, connect(t, server.URL()))
	require.NoError(t, server.space.watchdog.Process.Kill())
	require.NoError(t, server.Stop())
	require.Empty(t, traces.remaining())
}

func TestACancelledStartLeavesNothing(t *testing.T) {
	tmp := openTempDir(t)
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Start(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, entries(t, tmp))
}

func TestEnsurePrefersDatabaseURL(t *testing.T) {
	t.Setenv("DATABASE_URL", "postgres://configured")
	url, stop, err := Ensure(t.Context())
	require.NoError(t, err)
	stop()
	require.Equal(t, "postgres://configured", url)
}

func TestEnsureStartsAServerWhateverTheEnvironmentSays(t *testing.T) {
	t.Setenv("DATABASE_URL", "")
	t.Setenv("TMPDIR", t.TempDir()) // closed to the account that root lends the server
	t.Setenv("PGDATA", os.DevNull)
	t.Setenv("LC_ALL", "xx_XX.none")
	url, stop, err := Ensure(t.Context())
	require.NoError(t, err)
	t.Cleanup(stop)
	traces := tracesOf(t, connect(t, url))
	stop()
	require.Empty(t, traces.remaining())
}
