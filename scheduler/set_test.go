package scheduler_test

import (
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestABadSpecNamesItsFieldAndLeavesTheScheduleAsItWas(t *testing.T) {
	r := newEnv(t)
	r.set(false, hourly)
	before := r.info()
	for want, spec := range map[string]scheduler.Spec{
		`Cron is "TZ=0"`:        {Cron: "TZ=0"},
		`Cron is "CRON_TZ=UTC"`: {Cron: "CRON_TZ=UTC"},
		"hour field":            {Cron: "0 25 * * *"},
		"day of month field":    {Cron: "0 0 30 feb *"},
		`Zone is "Mars/Base"`:   {Cron: "@daily", Zone: "Mars/Base"},
		"give either":           {},
		"Cron or Every":         {Cron: "@daily", Every: time.Hour},
		"Every is 10ms":         {Every: 10 * time.Millisecond},
		"Every is -1h":          {Every: -time.Hour},
		"From is in the year":   {Every: time.Hour, From: epoch.AddDate(9000, 0, 0)},
		"From and Until":        {Cron: "@yearly", From: hour(0), Until: hour(100)},
		"Jitter is -1s":         {Cron: "@daily", Jitter: -time.Second},
		`Overlap is "both"`:     {Cron: "@daily", Overlap: "both"},
		`CatchUp is "some"`:     {Cron: "@daily", CatchUp: "some"},
		"CatchUpWindow is 0s":   {Cron: "@daily", CatchUp: scheduler.CatchUpAll},
		"CatchUpWindow goes":    {Cron: "@daily", CatchUpWindow: time.Hour},
		"limit of 10000 ticks":  {Every: time.Second, CatchUp: scheduler.CatchUpAll, CatchUpWindow: 24 * time.Hour},
	} {
		require.ErrorContains(t, scheduler.Set(r.Ctx, r.Client, "s", job, true, spec), want)
		require.ErrorContains(t, scheduler.Set(r.Ctx, r.Client, "new", job, true, spec), want)
	}
	require.ErrorContains(t, scheduler.SetByName(r.Ctx, r.Client, "s", "job", json.RawMessage(`{`), hourly), "JSON")
	require.ErrorContains(t, scheduler.SetByName(r.Ctx, r.Client, "s", "", nil, hourly), "name is empty")
	require.ErrorContains(t, scheduler.Set(r.Ctx, r.Client, "", job, true, hourly), "id is empty")
	require.Equal(t, before, r.info())
	require.Equal(t, []string{"s"}, column[string](r.Env, `SELECT id FROM towpath.schedule`))
}

func TestSettingTheSameAgainChangesNothingAndNoSetUndoesAPause(t *testing.T) {
	r := newEnv(t)
	var wg sync.WaitGroup
	for _, line := range []string{"0 9 * * mon-fri", "0\t9  * * MON-fri\r\n", " 0 9 * * Mon-Fri", "0 9 * * mon-fri"} {
		wg.Go(func() {
			spec := scheduler.Spec{Cron: line, Zone: "europe/paris", Overlap: "Keep-One", Until: hour(999).Add(1), Jitter: time.Minute + 1}
			assert.NoError(t, scheduler.Set(r.Ctx, r.Client, "s", job, false, spec))
		})
	}
	wg.Wait()
	require.Len(t, r.history().Actions, 1)
	require.Equal(t, 1, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.river_job`))
	require.Equal(t, &scheduler.Info{
		Tenant: "default", ID: "s", Workflow: "job", Input: json.RawMessage(`false`), NextAt: hour(8),
		Spec: scheduler.Spec{
			Cron: "0 9 * * mon-fri", Zone: "Europe/Paris", Until: hour(999), Jitter: time.Minute,
			Overlap: scheduler.OverlapKeepOne, CatchUp: scheduler.CatchUpLatest,
		},
	}, r.info())

	require.NoError(t, scheduler.Pause(r.Ctx, r.Client, "s"))
	r.set(true, hourly)
	require.True(t, r.info().Paused)
	require.Equal(t, hour(0), r.info().NextAt)
}

func TestANewTimingLosesNoTickThatWasDueUnderTheOld(t *testing.T) {
	r := newEnv(t)
	r.set(false, hourly)
	r.jump(hour(1).Add(10 * time.Minute))
	r.set(false, scheduler.Spec{Cron: "@daily"})
	require.Equal(t, []int{1}, r.started())
	require.Equal(t, []string{"0 missed"}, r.skipped())
	require.Equal(t, hour(24), r.info().NextAt)
}

func TestANewTimingLosesNoTickThatIsWaitingOutItsJitter(t *testing.T) {
	r := newEnv(t)
	jittered := func(line string) scheduler.Spec { return scheduler.Spec{Cron: line, Jitter: 30 * time.Minute} }
	r.set(false, jittered("@hourly"))
	r.jump(hour(0).Add(time.Second))
	r.set(false, jittered("@daily")) // which has that tick too
	require.Empty(t, r.started())
	require.Equal(t, hour(0), r.info().NextAt)

	r.set(false, jittered("0 5 * * *"))
	require.Equal(t, []int{0}, r.started())
	require.Empty(t, r.skipped())
	require.Equal(t, hour(5), r.info().NextAt)
}

func TestAClockThatGoesBackRepeatsNoTick(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(false, hourly)
	r.tick(0)
	r.Run(runAt(0), engine.RunCompleted)
	r.jump(hour(-1).Add(30 * time.Minute))
	r.set(false, hourly)
	require.Equal(t, hour(1), r.info().NextAt)
	r.set(false, scheduler.Spec{Every: time.Hour}) // a new timing looks ahead from now
	r.tick(0)
	r.tick(1)
	require.Equal(t, []int{0, 1}, r.started())
	require.Empty(t, r.skipped())
}

func TestRunsTakeTheirWorkflowsOptionsWhetherItIsGivenOrNamed(t *testing.T) {
	r := newEnv(t)
	special := engine.NewWorkflow[json.RawMessage, int]("special",
		engine.Queue("night"), engine.Priority(3), engine.Headers{"k": "v"}, engine.RunTimeout(48*time.Hour))
	input := json.RawMessage(`{"n":616581622363398142}`)
	require.NoError(t, scheduler.SetByName(r.Ctx, r.Client, "s", "special", input, hourly))
	r.Worker(handleJob)
	r.tick(0)
	require.Equal(t, []string{"0 unhandled"}, r.skipped())

	r.Worker(func(e *engine.Engine) {
		special.Handle(e, func(*engine.Context, json.RawMessage) (int, error) { return 0, nil })
	})
	r.tick(1)
	r.Run(runAt(1), engine.RunCompleted)
	require.NoError(t, scheduler.Set(r.Ctx, r.Client, "s", special, input, hourly))
	r.tick(2)
	want := `night 3 {"k":"v"} 48:00:00 ` + string(input)
	require.Equal(t, []string{want, want}, column[string](r.Env,
		`SELECT concat_ws(' ', queue, priority, headers, timeout, input) FROM towpath.run`))
}

func TestSchedulesAreFencedByTenant(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	acme, other := r.Client.Tenant("acme"), r.Client.Tenant("other")
	require.NoError(t, scheduler.Set(r.Ctx, acme, "s", job, false, hourly))
	r.set(true, hourly)
	r.tick(0)
	r.Until("acme's run has completed", func() bool {
		info, _ := acme.GetRun(r.Ctx, runAt(0))
		return info != nil && info.Status == engine.RunCompleted
	})
	r.Run(runAt(0), engine.RunWaiting)

	_, getErr := scheduler.Get(r.Ctx, other, "s")
	_, historyErr := scheduler.GetHistory(r.Ctx, other, "s")
	_, triggerErr := scheduler.Trigger(r.Ctx, other, "s")
	_, backfillErr := scheduler.Backfill(r.Ctx, other, "s", hour(-2), hour(-1))
	for _, err := range []error{
		getErr, historyErr, triggerErr, backfillErr,
		scheduler.Pause(r.Ctx, other, "s"), scheduler.Resume(r.Ctx, other, "s"), scheduler.Delete(r.Ctx, other, "s"),
	} {
		require.ErrorIs(t, err, engine.ErrNotFound)
	}
	listed, err := scheduler.List(r.Ctx, acme)
	require.NoError(t, err)
	require.Len(t, listed, 1)
	require.Equal(t, engine.RunCompleted, listed[0].LastRunStatus)
	require.Nil(t, listed[0].Input)
}
