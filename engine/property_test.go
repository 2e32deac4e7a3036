package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// node is one part of a random workflow. Its name is unique, and is also its result.
type node struct {
	Kind, Name string
	Parts      []node
}

var (
	leafKinds  = []string{"step", "step", "tx", "flaky", "fails", "sleep", "signal", "event", "timeout", "select"}
	innerKinds = []string{"sequence", "sequence", "branches", "map", "child", "race", "abandon"}
)

func randomNode(random *rand.Rand, name string, depth int) node {
	if depth == 0 || random.IntN(5) == 0 {
		return node{Kind: leafKinds[random.IntN(len(leafKinds))], Name: name}
	}
	n := node{Kind: innerKinds[random.IntN(len(innerKinds))], Name: name}
	for i := range 2 + random.IntN(3) {
		n.Parts = append(n.Parts, randomNode(random, name+"."+strconv.Itoa(i), depth-1))
	}
	return n
}

func (n node) walk(visit func(node)) {
	visit(n)
	for _, part := range n.Parts {
		part.walk(visit)
	}
}

// expected is what a node gives, worked out with no engine.
func (n node) expected() string {
	switch {
	case n.Kind == "fails" || n.Kind == "timeout":
		return n.Kind
	case n.Parts == nil:
		return n.Name
	}
	var parts []string
	for _, part := range n.Parts {
		parts = append(parts, part.expected())
	}
	return "(" + strings.Join(parts, " ") + ")"
}

var randomWorkflow = engine.NewWorkflow[node, string]("random")

// interpreter runs nodes, and calls disturb at each point where a run may be interrupted.
type interpreter struct {
	*testenv.Env

	disturb func()
}

func (p *interpreter) work(ctx context.Context, name string) (string, error) {
	p.disturb()
	var recorded bool
	err := p.Pool.QueryRow(ctx, p.SQL(`SELECT EXISTS (SELECT FROM towpath.history WHERE run_id = $1 AND name = $2 AND status = 'completed')`),
		engine.Info(ctx).RunID, name).Scan(&recorded)
	if recorded && ctx.Err() == nil {
		p.T.Errorf("step %s ran again after it was recorded", name)
	}
	return name, err
}

func (p *interpreter) run(w *engine.Context, n node) (string, error) {
	if n.Parts != nil {
		parts, err := p.runParts(w, n)
		return "(" + strings.Join(parts, " ") + ")", err
	}
	switch n.Kind {
	case "tx":
		return engine.TxStep(w, n.Name, func(ctx context.Context, tx pgx.Tx) (string, error) {
			_, err := tx.Exec(ctx, p.SQL(`INSERT INTO towpath.ledger VALUES ($1)`), n.Name)
			p.disturb()
			return n.Name, err
		})
	case "flaky":
		return engine.Step(w, n.Name, func(ctx context.Context) (string, error) {
			if engine.Info(ctx).Attempt < 3 {
				return "", errFlow
			}
			return p.work(ctx, n.Name)
		}, engine.Retry{Initial: 30 * time.Millisecond})
	case "fails":
		if err := refuse(w, n.Name, errFlow); !errors.Is(err, errFlow) {
			return "", err
		}
		return n.Kind, nil
	case "sleep":
		return n.Name, engine.Sleep(w, n.Name, 70*time.Millisecond)
	case "event":
		return flowEvent.Await(w, n.Name, engine.Timeout(never))
	case "timeout":
		_, err := flowSignal.For(n.Name).Receive(w, engine.Timeout(20*time.Millisecond))
		return fate(err), nil
	case "signal", "select":
		engine.Go(w, "sender", func(w *engine.Context) (int, error) {
			_ = engine.Sleep(w, "first", 60*time.Millisecond)
			return 0, flowSignal.For(n.Name).SendFrom(w, w.RunID(), n.Name)
		})
		if n.Kind == "signal" {
			return flowSignal.For(n.Name).Receive(w)
		}
		var got string
		_, err := engine.Select(w, n.Name, flowSignal.Case(&got), engine.After(never), flowSignal.For(n.Name).Case(&got))
		return got, err
	}
	return engine.Step(w, n.Name, func(ctx context.Context) (string, error) { return p.work(ctx, n.Name) })
}

