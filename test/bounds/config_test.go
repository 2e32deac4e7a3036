//go:build long && unix

package bounds_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/scheduler"
)

const (
	maxConfig      = mib
	mostForAWorker = 192 * mib
)

// stockWorker is the real binary, on the desk's schema.
type stockWorker struct {
	*desk

	program string
}

// declared is a schedule in a config file. More is the rest of that file.
type declared struct{ id, workflow, tenant, more string }

func (s declared) text() string {
	return fmt.Sprintf("[schedules.%q]\nworkflow = %q\ntenant = %q\nevery = '52w'\n", s.id, s.workflow, s.tenant) + s.more
}

func (w stockWorker) write(s declared) (path string) {
	path = filepath.Join(w.T.TempDir(), "towpath.toml")
	require.NoError(w.T, os.WriteFile(path, []byte(s.text()), 0o600))
	return path
}

func (w stockWorker) start(s declared) error { return w.startWith(w.write(s), s) }

// startWith runs a worker until it has set the schedule or refused the file.
func (w stockWorker) startWith(path string, s declared) error {
	ctx, stop := context.WithCancel(w.Ctx)
	defer stop()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, w.program, "--database-url", pgtest.URL(), "--schema", w.Schema, "--listen", "127.0.0.1:0", "--config", path)
	cmd.Stderr, cmd.Cancel = &stderr, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	require.NoError(w.T, cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	w.Until("the worker has set its schedule, or exited", func() bool {
		return len(exited) > 0 || errOf(scheduler.Get(ctx, w.Client.Tenant(s.tenant), s.id)) == nil
	})
	stop()
	failure := <-exited
	assert.LessOrEqual(w.T, peakRSS(w.T, cmd), int64(mostForAWorker), "the worker's memory, for %.200q", s.more)
	if !cmd.ProcessState.Success() {
		return errors.Join(failure, errors.New(stderr.String()))
	}
	return nil
}

// input returns what a scheduled run receives.
func (w stockWorker) input(lines string) (raw, error) {
	return w.scheduled(func(id string) error { return w.start(declared{id, "echo", "default", lines}) })
}

// A payload's size is not tried, since a file's own limit is too small to hold that much.
func TestLimitsHoldInAConfigFile(t *testing.T) {
	t.Parallel()
	w := stockWorker{newDesk(t), filepath.Join(t.TempDir(), "worker")}
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", w.program, "../../cmd/worker").CombinedOutput()
	require.NoError(t, err, "%s", output)

	inline := func(doc raw) (raw, error) { return w.input("input = " + string(doc)) }
	assertTaken(t, "a list", inline, ofDepth(1000))
	dotted := func(depth int) (raw, error) { return w.input("input" + strings.Repeat(".a", depth) + " = 1") }
	assertTaken(t, "a dotted key", func(raw) (raw, error) { return dotted(1000) }, raw(strings.Repeat(`{"a":`, 1000)+"1"+strings.Repeat("}", 1000)))
	for _, depth := range []int{1001, 100_000} {
		assertRefused(t, "a list", errOf(inline(ofDepth(depth))), "limit of 1000 levels")
		assertRefused(t, "a dotted key", errOf(dotted(depth)), "limit of 1000 levels")
	}

	for what, with := range map[string]func(name string) declared{
		"an id":      func(name string) declared { return declared{name, "echo", "default", ""} },
		"a workflow": func(name string) declared { return declared{"by-workflow", name, "default", ""} },
		"a tenant":   func(name string) declared { return declared{"by-tenant", "echo", name, ""} },
	} {
		longest := strings.Repeat("é", 127) + "x"
		assertRefused(t, what, w.start(with(longest+"x")), "256 bytes, over the limit of 255")
		assertRefused(t, what, w.start(with(strings.Repeat(longest, 100))), "25500 bytes, over the limit of 255")
		assertRefused(t, what, w.start(with("a\tb")), "control character")
		assert.NoError(t, w.start(with(longest)), what)
	}

	filled := func(size int) declared {
		s := declared{fmt.Sprint("of-", size), "echo", "default", "input = "}
		s.more += string(ofSize(size - len(s.text())))
		return s
	}
	assert.NoError(t, w.start(filled(maxConfig)))
	assertRefused(t, "a file", w.start(filled(maxConfig+1)), "limit of 1048576 bytes")
	s := filled(maxConfig + 2)
	path := w.write(s)
	require.NoError(t, os.Truncate(path, 100*maxConfig)) // in memory here, it would count towards the worker's peak
	assertRefused(t, "a file", w.startWith(path, s), "limit of 1048576 bytes")
}
