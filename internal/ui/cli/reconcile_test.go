package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestAPassCoversOneTenantUnlessAskedForAll(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	require.Contains(t, o.ok("reconcile", "run"), "No effect was unknown.")

	doubt := func(context.Context, string) (string, error) { return "", engine.Unknown(errors.New("no answer")) }
	o.Worker(func(e *engine.Engine) {
		engine.NewEffect[string, string]("unchecked").Handle(e, doubt)
		engine.NewEffect[string, string]("checked").Handle(e, doubt).Check(func(ctx context.Context, in string) (string, error) {
			if in != "found" {
				return "", errors.New("ask later")
			}
			engine.SetReference(ctx, "ch_1")
			return in, nil
		})
	})
	for _, ef := range [][4]string{
		{"default", "a", "checked", `"found"`},
		{"default", "b", "checked", `"unsure"`},
		{"default", "c", "unchecked", `""`},
		{"acme", "a", "checked", `"found"`},
	} {
		o.ok("effects", "enqueue", "--tenant", ef[0], "--id", ef[1], ef[2], "--input", ef[3])
	}
	o.Until("all are unknown", func() bool {
		return testenv.Value[int](o.Env, `SELECT count(*) FROM towpath.effects WHERE status = 'unknown'`) == 4
	})

	report := o.ok("reconcile", "run")
	require.Regexp(t, `^Succeeded +1\nNot applied +0\nUndecided +1\nSkipped +0\nUnserved +1\n\nSome effects were not checked: no live worker`, report)
	require.Regexp(t, `\n\nStill unknown\nID +EFFECT +LAST ANSWER\nc +unchecked +-\nb +checked +.*ask later\n$`, report)
	require.Regexp(t, `\nEvidence\nATTEMPT .*\n- +succeeded .* check +ch_1 `, o.ok("effects", "show", "a"))
	require.Empty(t, decode[effectDetail](t, o.ok("effects", "show", "a", "--tenant", "acme", "--json")).Evidence)

	require.Equal(t, reconcile.Counts{Succeeded: 1, Undecided: 1, Unserved: 1},
		decode[reconcile.Counts](t, o.ok("reconcile", "run", "--all-tenants", "--json")))
	settled := decode[effectDetail](t, o.ok("effects", "show", "a", "--tenant", "acme", "--json"))
	require.Equal(t, "found", decode[string](t, string(settled.Output)))
	require.Len(t, settled.Evidence, 1)
}

func TestAPassThatCanCheckNothingSaysSoAndFails(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"e": "1"})
	stdout, stderr := o.run(1, "reconcile", "run", "--json")
	require.Equal(t, reconcile.Counts{Unserved: 1}, decode[reconcile.Counts](t, stdout))
	require.Contains(t, stderr, "no live worker has their Check")
	require.Contains(t, stderr, "towpath effects resolve")
}

func TestAPassSaysHowToListTheTenantsOtherUnknownEffects(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	o.Worker(func(e *engine.Engine) {
		for i := range mostStillUnknown + 1 { // a name for each, so that no breaker opens
			charge := engine.NewEffect[string, string](fmt.Sprint("charge", i))
			charge.Handle(e, func(context.Context, string) (string, error) { return "", testenv.ErrNoAnswer })
			_, err := charge.Enqueue(o.Ctx, o.Client.Tenant("acme"), charge.Name(), "")
			require.NoError(t, err)
		}
	})
	o.Until("all are unknown", func() bool {
		return testenv.Value[int](o.Env, `SELECT count(*) FROM towpath.effects WHERE status = 'unknown'`) > mostStillUnknown
	})
	stdout, _ := o.run(1, "reconcile", "run", "--tenant", "acme")
	require.Equal(t, mostStillUnknown, strings.Count(stdout, "\ncharge"))
	require.Contains(t, stdout, "`towpath effects list --status unknown --tenant acme`")
}

func TestAPassThatAnotherIsAheadOfDoesNotFail(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	charge, calls, checks := engine.NewEffect[string, string]("charge"), o.Provider(), o.Provider()
	o.Worker(func(e *engine.Engine) { charge.Handle(e, calls.Execute).Check(checks.Execute) })
	o.Enqueue(charge, "c")
	calls.Next().Fail(testenv.ErrNoAnswer)
	o.Effect("c", engine.EffectUnknown)
	ahead := make(chan error, 1)
	go func() {
		_, err := testenv.Trusting(o.Client).Run(o.Ctx)
		ahead <- err
	}()
	query := checks.Next()
	require.Equal(t, reconcile.Counts{Skipped: 1}, decode[reconcile.Counts](t, o.ok("reconcile", "run", "--json")))
	query.Succeed("ch_1")
	require.NoError(t, testenv.Receive(o.Env, ahead))
}
