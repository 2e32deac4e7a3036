//go:build long && unix

package bounds_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// allocatedBy returns the bytes that the whole process allocates while fn runs.
func allocatedBy(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// capped runs the test again in a process of its own, and fails it if that ever holds more memory than most.
// It reports whether this is that process.
func capped(t *testing.T, most int64) bool {
	t.Helper()
	const marker = "TOWPATH_TEST_CAPPED"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.v")
	child.Env = append(os.Environ(), marker+"=1", "DATABASE_URL="+pgtest.URL(), fmt.Sprint("GOMEMLIMIT=", most*3/4))
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	peak := peakRSS(t, child)
	t.Logf("%sthe peak RSS was %d MiB, under a cap of %d", output, peak/mib, most/mib)
	require.LessOrEqual(t, peak, most)
	return false
}

// peakRSS returns the most bytes that a process held. On Linux that is at least what this one had held when it started it.
func peakRSS(tb testing.TB, exited *exec.Cmd) int64 {
	tb.Helper()
	usage, ok := exited.ProcessState.SysUsage().(*syscall.Rusage)
	require.True(tb, ok)
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss * 1024
}
