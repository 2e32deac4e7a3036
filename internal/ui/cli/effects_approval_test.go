package cli

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestOnlyAnAuditedCommandLiftsTheNeedForApproval(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	tool, calls := engine.NewEffect[string, string]("tool"), o.Provider()
	asking := o.Worker(func(e *engine.Engine) {
		tool.Handle(e, calls.Execute)
		e.AuthorizeEffects(func(context.Context, engine.EffectRequest) (engine.Approval, error) {
			return engine.Approval{}, errors.New("no")
		})
	})
	lift := []string{"effects", "lift-approval", "tool", "--actor", "on-call", "--reason", "ticket 7"}
	require.Contains(t, o.fails(lift...), "still handles")
	require.NoError(t, asking.Stop(o.Ctx))

	o.Worker(func(e *engine.Engine) { tool.Handle(e, calls.Execute) })
	findings, _ := o.run(1, "doctor")
	require.Contains(t, findings, "lift-approval tool")
	require.Regexp(t, `tool +none is up`, o.ok("effects", "approvals"))
	o.Enqueue(tool, "t")
	require.Contains(t, o.Effect("t", engine.EffectHeld).Note, "lift-approval")

	_, refusal := o.run(2, lift[:3]...)
	require.Contains(t, refusal, "--reason")
	_, refusal = o.run(2, append(lift, "--tenant", "acme")...)
	require.Contains(t, refusal, "all tenants")
	require.Zero(t, calls.Waiting())
	require.Regexp(t, `tool .* on-call +ticket 7`, o.ok(lift...))
	calls.Next().Succeed("done")
	o.Effect("t", engine.EffectSucceeded)
	o.ok("doctor")

	require.Contains(t, o.fails(lift...), "nothing to lift")
	require.Len(t, decode[approvals](t, o.ok("effects", "approvals", "--json")).Lifts, 1)
	_, err := o.Pool.Exec(o.Ctx, o.SQL(`DELETE FROM towpath.approval_lift`))
	require.ErrorContains(t, err, "audit records")
}
