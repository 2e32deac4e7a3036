package localpg

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// A process is a started Postgres program.
type process struct {
	cmd      *exec.Cmd
	log      *os.File
	logStart int64
	done     chan struct{}
	err      error // how it exited; set before done closes
}

// startProcess sends the program's output to the end of log.
func startProcess(cmd *exec.Cmd, log *os.File) (*process, error) {
	info, err := log.Stat()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log, logStart: info.Size(), done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

func (p *process) signal(sig syscall.Signal) {
	_ = p.cmd.Process.Signal(sig) // It fails only if the process has already gone.
}

// wait returns an error only if ctx ends before the process does.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-p.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// abort asks for an immediate shutdown and waits for it. Unlike SIGKILL, that
// lets Postgres end its children and free its shared memory.
func (p *process) abort() {
	p.signal(syscall.SIGQUIT)
	<-p.done
}

// output is the start of what the process has printed.
func (p *process) output() string {
	const limit = 8 << 10
	text, err := io.ReadAll(io.NewSectionReader(p.log, p.logStart, limit))
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(text))
}
