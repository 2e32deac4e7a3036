package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// desk is a worker whose calls and checks the test answers, and a client that trusts everybody.
type desk struct {
	*testenv.Env
	*reconcile.Reconciler

	charge        *engine.Effect[string, string]
	calls, checks *testenv.Provider
	worker        *engine.Engine
}

func newDesk(t *testing.T, opts ...engine.EffectOption) *desk {
	t.Helper()
	t.Parallel()
	r := testenv.New(t)
	d := &desk{Env: r, Reconciler: testenv.Trusting(r.Client), calls: r.Provider(), checks: r.Provider()}
	d.charge = engine.NewEffect[string, string]("charge", append([]engine.EffectOption{testenv.QuickRetry, engine.CheckAfter(0)}, opts...)...)
	d.worker = r.Worker(d.register)
	return d
}

func (d *desk) register(e *engine.Engine) {
	d.charge.Handle(e, d.calls.Execute).Check(d.checks.Execute).Compensate(d.calls.Undo).CheckCompensation(d.checks.Undo)
}

// quarantine makes an unknown effect, and returns its call.
func (d *desk) quarantine(id string) testenv.ProviderCall {
	d.T.Helper()
	d.Enqueue(d.charge, id)
	call := d.calls.Next()
	call.Fail(testenv.ErrNoAnswer)
	d.Effect(id, engine.EffectUnknown)
	return call
}

func (d *desk) resolve(id string, outcome reconcile.Outcome, result string) error {
	_, err := d.Reconciler.Resolve(d.Ctx, testenv.Resolution(id, outcome, result))
	return err
}

func (d *desk) records(id string) []reconcile.Record {
	d.T.Helper()
	all, err := d.Records(d.Ctx, id)
	require.NoError(d.T, err)
	return all
}

func (d *desk) evidence(id string) []reconcile.Evidence {
	d.T.Helper()
	all, err := d.Evidence(d.Ctx, id)
	require.NoError(d.T, err)
	return all
}
