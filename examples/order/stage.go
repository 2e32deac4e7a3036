package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/migrations"
	"github.com/towpath-dev/towpath/worker"
)

// With this variable set to the payment server's URL, the program is a worker.
const paymentsVariable = "ORDER_DEMO_PAYMENTS"

// stage is what the story needs around it: a database, a payment server and worker processes.
type stage struct {
	databaseURL string
	schema      string
	pool        *pgxpool.Pool
	engine      *engine.Engine // only a client
	shop        shop
	server      *paymentServer

	workers sync.WaitGroup
	abort   context.CancelCauseFunc
}

// run sets the stage, plays the story, and removes all that it made.
func run(ctx context.Context) (err error) {
	fmt.Println("A worker is killed in the middle of charging a card. Is the card charged once?")
	url, stopDatabase, err := localpg.Ensure(ctx)
	if err != nil {
		return err
	}
	defer stopDatabase()
	s := &stage{databaseURL: url, schema: "towpath_demo_" + strings.ToLower(rand.Text()[:12])}
	if s.pool, err = pg.Connect(ctx, url); err != nil {
		return err
	}
	defer s.pool.Close()

	// Everything goes in a schema of its own, so the database may be anybody's.
	defer func() { err = errors.Join(err, s.dropSchema(context.WithoutCancel(ctx))) }()
	if err := s.createSchema(ctx); err != nil {
		return err
	}
	if s.engine, err = engine.New(s.pool, engine.Config{Schema: s.schema}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.engine.Stop(context.WithoutCancel(ctx))) }()

	s.server = &paymentServer{firstTaken: make(chan struct{})}
	listening := httptest.NewServer(s.server.handler())
	defer listening.Close()
	s.shop = newShop(s.schema, listening.URL)

	story, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("gave up after two minutes"))
	defer s.workers.Wait()
	defer cancel() // which kills the workers
	story, s.abort = context.WithCancelCause(story)
	if err = s.play(story); err != nil && story.Err() != nil {
		return context.Cause(story)
	}
	return err
}

func newShop(schema, paymentsURL string) shop {
	return shop{orders: schema + ".orders", payments: paymentClient(paymentsURL)}
}

func (s *stage) createSchema(ctx context.Context) error {
	if err := migrations.Apply(ctx, s.pool, migrations.Config{Schema: s.schema}); err != nil {
		return err
	}
	_, err := s.pool.Exec(ctx, "CREATE TABLE "+s.schema+
		".orders (id text PRIMARY KEY, cents bigint NOT NULL, reserved int NOT NULL DEFAULT 0, payment text)")
	return err
}

func (s *stage) dropSchema(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// The drop can deadlock with the last statement of a killed worker.
	for range 3 {
		if _, err = s.pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+s.schema+" CASCADE"); err == nil {
			return nil
		}
	}
	return fmt.Errorf("drop the schema %s: %w", s.schema, err)
}

// startWorker runs this program again as a worker, until kill is called or ctx ends.
func (s *stage) startWorker(ctx context.Context) (pid int, kill func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, nil, err
	}
	ctx, kill = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, self, "--listen", "127.0.0.1:0", "--log-level", "error")
	cmd.Env = append(os.Environ(), "DATABASE_URL="+s.databaseURL, "TOWPATH_SCHEMA="+s.schema, paymentsVariable+"="+string(s.shop.payments))
	cmd.Stderr = os.Stderr
	if _, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return 0, nil, fmt.Errorf("start a worker: %w", err)
	}
	s.workers.Go(func() {
		if _ = cmd.Wait(); ctx.Err() == nil {
			s.abort(fmt.Errorf("a worker ended by itself (%s)", cmd.ProcessState))
		}
	})
	return cmd.Process.Pid, kill, nil
}

func beWorker() {
	// Standard input is a pipe from the demo, which closes however the demo dies.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	worker.Main(newShop(os.Getenv("TOWPATH_SCHEMA"), os.Getenv(paymentsVariable)).register)
}
