//go:build unix

package breaks

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

var showLogs = flag.Bool("logs", false, "show the workers' logs")

// fate is what becomes of a worker in the next outage.
type fate int

const (
	survives fate = iota
	isKilled
)

// crew is the workers that a test begins with.
type crew struct {
	name  string
	fates []fate
}

var (
	leftRunning = crew{"workers left running", []fate{survives, survives}}
	oneKilled   = crew{"one worker killed", []fate{isKilled, survives}}
	allKilled   = crew{"all workers killed", []fate{isKilled}}
)

func (c crew) has(f fate) bool { return slices.Contains(c.fates, f) }

type process struct {
	cmd  *exec.Cmd
	fate fate
	log  strings.Builder // to be read once it has ended
	done chan struct{}
}

func (w *world) hireCrew(c crew) {
	for _, f := range c.fates {
		w.hire(f)
	}
}

// hire starts a worker process, and returns once it is working.
func (w *world) hire(f fate, args ...string) {
	w.t.Helper()
	if f == isKilled && doomedLease != 0 {
		args = append(args, "--lease", doomedLease.String())
	}
	cmd := exec.CommandContext(w.ctx, os.Args[0], append(args, "--listen", "127.0.0.1:0", "--log-format", "json")...)
	cmd.Env = append(os.Environ(), providerVariable+"="+w.provider.url, "DATABASE_URL="+w.cluster.URL()+poolParameter,
		"TOWPATH_SCHEMA=towpath", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	require.NoError(w.t, second(cmd.StdinPipe()))
	stderr, err := cmd.StderrPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, cmd.Start())

	p, started := &process{cmd: cmd, fate: f, done: make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(p.done)
		lines := bufio.NewScanner(stderr)
		for lines.Buffer(nil, 16<<20); lines.Scan(); {
			p.log.WriteString(lines.Text() + "\n")
			if strings.Contains(lines.Text(), `"worker started"`) {
				close(started)
			}
		}
		_ = cmd.Wait() // the state tells
	}()
	w.t.Cleanup(func() {
		<-p.done // the test's context has killed it
		if status := cmd.ProcessState.ExitCode(); status > 0 {
			w.t.Errorf("worker %d failed with status %d:\n%s", cmd.Process.Pid, status, &p.log)
		} else if *showLogs {
			w.t.Logf("worker %d:\n%s", cmd.Process.Pid, &p.log)
		}
	})
	select {
	case <-started:
		w.workers = append(w.workers, p)
	case <-p.done:
		w.t.Fatal("a worker ended as it started")
	case <-time.After(patience):
		w.t.Fatal("a worker did not start")
	}
}

// killDoomed returns how many workers it killed.
func (w *world) killDoomed() int { return w.endDoomed(syscall.SIGKILL) }

func (w *world) endDoomed(signal syscall.Signal) int {
	before := len(w.workers)
	w.workers = slices.DeleteFunc(w.workers, func(p *process) bool {
		if p.fate == isKilled {
			require.NoError(w.t, p.cmd.Process.Signal(signal))
			<-p.done
		}
		return p.fate == isKilled
	})
	return before - len(w.workers)
}
