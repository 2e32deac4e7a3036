package retention_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

// deploy runs a build until it has no work left. It gives a retention to a workflow, an effect, a plan and an event, or to none.
func (r *env) deploy(cfg engine.Config, keep ...time.Duration) {
	r.T.Helper()
	e := r.WorkerWith(cfg, func(e *engine.Engine) {
		flow, charge, batch := flow, charge, batch
		for _, d := range keep {
			flow = engine.NewWorkflow[string, string]("flow", engine.Retention(d))
			charge = engine.NewEffect[string, string]("charge", engine.Retention(d))
			batch = engine.NewPlan[string, string]("batch", engine.Retention(d))
			news.Retain(e, d)
		}
		flow.Handle(e, func(_ *engine.Context, in string) (string, error) { return provider(context.Background(), in) })
		charge.Handle(e, provider)
		batch.Handle(e, provider)
	})
	r.Idle()
	require.NoError(r.T, e.Stop(r.Ctx))
}

func newEnvWithOneOfEach(t *testing.T) *env {
	t.Helper()
	r := newEnv(t)
	_, err := flow.Start(r.Ctx, r.Client, "", "")
	require.NoError(t, err)
	_, err = batch.Start(r.Ctx, r.Client, "", []string{"a"})
	require.NoError(t, err)
	r.Enqueue(charge, "a")
	require.NoError(t, news.Emit(r.Ctx, r.Client, "k", ""))
	return r
}

var oneOfEach = engine.Cleaned{Runs: 1, Effects: 1, Plans: 1, Events: 1}

func TestABuildWithoutARetentionDoesNotShortenIt(t *testing.T) {
	t.Parallel()
	r := newEnvWithOneOfEach(t)
	r.deploy(engine.Config{}, 365*day)
	r.deploy(engine.Config{})
	r.clean(60*day, engine.Cleaned{})
	r.deploy(engine.Config{Retention: day})
	r.clean(300*day, engine.Cleaned{})
	r.clean(10*day, oneOfEach)
}

// No worker handles an event's name, so nothing tells that its Retain was taken out.
func TestAShortRetentionThatIsTakenOutGivesWayToTheDefault(t *testing.T) {
	t.Parallel()
	r := newEnvWithOneOfEach(t)
	r.deploy(engine.Config{}, day)
	r.deploy(engine.Config{})
	r.clean(29*day, engine.Cleaned{Events: 1})
	r.clean(2*day, engine.Cleaned{Runs: 1, Effects: 1, Plans: 1})
}

func TestARetentionIsShortenedByGivingAnotherOrZero(t *testing.T) {
	t.Parallel()
	for keep, effective := range map[time.Duration]time.Duration{5 * day: 5 * day, 0: 30 * day} {
		r := newEnvWithOneOfEach(t)
		r.deploy(engine.Config{}, engine.Forever)
		r.deploy(engine.Config{})
		r.deploy(engine.Config{}, keep)
		r.clean(effective-day, engine.Cleaned{})
		r.clean(2*day, oneOfEach)
	}
}
