// Package sandbox gives an example a database, servers and worker processes of
// its own for as long as it runs.
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/migrations"
)

// Sandbox is a migrated schema, on DATABASE_URL or else a throwaway Postgres.
type Sandbox struct {
	URL    string
	Schema string
	Pool   *pgxpool.Pool
	Engine *engine.Engine // not started

	servers []*httptest.Server
	workers sync.WaitGroup
	abort   context.CancelCauseFunc
}

// Main is an example's main function. It exits with 1 if the example returns an error.
func Main(example func(context.Context, *Sandbox) error) { mainWith(Run, example) }

// MainUntilStopped is [Main] for an example that a person uses for as long as they like.
func MainUntilStopped(example func(context.Context, *Sandbox) error) { mainWith(run, example) }

type example = func(context.Context, *Sandbox) error

func mainWith(run func(context.Context, example) error, example example) {
	// With SIGPIPE among them, piping the output into head cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, example)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The example failed:", err)
		os.Exit(1)
	}
}

// Run runs an example in a Sandbox, and then removes that.
func Run(ctx context.Context, example func(context.Context, *Sandbox) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Minute, errors.New("gave up after three minutes"))
	defer cancel()
	return run(ctx, example)
}

func run(ctx context.Context, example example) (err error) {
	url, stop, err := localpg.Ensure(ctx)
	if err != nil {
		return err
	}
	defer stop()
	s := &Sandbox{URL: url, Schema: "towpath_example_" + strings.ToLower(rand.Text()[:12])}
	if s.Pool, err = pg.Connect(ctx, url); err != nil {
		return err
	}
	defer s.Pool.Close()
	if s.Engine, err = engine.New(s.Pool, engine.Config{Schema: s.Schema}); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, s.Engine.Stop(context.WithoutCancel(ctx)), s.drop(context.WithoutCancel(ctx)))
	}()
	if err := migrations.Apply(ctx, s.Pool, migrations.Config{Schema: s.Schema}); err != nil {
		return err
	}
	return s.play(ctx, example)
}

func (s *Sandbox) play(ctx context.Context, example func(context.Context, *Sandbox) error) error {
	ctx, s.abort = context.WithCancelCause(ctx)
	defer func() {
		// The workers go first, since a server waits for the requests that they have open.
		s.abort(nil)
		s.workers.Wait()
		for _, server := range s.servers {
			server.CloseClientConnections()
			server.Close()
		}
	}()
	err := example(ctx, s)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Sandbox) drop(ctx context.Context) error {
	if err := pg.DropSchema(ctx, s.Pool, s.Schema); err != nil {
		return fmt.Errorf("drop the schema %s: %w", s.Schema, err)
	}
	return nil
}

// Serve serves on the loopback address until the example ends, and returns the URL.
func (s *Sandbox) Serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	s.servers = append(s.servers, server)
	return server.URL
}

// SQL points a statement that is written against the schema "towpath" at the sandbox's.
func (s *Sandbox) SQL(statement string) string { return pg.Schema(s.Schema).SQL(statement) }
