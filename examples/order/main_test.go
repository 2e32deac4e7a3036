//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

// With this variable set, the test binary is the demo.
const beDemo = "ORDER_TEST_BE_DEMO"

func TestMain(m *testing.M) {
	if os.Getenv(beDemo) != "" {
		main()
		os.Exit(0)
	}
	pgtest.Main(m)
}

// playDemo runs the demo in a process group of its own, as a shell would, and
// shows each line of output to watch. The workers share that output, so it
// returns only once none of them is left.
func playDemo(t *testing.T, databaseURL string, watch func(line string, pid int)) (output string, status int) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()

	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), beDemo+"=1", "DATABASE_URL="+databaseURL, "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = writer, writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	require.NoError(t, writer.Close())

	var all strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(reader, &all)); lines.Scan(); {
		watch(lines.Text(), cmd.Process.Pid)
	}
	_ = cmd.Wait() // The status tells.
	require.NotContains(t, all.String(), "DATA RACE")
	return all.String(), cmd.ProcessState.ExitCode()
}

func requireOneCharge(t *testing.T, databaseURL string) {
	t.Helper()
	output, status := playDemo(t, databaseURL, func(string, int) {})
	require.Zero(t, status, output)
	require.Contains(t, output, "is unknown")
	require.True(t, strings.HasSuffix(output, "Charges counted by the payment server: 1\n"), output)
}

// inUse makes a database that holds somebody's work, and returns a check that it is as it was.
func inUse(t *testing.T) (url string, requireUnchanged func()) {
	t.Helper()
	url = pgtest.Database(t)
	pool := pgtest.PoolAt(t, url)
	require.NoError(t, migrations.Apply(t.Context(), pool, migrations.Config{}))
	_, err := pool.Exec(t.Context(), "CREATE TABLE orders AS SELECT 'order-1' AS id")
	require.NoError(t, err)
	contents := func() (s string) {
		require.NoError(t, pool.QueryRow(t.Context(), `
			SELECT concat_ws(' ', (SELECT array_agg(nspname ORDER BY nspname) FROM pg_namespace),
				(SELECT json_agg(o) FROM orders o), (SELECT count(*) FROM towpath.runs))`).Scan(&s))
		return s
	}
	before := contents()
	return url, func() { require.Equal(t, before, contents()) }
}

func TestTheDemoChargesOnceWithNoSetUp(t *testing.T) {
	t.Parallel()
	requireOneCharge(t, "")
}

func TestTheDemoRepeatsOnADatabaseInUseAndLeavesItAsItWas(t *testing.T) {
	t.Parallel()
	url, requireUnchanged := inUse(t)
	for range 2 {
		requireOneCharge(t, url)
		requireUnchanged()
	}
}

func TestCtrlCLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	url, requireUnchanged := inUse(t)
	output, status := playDemo(t, url, func(line string, pid int) {
		if strings.Contains(line, "Worker B") {
			require.NoError(t, syscall.Kill(-pid, syscall.SIGINT))
		}
	})
	require.Equal(t, 1, status, output)
	requireUnchanged()
}

func TestWorkersDoNotOutliveAKilledDemo(t *testing.T) {
	t.Parallel()
	output, status := playDemo(t, pgtest.Database(t), func(line string, pid int) {
		if strings.Contains(line, "Worker B") {
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	})
	require.Equal(t, -1, status, output)
}
