package pgtest

import (
	"fmt"
	"net"
	"net/netip"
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

const pgBouncerConfig = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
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
	config, err := pgxpool.ParseConfig(databaseURL)
	require.NoError(t, err)
	target := config.ConnConfig

	dir := t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	write("users.txt", fmt.Sprintf("%q %q\n", target.User, target.Password))

	// Somebody may take the port before PgBouncer does. If that is another test's PgBouncer, it would even answer.
	var port uint16
	for listening := false; !listening; {
		port = freePort(t)
		write("pgbouncer.ini", fmt.Sprintf(pgBouncerConfig, target.Host, target.Port, port, mode, strings.Join(settings, "\n")))
		listening = startPgBouncer(t, dir)
	}

	pooled := url.URL{
		Scheme: "postgres", User: url.UserPassword(target.User, target.Password),
		Host: fmt.Sprint("127.0.0.1:", port), Path: "/" + target.Database, RawQuery: "sslmode=disable",
	}
	config, err = pgxpool.ParseConfig(pooled.String())
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, execute(config.ConnConfig, "SELECT 1"))
	}, patience, 10*time.Millisecond)
	return pooled.String()
}

func freePort(t testing.TB) uint16 {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return netip.MustParseAddrPort(listener.Addr().String()).Port()
}

// startPgBouncer returns true once it listens, and false if its port is taken. A test that fails shows the end of its log.
func startPgBouncer(t testing.TB, dir string) (listening bool) {
	t.Helper()
	args := []string{"pgbouncer.ini"}
	if os.Geteuid() == 0 {
		args = append(args, "--user", "nobody")
	}
	cmd := exec.CommandContext(t.Context(), Program(t, "pgbouncer"), args...)
	log, err := os.CreateTemp(dir, "log")
	require.NoError(t, err)
	defer log.Close()
	logged := func() string {
		text, err := os.ReadFile(log.Name())
		assert.NoError(t, err)
		return string(text)
	}
	cmd.Dir, cmd.Stderr = dir, log
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it by now.
		if text := logged(); t.Failed() {
			t.Log("PgBouncer's log:\n" + text[max(0, len(text)-4096):])
		}
	})
	require.Eventually(t, func() bool {
		text := logged()
		return strings.Contains(text, "listening on") || strings.Contains(text, "already in use")
	}, patience, 10*time.Millisecond)
	return strings.Contains(logged(), "listening on")
}
