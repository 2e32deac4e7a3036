package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func (o operator) recovery(args ...string) (r recovery) {
	o.T.Helper()
	require.NoError(o.T, json.Unmarshal([]byte(o.ok(append([]string{"recover", "--json"}, args...)...)), &r))
	return r
}

func TestADeclaredBreakHoldsWorkUntilNothingIsSaidToBeLost(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	require.Contains(t, o.ok("recover"), "There has been no break")
	require.JSONEq(t, `{"calls_wait":false,"unknown":{"effects":0,"plans":0},"breaks":[],"actions":[]}`, o.ok("recover", "--json"))
	require.Contains(t, o.fails("recover", "--nothing-lost", "--reason", "sure"), "there has been no break")
	require.Contains(t, o.fails("recover", "--declare", "--since", "2999-01-01", "--reason", "sure"), "in the future")

	pay, batch := engine.NewEffect[string, string]("pay"), engine.NewPlan[string, string]("batch")
	o.Enqueue(pay, "mine")
	theirs, err := pay.Enqueue(o.Ctx, o.Client.Tenant("acme"), "theirs", "theirs")
	require.NoError(t, err)
	plan, err := batch.Start(o.Ctx, o.Client, "p", []string{"first", "second"})
	require.NoError(t, err)

	declared := o.ok("recover", "--declare", "--since", "2020-01-31 09:00", "--reason", "a\x1b[2J snapshot", "--actor", "dana")
	require.Contains(t, declared, "Calls wait")
	require.Regexp(t, `Lost time +from 2020-01-31T09:00:00Z to 20`, declared)
	require.Regexp(t, `declare +\S+Z +dana +a\\x1b\[2J snapshot`, declared)

	calls := make(chan string, 16)
	send := func(_ context.Context, in string) (string, error) {
		if in == "timeout" {
			return "", engine.Unknown(errors.New("no answer"))
		}
		calls <- in
		return in, nil
	}
	o.Worker(func(e *engine.Engine) { pay.Handle(e, send); batch.Handle(e, send) })
	all := breaks.Unknown{Effects: 2, Plans: 1}
	o.Until("all is unknown", func() bool { return o.recovery().Unknown == all })
	o.Enqueue(pay, "timeout") // unknown too, but not because of the break
	o.Effect("timeout", engine.EffectUnknown)
	require.Empty(t, calls)
	require.Regexp(t, `(?s)^Calls go on.*Verdict +commits may be lost.*Written back +0 attempts\nUnknown +2 effects and 1 plan\n.*--nothing-lost`, o.ok("recover"))
	report, _ := o.run(1, "doctor")
	require.Contains(t, report, "PROBLEM  2 effects and 1 plan are unknown because of a break, which may have lost the commits from 2020-01-31T09:00:00Z")

	dismissed := o.recovery("--nothing-lost", "--reason", "it was a clean copy", "--actor", "erin")
	require.Equal(t, &all, dismissed.Released)
	require.Zero(t, dismissed.Unknown)
	_, err = theirs.Wait(o.Ctx)
	require.NoError(t, err)
	o.Effect("mine", engine.EffectSucceeded)
	o.Until("the plan is done", func() bool {
		info, err := plan.Info(o.Ctx)
		return err == nil && info.Status == checkpoint.Completed
	})
	o.Idle()
	require.Len(t, calls, 4)
	require.ElementsMatch(t, []string{"mine", "theirs", "first", "second"}, []string{<-calls, <-calls, <-calls, <-calls})
	o.Effect("timeout", engine.EffectUnknown)
	require.Equal(t, []string{"mine", "p", "theirs"}, testenv.Value[[]string](o.Env, `
		SELECT array_agg(subject_id ORDER BY subject_id) FROM towpath.resolution
		WHERE (outcome, actor, source, note) = ('not_applied', 'erin', 'recover', 'it was a clean copy')`))

	again := o.ok("recover", "--nothing-lost", "--reason", "again") // it changes nothing, and so is not recorded
	require.Regexp(t, `(?s)^Resolved 0 effects and 0 plans.*nothing was lost, as an operator said.*Next +Nothing\.\n.*nothing-lost +\S+Z +erin +it was a clean copy\n$`, again)
	_, err = o.Pool.Exec(o.Ctx, o.SQL(`DELETE FROM towpath.break_action`))
	require.ErrorContains(t, err, "cannot be changed")
}

