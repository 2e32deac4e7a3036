package workflows

import (
	"context"
	crypto "crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/vet/testdata/helpers"
	"github.com/towpath-dev/towpath/internal/vet/testdata/library"
)

type shop struct {
	dice *rand.Rand
	pool *pgxpool.Pool
}

func (s shop) values(w *engine.Context, t time.Time) {
	_ = time.Now()                              // want `time.Now reads the clock, which differs on replay: use engine.Now(w)`
	_ = time.Since(t)                           // want `time.Since reads the clock`
	_ = rand.N(6)                               // want `rand.N gives another value on replay: call it in an engine.Step`
	_ = s.dice.IntN(6)                          // want `rand.Rand.IntN on a shared generator`
	_ = uuid.NewString()                        // want `uuid.NewString gives another value`
	io.ReadFull(crypto.Reader, nil)             // want `rand.Reader gives another value`
	_ = os.Getenv("MODE")                       // want `os.Getenv reaches outside the workflow`
	http.DefaultClient.Do(nil)                  // want `http.Client.Do reaches outside`
	s.pool.Exec(context.Background(), "SELECT") // want `pgxpool.Pool.Exec reaches outside`
	defer func() { _ = time.Now() }()           // want `time.Now`
}

func post(request *http.Request) { engine.DoHTTP(nil, request) }

func clientCalls(w *engine.Context, e *engine.Engine, mail *engine.Effect[string, string], paid *engine.Signal[int]) {
	ctx := context.Background()
	post(nil)                    // want `engine.DoHTTP (through workflows.post) is repeated on each replay: use a call that takes w`
	mail.Enqueue(ctx, e, "", "") // want `engine.Effect.Enqueue is repeated`
	paid.Send(ctx, e, "r", 1)    // want `engine.Signal.Send is repeated`
	e.CancelRun(ctx, "r")        // want `engine.Engine.CancelRun is repeated`
	paid.SendFrom(w, "r", 1)
	engine.Do(w, "tell", func(ctx context.Context) error { return paid.Send(ctx, e, "r", 1) })
}

func waits(w *engine.Context, c chan int, group *sync.WaitGroup) {
	time.Sleep(time.Second)   // want `time.Sleep waits in a way that the engine cannot park or replay: use engine.Sleep`
	<-time.After(time.Second) // want `time.After waits`
	go func() { c <- 1 }()    // want `a go statement starts a goroutine that the engine cannot park or replay: use engine.Go`
	group.Go(func() {})       // want `sync.WaitGroup.Go starts a goroutine`
	c <- 1                    // want `a send on a channel cannot be parked or replayed: use a Future`
	<-c                       // want `a receive from a channel`
	for range c {             // want `a range over a channel`
	}
	select { // want `a select statement`
	case <-c:
		_ = time.Now() // want `time.Now`
	case c <- 1:
	}
}

func harmless(w *engine.Context, t time.Time) error {
	seeded := rand.New(rand.NewPCG(1, 2))
	_ = seeded.IntN(6)
	_ = engine.Now(w).Add(time.Hour).After(t)
	w.Logger().Info("late", zap.Duration("by", time.Since(t)))
	slog.Info("late", "stamp", helpers.Stamp())
	new(sync.Once).Do(func() {})
	return errors.Join(fmt.Errorf("at %v", t), engine.Sleep(w, "nap", time.Hour))
}

func notAWorkflow() {
	time.Sleep(time.Since(time.Now()))
	engine.NewWorkflow[int, int]("literal").Handle(nil, func(*engine.Context, int) (int, error) {
		return rand.Int(), nil // want `rand.Int gives`
	})
}

func calls(w *engine.Context, pool *helpers.Pool) {
	even(2)             // want `time.Now (through workflows.even -> workflows.odd -> helpers.Stamp -> helpers.now) reads the clock`
	pool.Spawn()        // want `a go statement (through helpers.Pool.Spawn) starts`
	_ = library.Token() // want `time.Now (through library.Token)`
	_ = library.Parse("its goroutines and settings are its own affair")
	_ = helpers.Excused()
	waits(w, nil, nil) // its traps are reported where they are

	stamp := func() int { return time.Now().Day() } // want `time.Now`
	_ = stamp() + stamp()
	engine.Go(w, "branch", func(w *engine.Context) (int, error) {
		return time.Now().Day(), nil // want `time.Now`
	})
}

func even(n int) bool { return n == 0 || odd(n-1) }

func odd(n int) bool { return helpers.Stamp() != "" && even(n-1) }

func silenced(w *engine.Context) {
	_ = time.Now() //towpathvet:ignore at the end of the line
	_ = time.Now() // want `time.Now`
	//towpathvet:ignore on the line above
	_ = time.Now()
	_ = time.Now() // want `time.Now`

	_ = time.Now() /* want `time.Now` `without a reason` */ //towpathvet:ignore
}

// allSilenced has the comment in its documentation.
//
//towpathvet:ignore all of it
func allSilenced(w *engine.Context) {
	_ = time.Now()
	go even(1)
}
