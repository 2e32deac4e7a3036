package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/migrations"
)

// Main is the whole of a worker's main function. It reads the command line,
// connects, calls setup to register the application's handlers, and works until
// SIGTERM or SIGINT. It then drains; a second signal cuts that short.
//
// Main does not return. The process exits with 0 after a signal, 1 after a
// failure, and 2 for a mistake in the command line.
func Main(setup func(*App) error, opts ...Option) {
	p := &process{setup: setup, settings: newSettings(opts)}
	p.stopping, p.hurrying = catchSignals()
	cmd := &cobra.Command{
		Use:   filepath.Base(os.Args[0]),
		Short: "Work Towpath's runs and effects until SIGTERM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := p.flags.resolve(cmd, &p.settings); err != nil {
				return err
			}
			defer func() { _ = p.settings.engine.Logger.Sync() }() // a terminal or a pipe cannot be synced
			if p.flags.checkRuns {
				return cmdline.Failure(p.checkRuns())
			}
			return cmdline.Failure(p.run())
		},
	}
	p.flags.add(cmd)
	os.Exit(cmdline.Execute(context.Background(), cmd))
}

// process is one call of Main.
type process struct {
	setup    func(*App) error
	settings settings
	flags    flags

	stopping context.Context // ends on the first signal
	hurrying context.Context // ends on the second
}

// run acquires whatever can be refused before the engine takes any work.
func (p *process) run() error {
	ctx := p.stopping
	listener, err := listen(ctx, "--listen", p.flags.listen, p.flags.anyPort)
	if err != nil {
		return p.unlessStopped(err)
	}
	defer listener.Close()
	consoleListener, err := p.flags.console.listener(ctx, listener)
	if err != nil {
		return p.unlessStopped(err)
	}
	defer consoleListener.Close()

	url, prepare := p.flags.database.URL, migrations.Check
	if p.flags.dev {
		server, err := localpg.Start(ctx)
		if err != nil {
			return p.unlessStopped(err)
		}
		defer func() {
			if err := server.Stop(); err != nil {
				p.settings.engine.Logger.Warn("could not remove the throwaway database", zap.Error(err))
			}
		}()
		url, prepare = server.URL(), migrations.Apply
	}
	pool, err := connect(ctx, url)
	if err != nil {
		return p.unlessStopped(err)
	}
	defer closePool(pool)
	if err := prepare(ctx, pool, migrations.Config{Schema: p.flags.database.Schema}); err != nil {
		return p.unlessStopped(err)
	}
	if p.flags.dev {
		// Not in the log: it holds a password, and is needed at any log level.
		fmt.Printf("export DATABASE_URL='%s'\n", url)
	}

	flushTraces := exportTraces(ctx, &p.settings.engine)
	defer flushTraces()
	app, err := newApp(pool, p.settings)
	if err != nil {
		return err
	}
	if err := p.start(app); err != nil {
		return errors.Join(p.unlessStopped(err), app.Stop(p.hurrying))
	}
	routes, err := p.flags.console.routes(app, listener, consoleListener)
	if err != nil {
		return errors.Join(err, app.Stop(p.hurrying))
	}
	return p.work(app, listener.Addr().String(), routes)
}

// unlessStopped drops the error of a start-up that a signal cut short.
func (p *process) unlessStopped(err error) error {
	select {
	case <-p.stopping.Done():
		return nil
	default:
		return err
	}
}

func (p *process) start(app *App) error {
	if err := p.prepare(app); err != nil {
		return err
	}
	return app.Start(p.stopping)
}

// prepare registers the adapters and the application's handlers.
func (p *process) prepare(app *App) error {
	if err := app.registerAdapters(p.stopping); err != nil {
		return err
	}
	// There is nothing to drain yet, and setup may be waiting on this context.
	detach := context.AfterFunc(p.stopping, app.cancel)
	err := p.setup(app)
	detach()
	if err != nil {
		return fmt.Errorf("setup: %w", err)
	}
	return nil
}

func (p *process) work(app *App, address string, routes map[net.Listener]http.Handler) (err error) {
	log := app.Logger
	if p.flags.anyPort && address != p.flags.listen {
		log.Warn("the default address is taken, so this worker listens on another port", zap.String("taken", p.flags.listen))
	}
	var servers []*http.Server
	serveEnded := make(chan error, len(routes))
	for listener, handler := range routes {
		servers = append(servers, serve(log, listener, handler, serveEnded))
	}
	log.Info("worker started", zap.String("listen", address), zap.String("worker", app.Engine.River().ID()),
		zap.String("schema", p.flags.database.Schema), zap.Int32("pool_size", app.Pool.Config().MaxConns))

	select {
	case <-p.stopping.Done():
	case err = <-serveEnded:
	}
	log.Info("draining; another signal stops at once", zap.Duration("drain", p.flags.drain))
	ctx, cancel := context.WithTimeout(p.hurrying, p.flags.drain)
	defer cancel()

	// HTTP outlasts the engine, so that /readyz tells of the drain, and ends
	// before the hooks close what its handlers use.
	err = errors.Join(err, app.Engine.Stop(ctx))
	for _, server := range servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
	cutShort := ctx.Err() != nil
	err = errors.Join(err, app.Stop(ctx))
	log.Info("worker stopped", zap.Bool("drained", !cutShort))
	return err
}