func (p *interpreter) runParts(w *engine.Context, n node) (parts []string, err error) {
	if n.Kind == "map" {
		return engine.Map(w, n.Name, n.Parts, 2, p.run)
	}
	var futures []*engine.Future[string]
	for _, part := range n.Parts {
		switch n.Kind {
		case "child":
			futures = append(futures, randomWorkflow.Child(w, "part", part))
		case "branches", "race":
			futures = append(futures, engine.Go(w, "part", func(w *engine.Context) (string, error) { return p.run(w, part) }))
		default:
			got, partErr := p.run(w, part)
			parts, err = append(parts, got), errors.Join(err, partErr)
		}
	}
	switch n.Kind {
	case "race":
		// Either may win, but the one that did must win on every replay, or the send's input would change.
		winner, _ := engine.Select(w, n.Name, futures[0].Case(), futures[1].Case())
		err = flowEffect.Send(w, "winner", strconv.Itoa(winner), engine.StartAt(w.ScheduledAt().Add(never)))
	case "abandon":
		engine.Go(w, "abandoned", func(w *engine.Context) (int, error) { return 0, engine.Sleep(w, "long", never) })
	}
	for _, future := range futures {
		got, partErr := future.Get(w)
		parts, err = append(parts, got), errors.Join(err, partErr)
	}
	return parts, err
}

func TestRandomWorkflowsGiveTheSameResultHoweverTheyAreInterrupted(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			var all []node
			for i := range 12 {
				all = append(all, randomNode(random, "w"+strconv.Itoa(i), 2+i%3))
			}
			calm, _ := runRandomWorkflows(t, all, random, 0)
			rough, interruptions := runRandomWorkflows(t, all, random, 0.12)
			require.Equal(t, calm, rough)
			require.Positive(t, interruptions)
			t.Log(interruptions, "workers were stopped")
		})
	}
}

// runRandomWorkflows stops and replaces a worker, with the given chance, each time that a step runs or an event is emitted.
func runRandomWorkflows(t *testing.T, all []node, random *rand.Rand, chance float64) (results []string, interruptions int) {
	r := testenv.New(t)
	r.Exec(`CREATE TABLE towpath.ledger (name text)`)
	var mu sync.Mutex
	roll := func() float64 {
		mu.Lock()
		defer mu.Unlock()
		return random.Float64()
	}
	interrupt := make(chan float64, 1)
	p := &interpreter{Env: r, disturb: func() {
		if dice := roll(); dice < chance {
			select {
			case interrupt <- dice / chance:
			default:
			}
		}
	}}
	// Few runs at once, so that the work does not all get done while one worker is stopping.
	hire := func() *engine.Engine {
		return r.WorkerWith(engine.Config{Queues: map[string]int{"workflows": 3}}, func(e *engine.Engine) { randomWorkflow.Handle(e, p.run) })
	}
	workers := []*engine.Engine{hire()}
	if roll() < 0.5 {
		workers = append(workers, hire())
	}

	var left atomic.Int32
	left.Store(int32(len(all)))
	done, txSteps := make(chan struct{}), 0
	results = make([]string, len(all))
	var wg sync.WaitGroup
	defer wg.Wait()
	for i, root := range all {
		root.walk(func(n node) {
			switch n.Kind {
			case "tx":
				txSteps++
			case "event":
				wg.Go(func() {
					time.Sleep(time.Duration(roll() * float64(time.Second)))
					assert.NoError(t, flowEvent.Emit(r.Ctx, r.Client, n.Name, n.Name))
					p.disturb()
				})
			}
		})
		run, err := randomWorkflow.Start(r.Ctx, r.Client, root.Name, root)
		require.NoError(t, err)
		wg.Go(func() {
			var err error
			results[i], err = run.Wait(r.Ctx)
			assert.NoError(t, err)
			assert.Equal(t, root.expected(), results[i])
			if left.Add(-1) == 0 {
				close(done)
			}
		})
	}

	for {
		select {
		case dice := <-interrupt:
			i := interruptions % len(workers)
			if interruptions++; dice < 0.7 {
				require.NoError(t, testenv.Interrupt(workers[i]))
			} else {
				require.NoError(t, workers[i].Stop(r.Ctx))
			}
			workers[i] = hire()
		case <-done:
			require.Equal(t, []int{txSteps, txSteps}, testenv.Value[[]int](r, `SELECT ARRAY[count(*), count(DISTINCT name)] FROM towpath.ledger`))
			require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.history WHERE status = 'undelivered'`))
			return results, interruptions
		}
	}
}