func TestAPlannedMoveIsDismissedBeforeAnyWorkerStarts(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	pay := engine.NewEffect[string, string]("pay")
	o.Enqueue(pay, "e")
	o.Exec(`UPDATE towpath.server SET table_oid = 1; DELETE FROM towpath.server_start`) // as a restored dump has them

	readOnly, err := url.Parse(pgtest.URL())
	require.NoError(t, err)
	readOnly.RawQuery = strings.TrimPrefix(readOnly.RawQuery+"&default_transaction_read_only=on", "&")
	require.Regexp(t, `Cause +a restore.*\nVerdict +none yet: commits may be lost`, o.ok("recover", "--database-url", readOnly.String()))
	require.Equal(t, inspect.BreakUnseen, o.recovery().Breaks[0].State)
	require.Zero(t, testenv.Value[int](o.Env, `SELECT count(*) FROM towpath.break`), "looking opens no inquiry")

	o.ok("recover", "--nothing-lost", "--reason", "pg_upgrade")
	o.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
	})
	require.Equal(t, 1, o.Effect("e", engine.EffectSucceeded).Attempts)
	require.Contains(t, o.ok("doctor"), "ok       no failover or restore needs a person")
}

func TestNothingLostIsAboutTheLatestBreakAndYieldsToAWitness(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	o.ok("recover", "--declare", "--since", "1h", "--reason", "a snapshot")
	o.Exec(`SELECT towpath.judge_inquiry(token) FROM towpath.break`)
	o.Exec(`UPDATE towpath.break SET proven = true, awaited = '{worker-7}'`)
	o.Exec(`UPDATE towpath.server_start SET started_at = started_at - interval '1 h'`) // a plain restart follows
	shown := o.ok("recover")
	require.Regexp(t, `(?s)Cause +a restart\n.*Verdict +commits were lost.*Did not report +worker-7\n`, shown)
	require.NotContains(t, shown, "--nothing-lost")
	require.Contains(t, o.fails("recover", "--nothing-lost", "--reason", "sure"), "did lose something")

	o.Exec(`UPDATE towpath.break SET proven = false`)
	r := o.recovery("--nothing-lost", "--reason", "sure")
	require.Len(t, r.Breaks, 2)
	require.Zero(t, r.Breaks[0].DismissedAt)
	require.WithinDuration(t, time.Now(), r.Breaks[1].DismissedAt, time.Hour)
	require.Len(t, r.Actions, 2)
}

func TestRecoverRefusesFlagsThatDoNotGoTogether(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	for text, args := range map[string][]string{
		"opposite things":         {"--nothing-lost", "--declare", "--since", "1h", "--reason", "r"},
		"--declare needs --since": {"--declare", "--reason", "r"},
		"only with --declare":     {"--nothing-lost", "--since", "1h", "--reason", "r"},
		"go only with":            {"--reason", "r"},
		"give --reason":           {"--nothing-lost", "--reason", " "},
		"say how you know":        {"--declare", "--since", "1h"},
		"01/02/2030":              {"--declare", "--since", "01/02/2030", "--reason", "r"},
		"--since":                 {"--declare", "--since", "", "--reason", "r"},
		"leave out --tenant":      {"--tenant", "acme"},
		"--actor is empty":        {"--nothing-lost", "--reason", "r", "--actor", ""},
	} {
		_, stderr := o.run(2, append([]string{"recover"}, args...)...)
		require.Contains(t, stderr, text)
	}
	require.Empty(t, o.recovery().Breaks)
}

// The failure may have been saved in the lost time too, and a worker that has since died may have made the next attempt.
func TestAFailureThatIsSavedAfterABreakDoesNotClearItsEffect(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	pay := engine.NewEffect[string, string]("pay", testenv.QuickRetry)
	attempts, declared := make(chan int, 16), make(chan struct{})
	o.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(ctx context.Context, in string) (string, error) {
			attempt := engine.Info(ctx).Attempt
			attempts <- attempt
			<-declared
			if attempt == 1 {
				return "", engine.NotApplied(errors.New("busy"))
			}
			return in, nil
		})
	})
	o.Enqueue(pay, "a")
	require.Equal(t, 1, testenv.Receive(o.Env, attempts))
	o.ok("recover", "--declare", "--since", "2020-01-31", "--reason", "a snapshot")
	close(declared)
	o.Until("the effect is in doubt", func() bool { return len(attempts) > 0 || o.recovery().Unknown.Effects == 1 })
	require.Empty(t, attempts)
}
