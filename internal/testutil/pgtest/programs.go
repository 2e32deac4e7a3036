package pgtest

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Program finds a tool that a test drives, such as psql. Without it the test is
// skipped, since `make test` asks for no set-up; but under CI it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed; .ci/run must install it", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

const pgBouncerConfig = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
default_pool_size = 90
max_client_conn = 400
server_login_retry = 1
pool_mode = %s
server_round_robin = 1
%s
`

// PgBouncer puts a real PgBouncer in front of a database until the test ends, and
// returns the URL that goes through it. The mode is "session" or "transaction".
// Settings are further lines of its configuration, which override those above.
func PgBouncer(t testing.TB, databaseURL, mode string, settings ...string) string {
	t.Helper()
	program := Program(t, "pgbouncer")
	config, err := pgxpool.ParseConfig(databaseURL)
	require.NoError(t, err)
	target := config.ConnConfig

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	address := listener.Addr().String()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)

	dir := t.TempDir()
	for name, content := range map[string]string{
		"pgbouncer.ini": fmt.Sprintf(pgBouncerConfig, target.Host, target.Port, port, mode, strings.Join(settings, "\n")),
		"users.txt":     fmt.Sprintf("%q %q\n", target.User, target.Password),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	args := []string{"pgbouncer.ini"}
	if os.Geteuid() == 0 {
		args = append(args, "--user", "nobody")
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	require.NoError(t, listener.Close())
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it by now.

	pooled := url.URL{
		Scheme: "postgres", User: url.UserPassword(target.User, target.Password),
		Host: address, Path: "/" + target.Database, RawQuery: "sslmode=disable",
	}
	config, err = pgxpool.ParseConfig(pooled.String())
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, execute(config.ConnConfig, "SELECT 1"))
	}, patience, 10*time.Millisecond)
	return pooled.String()
}
