package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/towpath-dev/towpath/worker"
)

// With this variable set, an example's program is one of its workers.
const workerVariable = "TOWPATH_EXAMPLE_WORKER"

// BeWorker comes first in the main function of an example that uses [Sandbox.StartWorker].
// In a process that was started so, it runs a worker and never returns. Otherwise it does nothing.
func BeWorker(setup func(app *worker.App, schema string) error) {
	BeProgram(func() { worker.Main(func(app *worker.App) error { return setup(app, os.Getenv("TOWPATH_SCHEMA")) }) })
}

// BeProgram is [BeWorker] for a worker that has a main function of its own.
func BeProgram(main func()) {
	if os.Getenv(workerVariable) == "" {
		return
	}
	// Standard input is a pipe from the example, which closes however that dies.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	main()
}

// Worker is a worker process.
type Worker struct {
	PID int

	kill context.CancelFunc
	gone chan struct{}
}

// StartWorker runs this program again as a worker, with env added to its environment. Pass the
// example's context: the worker is killed when that ends, and ends it by dying unasked.
func (s *Sandbox) StartWorker(ctx context.Context, env ...string) (*Worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, self, "--listen", "127.0.0.1:0", "--log-level", "error")
	cmd.Env = append(os.Environ(), workerVariable+"=1", "DATABASE_URL="+s.URL, "TOWPATH_SCHEMA="+s.Schema)
	cmd.Env = append(cmd.Env, env...)
	cmd.Stderr = os.Stderr
	if _, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("start a worker: %w", err)
	}
	w := &Worker{PID: cmd.Process.Pid, kill: kill, gone: make(chan struct{})}
	s.workers.Go(func() {
		defer close(w.gone)
		if _ = cmd.Wait(); ctx.Err() == nil {
			s.abort(fmt.Errorf("a worker ended by itself (%s)", cmd.ProcessState))
		}
	})
	return w, nil
}

// Kill sends SIGKILL, and returns once the process is gone.
func (w *Worker) Kill() {
	w.kill()
	<-w.gone
}
