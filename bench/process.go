package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/worker"
)

// With these in its environment, this program is a Towpath worker.
const (
	workerURL   = "BENCH_WORKER_URL"
	workerStall = "BENCH_WORKER_STALL" // its steps never return
	workerStock = "BENCH_WORKER_STOCK" // it is worker.Main on its defaults, and goes by DATABASE_URL
)

// work prints a line once it is ready, and one when a step stalls. It ends with its standard input.
func work(ctx context.Context, url string) error {
	pool, err := newPool(ctx, url, nil)
	if err != nil {
		return err
	}
	defer pool.Close()
	step := addOne
	if os.Getenv(workerStall) != "" {
		step = func(int) (int, error) {
			fmt.Println("stalled")
			select {}
		}
	}
	t, err := newTowpathWorker(ctx, pool, step)
	if err != nil {
		return err
	}
	defer t.close()
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// workAsStock prints a line once it is set up. It too ends with its standard input.
func workAsStock() {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	worker.Main(func(app *worker.App) error {
		(&towpath{engine: app.Engine}).handle(addOne)
		fmt.Println("ready")
		return nil
	})
}

type process struct {
	cmd   *exec.Cmd
	lines *bufio.Reader
}

func startWorker(ctx context.Context, db *database, env ...string) (*process, error) {
	return startSelf(ctx, append(env, workerURL+"="+db.url))
}

func startStockWorker(ctx context.Context, url string) (*process, error) {
	return startSelf(ctx, []string{workerStock + "=1", "DATABASE_URL=" + url}, "--listen", "127.0.0.1:0", "--log-level", "warn")
}

func startSelf(ctx context.Context, env []string, args ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &process{cmd, bufio.NewReader(out)}
	if err := p.awaitLine(); err != nil {
		p.kill()
		return nil, err
	}
	return p, nil
}

func (p *process) awaitLine() error {
	if _, err := p.lines.ReadString('\n'); err != nil {
		return fmt.Errorf("a worker process ended: %w", err)
	}
	return nil
}

// kill may be called twice.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

var peakPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMB is the most memory that the process has had resident.
func (p *process) peakMB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	match := peakPattern.FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("a worker's peak memory can be read only on Linux: %w", err)
	}
	kB, err := strconv.ParseFloat(string(match[1]), 64)
	return kB * 1024 / 1e6, err
}

// withTracedWorker gives fn an empty database, and a worker in this process that tells a tracer of all it sends.
func (b *bench) withTracedWorker(ctx context.Context, tracer pgx.QueryTracer, fn func(*towpath) error) error {
	return b.withWorkers(ctx, 0, func(client *towpath, _ []*process) error {
		pool, err := newPool(ctx, client.db.url, tracer)
		if err != nil {
			return err
		}
		defer pool.Close()
		t, err := newTowpathWorker(ctx, pool, addOne)
		if err != nil {
			return err
		}
		defer t.close()
		t.db = client.db
		return fn(t)
	})
}

// withWorkers gives fn an empty database, a client in this process, and workers in others.
func (b *bench) withWorkers(ctx context.Context, n int, fn func(*towpath, []*process) error) error {
	return b.withDatabase(ctx, func(db *database) error {
		client, err := newTowpathClient(ctx, db)
		if err != nil {
			return err
		}
		defer client.close()
		workers := make([]*process, n)
		for i := range workers {
			if workers[i], err = startWorker(ctx, db); err != nil {
				return err
			}
			defer workers[i].kill()
		}
		return fn(client, workers)
	})
}
