package console_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

func TestABannerTellsOfABreakWithOnlyThisTenantsCounts(t *testing.T) {
	t.Parallel()
	const banner, lostTime = `id="breaks"`, "from 2020-01-31T09:00:00Z to 20"
	r := testenv.New(t)
	u := newUser(t, serve(t, newConsole(t, r.Client, console.Config{})))
	u.open("runs").lacks(banner)

	pay, by := engine.NewEffect[string, string]("pay"), ops.Operator{Actor: "dana", Reason: "a snapshot"}
	r.Enqueue(pay, "a")
	r.Enqueue(pay, "b")
	require.NoError(t, ops.DeclareBreak(r.Ctx, r.Client, time.Date(2020, 1, 31, 9, 0, 0, 0, time.UTC), by))
	u.open("runs").says("Calls wait for an inquiry", lostTime, "towpath recover")

	r.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
	})
	r.Effect("a", engine.EffectUnknown)
	r.Effect("b", engine.EffectUnknown)
	u.open("queues").says("In this tenant, 2 effects and 0 plans are unknown because of a break", lostTime)
	u.open("runs", "tenant", "acme").says(lostTime).lacks("2 effects")

	r.Exec(`UPDATE towpath.break SET lost_until = lost_until - interval '25 h'`)
	u.open("runs").says("2 effects")
	u.open("runs", "tenant", "acme").lacks(banner)

	r.Exec(`UPDATE towpath.break SET lost_until = lost_until + interval '25 h'`)
	_, err := ops.DismissBreak(r.Ctx, r.Client, by)
	require.NoError(t, err)
	u.open("runs").lacks(banner)
}
