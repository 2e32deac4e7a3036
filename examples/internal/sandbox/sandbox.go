// Package sandbox gives an example a database of its own for as long as it runs.
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/migrations"
)

// Sandbox is a migrated schema, on DATABASE_URL or else a throwaway Postgres.
type Sandbox struct {
	URL    string
	Schema string
	Pool   *pgxpool.Pool
	Engine *engine.Engine // not started
}

// Main is an example's main function. It exits with 1 if the example returns an error.
func Main(example func(context.Context, *Sandbox) error) {
	// With SIGPIPE among them, piping the output into head cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := Run(ctx, example)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The example failed:", err)
		os.Exit(1)
	}
}

// Run runs an example in a Sandbox, and then removes that.
func Run(ctx context.Context, example func(context.Context, *Sandbox) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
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
		stopErr := s.Engine.Stop(ctx)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		_, dropErr := s.Pool.Exec(ctx, "DROP SCHEMA IF EXISTS "+s.Schema+" CASCADE")
		err = errors.Join(err, stopErr, dropErr)
	}()
	if err := migrations.Apply(ctx, s.Pool, migrations.Config{Schema: s.Schema}); err != nil {
		return err
	}
	return example(ctx, s)
}

// SQL points a statement that is written against the schema "towpath" at the sandbox's.
func (s *Sandbox) SQL(statement string) string { return pg.Schema(s.Schema).SQL(statement) }
