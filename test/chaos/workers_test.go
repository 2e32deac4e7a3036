//go:build unix

package chaos

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// seat keeps one worker process running, as a supervisor would.
type seat struct {
	w        *world
	url      string
	args     []string
	jobsOnly bool

	mu      sync.Mutex
	current *process
}

type process struct {
	*os.Process

	listen  string // set once it has started
	doomed  bool   // it was sent a signal that ends it
	stopped bool
}

// hire fills a seat until the test ends. Its workers reach the database by the given URL.
func (w *world) hire(url string, args ...string) *seat {
	return w.fill(&seat{url: url, args: args})
}

func (w *world) fill(s *seat) *seat {
	s.w = w
	w.background.Go(func() {
		for w.ctx.Err() == nil {
			if !s.runOne() {
				w.pause(200 * time.Millisecond)
			}
		}
	})
	return s
}

// runOne runs a process to its end, and reports whether it got as far as working.
func (s *seat) runOne() (worked bool) {
	w := s.w
	cmd := exec.CommandContext(w.ctx, w.program, append([]string{
		"--listen", "127.0.0.1:0", "--lease", w.lease.String(), "--drain", "1s", "--log-format", "json",
	}, s.args...)...)
	cmd.Env = append(os.Environ(), providerVariable+"="+w.providerURL, "DATABASE_URL="+s.url, "TOWPATH_SCHEMA="+string(w.schema),
		unattendedVariable+"="+strconv.FormatBool(w.unattended), jobsOnlyVariable+"="+strconv.FormatBool(s.jobsOnly),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0")
	_, stdinErr := cmd.StdinPipe()
	stderr, stderrErr := cmd.StderrPipe()
	if err := cmp.Or(stdinErr, stderrErr, cmd.Start()); err != nil {
		if w.ctx.Err() == nil {
			w.mishap("a worker could not be started: %v", err)
		}
		return false
	}
	p := &process{Process: cmd.Process}
	s.set(func() { s.current = p })

	var said strings.Builder // all that is not a line of its log
	lines := bufio.NewScanner(stderr)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		var entry struct{ Msg, Listen string }
		if json.Unmarshal(lines.Bytes(), &entry) != nil {
			said.WriteString(lines.Text() + "\n")
		} else if entry.Msg == "worker started" {
			s.set(func() { p.listen = entry.Listen })
		}
		if *showLogs {
			w.t.Logf("%d: %s", p.Pid, lines.Text())
		}
	}
	_ = cmd.Wait() // the state tells

	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
	// Status 1 is a start, or a last hand-back, that met an outage.
	status, worked := cmd.ProcessState.ExitCode(), p.listen != ""
	if w.ctx.Err() == nil && (status > 1 || (worked && !p.doomed)) {
		w.mishap("worker %d ended by itself (%s): %s", p.Pid, cmd.ProcessState, &said)
	}
	return worked
}

func (s *seat) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// address returns the HTTP address of the seat's worker, or "" while it has none that is working.
func (s *seat) address() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.current; p != nil && !p.doomed && !p.stopped {
		return p.listen
	}
	return ""
}

func (s *seat) awaitWorker() { s.w.until("a worker is up", func() bool { return s.address() != "" }) }

// end sends SIGKILL or SIGTERM, and reports whether there was a worker to send it to.
func (s *seat) end(signal syscall.Signal) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.current
	if p == nil || p.doomed {
		return false
	}
	p.doomed = true
	return p.Signal(signal) == nil
}

// freeze stops the seat's worker, if it has one that is working, and returns how to let it go on.
func (s *seat) freeze() (thaw func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.current
	if p == nil || p.stopped || p.listen == "" {
		return nil
	}
	s.w.mu.Lock()
	s.w.frozen[p.Pid] = true
	s.w.mu.Unlock()
	p.stopped = true
	_ = p.Signal(syscall.SIGSTOP) // it may just have ended
	for hasLiveThread(p.Pid) {
		time.Sleep(time.Millisecond)
	}
	return func() {
		s.set(func() { p.stopped = false })
		_ = p.Signal(syscall.SIGCONT)
	}
}

// hasLiveThread reports whether Linux shows a thread of a process that runs or sleeps. On a busy machine they go on for a while after SIGSTOP.
func hasLiveThread(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path)
		return bytes.Contains(stat, []byte(") R ")) || bytes.Contains(stat, []byte(") S "))
	})
}
