package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestAScheduleFromSetToDelete(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	schedules := func(line string, more ...string) []string {
		return append(strings.Fields("schedules "+line), more...)
	}
	set := schedules(`set night --workflow report --input {"n":616581622363398142} --zone europe/paris --jitter 5m --overlap Keep-All `+
		`--catch-up all --catch-up-window 1w --cron`, "30\t2 * * MON-fri")
	require.Contains(t, o.fails(set...), `no worker has ever handled workflow "report"`)
	worker := o.Worker(func(e *engine.Engine) {
		engine.NewWorkflow[json.RawMessage, int]("report").Handle(e, func(*engine.Context, json.RawMessage) (int, error) { return 0, nil })
	})
	require.NoError(t, worker.Stop(o.Ctx))
	require.Equal(t, "[]\n", o.ok(schedules("list --json")...))
	require.Contains(t, o.ok(set...), "Schedule night is active. Its next tick is at ")
	require.Regexp(t, `night +report +active +30 2 \* \* mon-fri +Europe/Paris`, o.ok(schedules("list")...))
	require.Contains(t, o.fails(schedules("show night --tenant acme")...), "not found")
	require.Equal(t, "[\n\"2030-01-07T02:30:00+01:00\"\n]\n", o.ok(schedules("preview night --after 2030-01-05 --count 1 --json")...))

	require.Equal(t, "Schedule night is paused.\n", o.ok(schedules("pause night --actor ops --reason", "\x1b[2Jticket 7")...))
	require.Equal(t, []scheduler.Tick{
		{At: time.Date(2025, 3, 28, 1, 30, 0, 0, time.UTC), RunID: "night@2025-03-28T01:30:00Z", State: scheduler.TickStarted},
		{At: time.Date(2025, 3, 31, 0, 30, 0, 0, time.UTC), RunID: "night@2025-03-31T00:30:00Z", State: scheduler.TickWaiting},
	}, decode[[]scheduler.Tick](t, o.ok(schedules("backfill night --from 2025-03-28 --to 2025/3/31 --json")...)))
	require.Regexp(t, `night@\S+ +waiting`, o.ok(schedules("trigger night")...))

	shown := decode[scheduleView](t, o.ok(schedules("show night --json")...))
	require.Len(t, shown.Actions, 4)
	require.Equal(t, scheduleView{
		History: shown.History, NextAt: shown.NextAt, Tenant: "default", ID: "night", Workflow: "report", Status: "paused",
		Cron: "30 2 * * mon-fri", Zone: "Europe/Paris", Jitter: "5m0s", Overlap: "keep_all", CatchUp: "all", CatchUpWindow: "7d",
		Waiting: 2, LastRunID: "night@2025-03-28T01:30:00Z", LastRunStatus: engine.RunPending, Input: json.RawMessage(`{"n":616581622363398142}`),
	}, shown)

	require.Contains(t, o.ok(schedules("resume night")...), "is active")
	require.Equal(t, "Schedule night is deleted.\n", o.ok(schedules("delete night")...))
	text := o.ok(schedules("show night")...)
	require.Regexp(t, `Status +deleted`, text)
	require.Regexp(t, `2025-03-31T00:30:00Z +deleted`, text)
	require.Regexp(t, `pause +- +ops +\\x1b\[2Jticket 7`, text)
}

func TestBackfillListsExpiredTicksAndRunsThemOnlyIfAsked(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	require.NoError(t, scheduler.Set(o.Ctx, o.Client, "night", engine.NewWorkflow[int, int]("report"), 0, scheduler.Spec{Cron: "@daily"}))
	backfill := strings.Fields("schedules backfill night --from 2025-03-28 --to 2025-03-28")
	require.Regexp(t, `night@\S+ +started`, o.ok(backfill...))
	require.NoError(t, o.Client.TerminateRun(o.Ctx, "night@2025-03-28T00:00:00Z"))
	o.Exec(`UPDATE towpath.run SET finished_at = finished_at - interval '31 days'`)
	require.Equal(t, 1, decode[engine.Cleaned](t, o.ok("cleanup", "--json")).Runs)

	out, hint := o.run(0, backfill...)
	require.Regexp(t, `night@\S+ +expired`, out)
	require.Contains(t, hint, "--include-expired")
	require.Regexp(t, `night@\S+ +started`, o.ok(append(backfill, "--include-expired")...))
}

