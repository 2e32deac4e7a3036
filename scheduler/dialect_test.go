package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestALineThatIsNowRefusedGoesOnAsBeforeIfItIsStored(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	const line = "0 0 * * ? *"
	require.ErrorIs(t, scheduler.Set(r.Ctx, r.Client, "s", job, false, scheduler.Spec{Cron: line}), engine.ErrInvalid)

	r.set(false, hourly)
	r.Exec(`UPDATE towpath.schedule SET cron = '` + line + `'`)
	r.tick(0)
	require.Equal(t, []int{0}, r.started())
	require.Equal(t, "0 0 * * * *", r.info().Spec.Cron)
	require.Equal(t, hour(1), r.info().NextAt)
}
