package sharing

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	flow   = engine.NewWorkflow[string, string]("flow")
	resume = engine.NewSignal[string]("resume")
)

const backlog = 400

// turnstile is a worker with four slots, whose runs each hold theirs until the test lets one through.
// A run's input is its source. One from "waits" first waits for a signal.
type turnstile struct {
	*testenv.Env

	through chan struct{}
	mu      sync.Mutex
	begun   map[string]int
}

func newTurnstile(t *testing.T) *turnstile {
	t.Helper()
	s := &turnstile{Env: testenv.New(t), through: make(chan struct{}), begun: map[string]int{}}
	s.WorkerWith(engine.Config{Queues: map[string]int{"workflows": 4}}, func(e *engine.Engine) {
		flow.Handle(e, func(w *engine.Context, source string) (string, error) {
			if source == "waits" {
				if _, err := resume.Receive(w); err != nil {
					return "", err
				}
			}
			return "", engine.Do(w, "work", func(ctx context.Context) error {
				s.mu.Lock()
				s.begun[source]++
				s.mu.Unlock()
				select {
				case <-s.through:
				case <-ctx.Done():
				}
				return ctx.Err()
			})
		})
	})
	return s
}

func (s *turnstile) count(source string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.begun[source]
}

func (s *turnstile) start(tenant, source string, n int, opts ...engine.StartOption) {
	s.T.Helper()
	runs := make([]engine.RunInput[string], n)
	for i := range runs {
		runs[i] = engine.RunInput[string]{ID: fmt.Sprint(source, i), Input: source}
	}
	_, err := flow.StartMany(s.Ctx, s.Client.Tenant(tenant), runs, opts...)
	require.NoError(s.T, err)
}

// letThroughUntil lets runs end one by one, until n of a source have begun.
func (s *turnstile) letThroughUntil(source string, n int) {
	s.T.Helper()
	s.Until(fmt.Sprint(n, " runs of ", source, " have begun"), func() bool {
		select {
		case s.through <- struct{}{}:
		default:
		}
		return s.count(source) >= n
	})
}

func TestTenantsShareAQueueEvenly(t *testing.T) {
	t.Parallel()
	s := newTurnstile(t)
	s.start("noisy", "noisy", backlog)
	s.start("quiet", "quiet", backlog)
	s.letThroughUntil("quiet", 40)
	require.Less(t, s.count("noisy"), backlog/2)
	s.letThroughUntil("noisy", s.count("noisy")+10)
	require.Less(t, s.count("quiet"), backlog/2)
}

func TestFairKeysShareTheirTenantsPart(t *testing.T) {
	t.Parallel()
	s := newTurnstile(t)
	s.start("default", "noisy", backlog, engine.FairKey("a"))
	s.start("default", "quiet", 1, engine.FairKey(`b"\`))
	s.letThroughUntil("quiet", 1)
	require.Less(t, s.count("noisy"), backlog/2)
}

func TestPriorityGoesBeforeFairness(t *testing.T) {
	t.Parallel()
	s := newTurnstile(t)
	s.start("noisy", "urgent", 40, engine.Priority(1))
	s.start("quiet", "idle", 5, engine.Priority(4))
	s.start("other", "idle", 5, engine.Priority(4))
	s.letThroughUntil("urgent", 30)
	require.Zero(t, s.count("idle"))
}

func TestRunsThatHaveBegunGoFirstWithoutStarvingTheRest(t *testing.T) {
	t.Parallel()
	const waiting = 100
	s := newTurnstile(t)
	s.start("default", "waits", waiting)
	s.Until("all wait", func() bool {
		return testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.runs WHERE status = 'waiting'`) == waiting
	})
	s.start("default", "new", backlog)
	s.Until("the slots are full", func() bool { return s.count("new") == 4 })
	for i := range waiting {
		require.NoError(t, resume.Send(s.Ctx, s.Client, fmt.Sprint("waits", i), ""))
	}
	s.letThroughUntil("waits", 10)
	before := s.count("new")
	s.letThroughUntil("waits", 90)
	require.Greater(t, s.count("new"), before)
	require.Less(t, s.count("new"), backlog/2)
}

func TestNoProviderOrTenantHoldsEverySlot(t *testing.T) {
	t.Parallel()
	t.Run("at one priority", func(t *testing.T) { floodAt(t, 2) })
	t.Run("at a higher one", func(t *testing.T) { floodAt(t, 1) })
}

func floodAt(t *testing.T, priority engine.Priority) {
	t.Parallel()
	const slots, flood = 32, 100
	r := testenv.New(t)
	hanging, healthy := engine.NewEffect[string, string]("hanging"), engine.NewEffect[string, string]("healthy")
	r.WorkerWith(engine.Config{Queues: map[string]int{"effects": slots}}, func(e *engine.Engine) {
		for _, ef := range []*engine.Effect[string, string]{hanging, healthy} {
			ef.Handle(e, func(ctx context.Context, in string) (string, error) {
				if strings.HasPrefix(in, "hang") {
					<-ctx.Done()
				}
				return in, ctx.Err()
			})
		}
	})
	for i := range flood {
		r.Enqueue(hanging, fmt.Sprint("hang ", i), priority)
	}
	r.Until("it has nearly all the slots", func() bool {
		return testenv.Value[int](r, `SELECT count(*) FROM towpath.effects WHERE status = 'running'`) == slots-2
	})
	for i := range 3 {
		_, err := r.Enqueue(healthy, fmt.Sprint("another provider ", i), engine.Priority(2)).Wait(r.Ctx)
		require.NoError(t, err)
		ref, err := hanging.Enqueue(r.Ctx, r.Client.Tenant("other"), fmt.Sprint(i), "another tenant", engine.Priority(2))
		require.NoError(t, err)
		_, err = ref.Wait(r.Ctx)
		require.NoError(t, err)
	}
}