func TestScheduleCommandsCheckTheirArgumentsBeforeTheDatabase(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"schedules set s --workflow w":                               "either --cron or --every",
		"schedules set s --every 1h":                                 "--workflow is empty",
		"schedules set s --workflow w --cron TZ=0":                   "Cron is",
		"schedules set s --workflow w --every 1h --zone Nowhere":     "Zone is",
		"schedules set s --workflow w --every 1h --zone=":            "--zone is empty",
		"schedules set s --workflow w --every 5":                     "--every is",
		"schedules set s --workflow w --every 1h --from 01/02/2030":  "ambiguous",
		"schedules set s --workflow w --every 1h --until 2030-02-30": "--until is",
		"schedules preview --cron 0 9 * * *":                         "quotes",
		"schedules preview --every 1h --count 0":                     "1 to 10000",
		"schedules backfill s --from 2030-01-01":                     "--from and --to",
		"schedules pause s --actor=":                                 "--actor is empty",
		"reconcile enable --every 10ms":                              "1s or more",
		"reconcile disable --tenant acme":                            "every tenant",
	} {
		var out, errOut strings.Builder
		args := append(strings.Fields(line), "--database-url", "postgres:///none?host="+t.TempDir())
		require.Equal(t, 2, Run(t.Context(), args, nil, &out, &errOut), "%s: %s", line, &errOut)
		require.Contains(t, errOut.String(), want, line)
	}
}

func TestPreviewOfALineNeedsNoDatabase(t *testing.T) {
	t.Setenv("DATABASE_URL", "")
	var out strings.Builder
	args := []string{"schedules", "preview", "--cron", "0 2 * * *", "--zone", "America/Los_Angeles", "--after", "2025-03-09", "--count", "1"}
	require.Zero(t, Run(t.Context(), args, nil, &out, &out), &out)
	require.Contains(t, out.String(), "Sun 2025-03-09 03:00:00 PDT  2025-03-09T10:00:00Z")
}

func TestScheduleTimesAreReadInItsZone(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"2030-01-31": "2030-01-30T23:00:00Z", " 2030/1/31  9:00\r\n": "2030-01-31T08:00:00Z", "2030.01.31t09:00:05": "2030-01-31T08:00:05Z",
		"2030-01-31 09:00 utc": "2030-01-31T09:00:00Z", "2030-01-31 09:00:00-05": "2030-01-31T14:00:00Z",
		"2030-01-31T09:00:00 +0530": "2030-01-31T03:30:00Z", "31 Jan 2030 9am": "2030-01-31T08:00:00Z",
	} {
		got, err := timeInZone("--from", typed, "Europe/Paris", false)
		require.NoError(t, err)
		require.Equal(t, want, timeText(got), typed)
	}
	for typed, want := range map[string]string{"2025-03-30 02:30": "skip that time", "2025-10-26 02:30": "show it twice", "today": "fixed date"} {
		_, err := timeInZone("--from", typed, "Europe/Paris", false)
		require.ErrorContains(t, err, want, typed)
	}
}

func TestScheduleIntervalsAreReadAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	jitter := func(typed string) (time.Duration, error) {
		cmd := newSchedulesSetCommand(nil)
		require.NoError(t, cmd.ParseFlags([]string{"--cron", "@daily", "--jitter", typed}))
		spec, err := readSpec(cmd)
		return spec.Jitter, err
	}
	for typed, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "2W": 14 * 24 * time.Hour, "1d 12H": 36 * time.Hour} {
		got, err := jitter(typed)
		require.NoError(t, err)
		require.Equal(t, want, got, typed)
	}
	for _, typed := range []string{"", "d", "-1h", "1d5", "99999w", "1 month", "1 5m"} {
		_, err := jitter(typed)
		require.ErrorContains(t, err, "--jitter is", typed)
	}
}

func TestReconcileEnableDisableResetAndStatus(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"c": "1"})
	require.Regexp(t, `(?s)Schedule +off.*Unknown effects +1.*towpath reconcile enable`, o.ok("reconcile", "status"))
	require.Regexp(t, `(?s)on, every 1m0s.*Chosen by +ops`, o.ok("reconcile", "enable", "--every", "1m", "--actor", "ops"))
	o.Until("a pass has ended", func() bool {
		return decode[reconciliationView](t, o.ok("reconcile", "status", "--json")).LastPass != nil
	})
	require.Regexp(t, `(?s)Schedule +off.*Last pass +unserved at .*1 unserved`, o.ok("reconcile", "disable"))
	require.Zero(t, decode[reconciliationView](t, o.ok("reconcile", "reset", "--json")).ChosenAt)
}
