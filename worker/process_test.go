//go:build unix

package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// process is a real worker process.
type process struct {
	w              *world
	cmd            *exec.Cmd
	pid            int
	stdout, stderr transcript
	exited         chan struct{}
	started        logLine
}

type logLine struct {
	Msg, Logger, Listen, Worker, Schema, URL string
	PoolSize                                 int `json:"pool_size"`
	Drained                                  bool
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (w *world) env() []string {
	return append(os.Environ(), "DATABASE_URL="+pgtest.URL(), "TOWPATH_SCHEMA="+w.Schema, "GORACE=atexit_sleep_ms=0")
}

// spawn starts a worker process with exactly these arguments.
func (w *world) spawn(env []string, args ...string) *process {
	w.T.Helper()
	self, err := os.Executable()
	require.NoError(w.T, err)
	return w.spawnProgram(self, env, args...)
}

func (w *world) spawnProgram(program string, env []string, args ...string) *process {
	w.T.Helper()
	p := &process{w: w, cmd: exec.CommandContext(w.Ctx, program, args...), exited: make(chan struct{})}
	p.cmd.Env = append(append(w.env(), worldVariable+"="+w.url), env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	_, err := p.cmd.StdinPipe()
	require.NoError(w.T, err)
	require.NoError(w.T, p.cmd.Start())
	p.pid = p.cmd.Process.Pid
	go func() {
		_ = p.cmd.Wait() // The status tells.
		close(p.exited)
	}()
	w.T.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			w.T.Error("a worker had a data race")
		}
		if w.T.Failed() {
			w.T.Logf("process %d said:\n%s", p.pid, &p.stderr)
		}
	})
	return p
}

// worker returns a process that is at work.
func (w *world) worker(args ...string) *process {
	w.T.Helper()
	return w.spawn(nil, append(args, "--listen", "127.0.0.1:0")...).ready()
}

func (p *process) ready() *process {
	p.w.T.Helper()
	p.started = p.logged("worker started")
	return p
}

// logged waits for a line of the log whose message begins so.
func (p *process) logged(prefix string) (found logLine) {
	p.w.T.Helper()
	p.w.Until("the worker logs "+prefix, func() bool {
		gone := p.gone()
		for text := range strings.Lines(p.stderr.String()) {
			found = logLine{}
			if json.Unmarshal([]byte(text), &found) == nil && strings.HasPrefix(found.Msg, prefix) {
				return true
			}
		}
		require.False(p.w.T, gone, "the worker exited before it logged %q", prefix)
		return false
	})
	return found
}

func (p *process) gone() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) signal(s syscall.Signal) {
	p.w.T.Helper()
	require.NoError(p.w.T, p.cmd.Process.Signal(s))
}

// status waits for the exit. It is -1 for a process that was killed.
func (p *process) status() int {
	p.w.T.Helper()
	testenv.Receive(p.w.Env, p.exited)
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	p.w.T.Helper()
	p.signal(syscall.SIGKILL)
	require.Equal(p.w.T, -1, p.status())
}

func (p *process) stop() {
	p.w.T.Helper()
	p.signal(syscall.SIGTERM)
	require.Zero(p.w.T, p.status())
}

// drain signals the worker, and returns once its engine has begun to stop.
func (p *process) drain(s syscall.Signal) {
	p.w.T.Helper()
	p.signal(s)
	p.w.Until("/readyz tells of the drain", func() bool {
		return p.get("/readyz") == "503 Service Unavailable: the worker is stopping\n"
	})
	require.Equal(p.w.T, "200 OK: ok\n", p.get("/healthz"), "a worker that drains is alive")
}

func (p *process) get(path string) string {
	p.w.T.Helper()
	req, err := http.NewRequestWithContext(p.w.Ctx, http.MethodGet, "http://"+p.started.Listen+path, nil)
	require.NoError(p.w.T, err)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	require.NoError(p.w.T, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(p.w.T, err)
	return resp.Status + ": " + string(body)
}

// build returns one of the commands, built as this test was, so that the build cache serves.
func build(t *testing.T, command string) string {
	t.Helper()
	dir, err := commands()
	require.NoError(t, err)
	return filepath.Join(dir, command)
}

// They go beside the test's own binary, and so last as long as it does. The go command builds them again if they are out of date.
var commands = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(filepath.Dir(os.Args[0]), "commands") + string(filepath.Separator)
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.CommandContext(context.Background(), "go", append(args, "../cmd/migrate", "../cmd/towpath", "../cmd/worker")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return dir, nil
})
