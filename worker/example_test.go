package worker_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

var greet = engine.NewWorkflow[string, string]("greet")

func registerGreet(app *worker.App) error {
	greet.Handle(app.Engine, func(_ *engine.Context, name string) (string, error) { return "Hello, " + name, nil })
	return nil
}

func ExampleMain() {
	worker.Main(registerGreet, worker.EngineConfig{Queues: map[string]int{"workflows": 32}})
}

func ExampleNew() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	app, err := worker.New(pool)
	if err != nil {
		log.Fatal(err)
	}
	if err := registerGreet(app); err != nil {
		log.Fatal(err)
	}
	if err := app.Start(ctx); err != nil {
		log.Fatal(err)
	}
	http.Handle("/worker/", http.StripPrefix("/worker", app.Mux))

	<-ctx.Done()
	stop()
	drain, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	if err := app.Stop(drain); err != nil {
		log.Print(err)
	}
}

func ExampleApp_Console() {
	var pool *pgxpool.Pool                   // the application's own
	var adminName func(*http.Request) string // its signed-in operator, or ""

	app, err := worker.New(pool)
	if err != nil {
		log.Fatal(err)
	}
	console, err := app.Console(worker.ConsoleConfig{Actor: adminName})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/admin/towpath/", console)
}
