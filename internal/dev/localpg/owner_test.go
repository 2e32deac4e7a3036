//go:build unix

package localpg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// With this variable set, the test binary is a program that owns a server.
const ownerMode = "LOCALPG_TEST_OWNER"

func TestMain(m *testing.M) {
	if mode := os.Getenv(ownerMode); mode != "" {
		if err := own(mode == "drain"); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// own prints the server's URL and keeps it until stdin closes. If it drains, it
// survives Ctrl-C and says that it saw one.
func own(drains bool) error {
	interrupt := make(chan os.Signal, 1)
	if drains {
		signal.Notify(interrupt, os.Interrupt)
	}
	server, err := Start(context.Background())
	if err != nil {
		return err
	}
	fmt.Println(server.URL())
	if drains {
		fmt.Println(<-interrupt)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Stop()
}

type owner struct {
	cmd    *exec.Cmd
	stdin  io.Closer
	stdout *bufio.Scanner
	tmp    string
}

// startOwner gives the owner a process group, as a shell does for a foreground job.
func startOwner(t *testing.T, mode string, as *account) *owner {
	t.Helper()
	program, err := os.Executable()
	require.NoError(t, err)
	if as != nil {
		binary, err := os.ReadFile(program)
		require.NoError(t, err)
		program = filepath.Join(openTempDir(t), "owner")
		writeProgram(t, program, binary)
	}
	o := &owner{cmd: exec.CommandContext(t.Context(), program), tmp: openTempDir(t)}
	o.cmd.Dir = "/"
	o.cmd.Env = append(os.Environ(), ownerMode+"="+mode, "TMPDIR="+o.tmp, "GORACE=atexit_sleep_ms=0")
	o.cmd.SysProcAttr = processAttributes(0, as)
	o.cmd.Stderr = os.Stderr
	o.stdin, err = o.cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := o.cmd.StdoutPipe()
	require.NoError(t, err)
	o.stdout = bufio.NewScanner(stdout)
	require.NoError(t, o.cmd.Start())
	return o
}

func (o *owner) line(t *testing.T) string {
	t.Helper()
	require.True(t, o.stdout.Scan(), "the owner exited")
	return o.stdout.Text()
}

func (o *owner) signalGroup(t *testing.T, sig syscall.Signal) {
	t.Helper()
	require.NoError(t, syscall.Kill(-o.cmd.Process.Pid, sig))
}

// traces are the folder and the processes of one server.
type traces struct {
	dir  string
	pids []int
}

func tracesOf(t *testing.T, conn *pgx.Conn) traces {
	t.Helper()
	postmaster := value[int](t, conn, `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int`)
	watchdog, err := syscall.Getpgid(postmaster)
	require.NoError(t, err)
	found := traces{
		dir:  filepath.Dir(value[string](t, conn, "SHOW data_directory")),
		pids: append(value[[]int](t, conn, "SELECT array_agg(pid) FROM pg_stat_activity"), postmaster, watchdog),
	}
	require.Subset(t, found.remaining(), []string{found.dir, strconv.Itoa(postmaster), strconv.Itoa(watchdog)})
	return found
}

func (tr traces) remaining() []string {
	var left []string
	if _, err := os.Stat(tr.dir); err == nil {
		left = append(left, tr.dir)
	}
	for _, pid := range tr.pids {
		// In a container whose first process reaps no orphans, the dead stay as zombies.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			left = append(left, strconv.Itoa(pid))
		}
	}
	return left
}

func (tr traces) awaitGone(t *testing.T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Empty(c, tr.remaining()) }, time.Minute, 10*time.Millisecond)
}

// openTempDir is a temporary folder that any account can use.
func openTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "localpg test ") //nolint:usetesting // t.TempDir is closed to other accounts.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o777|os.ModeSticky))
	return dir
}

// writeProgram keeps forks out while the file is open: a child that inherited it
// would make running it fail with "text file busy".
func writeProgram(t *testing.T, path string, content []byte) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(path, content, 0o755))
	require.NoError(t, os.Chmod(path, 0o755))
}

func entries(t *testing.T, dir string) []os.DirEntry {
	t.Helper()
	found, err := os.ReadDir(dir)
	require.NoError(t, err)
	return found
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			o := startOwner(t, "plain", nil)
			traces := tracesOf(t, connect(t, o.line(t)))
			o.signalGroup(t, sig)
			require.Error(t, o.cmd.Wait())
			traces.awaitGone(t)
			require.Empty(t, entries(t, o.tmp))
		})
	}
}

func TestNothingOutlivesAnOwnerKilledDuringInitdb(t *testing.T) {
	t.Parallel()
	o := startOwner(t, "plain", nil)
	var dir string
	require.Eventually(t, func() bool {
		found, _ := filepath.Glob(filepath.Join(o.tmp, "*", "data", "PG_VERSION"))
		if len(found) > 0 {
			dir = filepath.Dir(filepath.Dir(found[0]))
		}
		return dir != ""
	}, time.Minute, time.Millisecond)
	o.signalGroup(t, syscall.SIGKILL)
	require.Error(t, o.cmd.Wait())
	traces{dir: dir}.awaitGone(t) // The folder goes only after the last process.
}

// Run by root, this also covers an ordinary user; every other test covers root.
func TestCtrlCLeavesTheServerToADrainingOwner(t *testing.T) {
	t.Parallel()
	ordinary, err := serverAccount()
	require.NoError(t, err)
	o := startOwner(t, "drain", ordinary)
	url := o.line(t)
	conn := connect(t, url)
	traces := tracesOf(t, conn)

	o.signalGroup(t, syscall.SIGINT)
	require.Equal(t, "interrupt", o.line(t))
	require.NoError(t, connect(t, url).Ping(t.Context()))
	require.NoError(t, conn.Ping(t.Context()))

	require.NoError(t, o.stdin.Close())
	require.NoError(t, o.cmd.Wait())
	require.Empty(t, traces.remaining())
	require.Empty(t, entries(t, o.tmp))
}
