package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

var shipping = engine.NewWorkflow[json.RawMessage, json.RawMessage]("shipping", engine.Queue("shop"))

// withShipping returns an operator whose worker's runs return the signal that they receive, or fail with it if it is a string.
func withShipping(t *testing.T) operator {
	t.Helper()
	o := operator{Env: testenv.New(t)}
	o.Worker(func(e *engine.Engine) {
		shipping.Handle(e, func(w *engine.Context, _ json.RawMessage) (json.RawMessage, error) {
			v, err := engine.NewSignal[json.RawMessage]("shipped").For("box 1").Receive(w, engine.Timeout(72*time.Hour))
			var text string
			if json.Unmarshal(v, &text) == nil {
				return nil, errors.New(text)
			}
			return v, err
		})
	})
	return o
}

func TestARunIsStartedShownSignalledAndExported(t *testing.T) {
	t.Parallel()
	const exact = `{"z":616581622363398142,"a":1.10}`
	o := withShipping(t)
	require.Contains(t, o.fails("runs", "start", "shipment", "--input", "1"), `no worker has ever handled workflow "shipment"`)
	start := []string{"runs", "start", "shipping", "--id", "r", "--input", exact, "--tenant", "acme"}
	require.Contains(t, o.ok(append(start, "--run-timeout", "100 days")...), "Run r was started")
	require.Contains(t, o.fails(append(start, "--input", "2")...), "another input")
	o.Until("it waits", func() bool { return strings.Contains(o.ok(start...), "was there already, and is waiting") })

	text := o.ok("runs", "show", "r", "--tenant", "acme")
	require.Regexp(t, `\nWaiting for\n  signal "shipped\[box 1\]"\n    for \S+ so far, until \S+ \(in 2d23h\)\n`+
		`    towpath runs signal --tenant acme r shipped --key 'box 1' --value JSON\n`, text)
	require.Contains(t, text, "\nInput\n"+exact+"\n")
	require.Contains(t, text, "\nDeadline ")
	stdout, stderr := o.run(3, "runs", "show", "r", "--tenant", "acme", "--timeout", "1ms", "--json")
	require.Equal(t, "signal", decode[inspect.RunDetail](t, stdout).WaitingFor[0].Kind)
	require.Contains(t, stderr, "gave up waiting")

	signal := []string{"runs", "signal", "r", "shipped", "--key", "box 1", "--value", exact, "--duplicate-key", "k", "--actor", "ann"}
	require.Contains(t, o.fails(signal...), "not found")
	signal = append(signal, "--tenant", "acme")
	require.Equal(t, "Signal shipped was sent to run r, which is completed.\n\nOutput\n"+exact+"\n", o.ok(append(signal, "--wait")...))
	require.False(t, decode[signalled](t, o.ok(append(signal, "--json")...)).Sent)
	require.Regexp(t, `\nActions\nACTION .*\nsignal shipped +\S+ +ann +-\n$`, o.ok("runs", "show", "r", "--tenant", "acme"))

	history := decode[engine.History](t, o.ok("runs", "export", "r", "--tenant", "acme"))
	require.Equal(t, exact, string(history.Run.Output))
	require.Len(t, history.Events, 3)
}

func TestDiscardDropsOnlyWhatHasBlockedTheRun(t *testing.T) {
	t.Parallel()
	o, count, ask := operator{Env: testenv.New(t)}, engine.NewWorkflow[int, int]("count"), engine.NewUpdate[int, int]("n")
	o.Worker(func(e *engine.Engine) {
		count.Handle(e, func(w *engine.Context, _ int) (int, error) {
			n, err := engine.NewSignal[int]("n").For("k").Receive(w)
			if err != nil {
				return 0, err
			}
			req, err := ask.Receive(w)
			return n + req.Value, err
		})
	})
	run, err := count.Start(o.Ctx, o.Client, "r", 0)
	require.NoError(t, err)
	o.Run("r", engine.RunWaiting)
	discard := []string{"runs", "discard", "r", "--actor", "ann", "--reason", "a typo"}
	require.Contains(t, o.fails(discard...), "no signal or update is blocking it")

	var reply *engine.Reply[int]
	require.NoError(t, pgx.BeginFunc(o.Ctx, o.Pool, func(tx pgx.Tx) (err error) {
		reply, err = engine.NewUpdate[bool, int]("n").SendTx(o.Ctx, o.Client, tx, "r", true)
		_, goodErr := ask.SendTx(o.Ctx, o.Client, tx, "r", 10)
		return errors.Join(err, goodErr)
	}))
	signal := []string{"runs", "signal", "r", "n", "--key", "k", "--duplicate-key", "delivery 1", "--value"}
	require.NoError(t, engine.NewSignal[string]("n").For("k").Send(o.Ctx, o.Client, "r", "seven", engine.DuplicateKey("delivery 1")))
	require.ErrorContains(t, o.Run("r", engine.RunBlocked).Error, "towpath runs discard")
	require.Contains(t, o.fails(append(discard, "--tenant", "acme")...), "not found")
	require.Contains(t, o.ok(discard...), `Discarded n[k], whose value was "seven"`)
	o.ok(append(signal, `7`)...)
	require.Contains(t, o.fails(discard...), "if that has been discarded, retry the run")

	o.ok("runs", "retry", "r")
	o.Run("r", engine.RunBlocked)
	require.JSONEq(t, `{"mailbox": "n", "value": true}`, o.ok(append(discard, "--json")...))
	_, err = reply.Wait(o.Ctx)
	require.ErrorContains(t, err, "discarded")

	o.ok("runs", "retry", "r")
	got, err := run.Wait(o.Ctx)
	require.NoError(t, err)
	require.Equal(t, 17, got)
	require.Regexp(t, `\ndiscard n\[k\] +\S+ +ann +a typo; its value was "seven"\n`, o.ok("runs", "show", "r"))
}

func TestWaitingExitsByTheOutcomeAndShowsItsTextAsText(t *testing.T) {
	t.Parallel()
	o := withShipping(t)
	for _, id := range []string{"a", "b", "c"} {
		o.ok("runs", "start", "shipping", "--id", id, "--input", "1")
	}
	stdout, stderr := o.run(1, "runs", "signal", "a", "shipped", "--key", "box 1", "--value", `"lost\u001b[2J\u202e"`, "--wait")
	require.Contains(t, stderr, `run "a" is failed: lost\x1b[2J\u202e`)
	require.NotRegexp(t, `[^\n -~]`, stdout+o.ok("runs", "list")+o.ok("runs", "show", "a")+o.ok("runs", "show", "a", "--json")+o.ok("runs", "export", "a"))

	require.Equal(t, "Run b is now cancelled.\n", o.ok("runs", "cancel", "b", "--wait"))
	require.Equal(t, "Run c is now terminated.\n", o.ok("runs", "terminate", "c"))
	require.Contains(t, o.fails("runs", "retry", "c"), "only a blocked or failed run")
}

func TestATableEndsWithHowToGoOn(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	require.Equal(t, "No runs found in tenant \"default\".\n", o.ok("runs", "list"))
	o.Exec(`SELECT towpath.start_workflow('w', 'r ' || n, '1'), towpath.emit_event('e', 'k' || n, '1') FROM generate_series(1, 103) n`)

	require.Contains(t, o.ok("runs", "list"), "These are the newest 100. For more, add --all, or --after 'r 4'\n")
	require.Equal(t, 1+103, strings.Count(o.ok("runs", "list", "--all"), "\n"))
	ids := func(args ...string) []string {
		all := decode[[]engine.RunInfo](t, o.ok(append([]string{"runs", "list", "--json"}, args...)...))
		return pg.Pluck(all, func(r engine.RunInfo) string { return r.ID })
	}
	require.Equal(t, []string{"r 3", "r 2", "r 1"}, ids("--after", "r 4"))
	require.Equal(t, []string{"r 101", "r 100", "r 10"}, ids("--after", "r 102", "--id-prefix", "r 10", "--since", "1 hour ago", "--workflow", "w"))
	require.Empty(t, ids("--until", "yesterday"))
	require.Contains(t, o.fails("runs", "list", "--after", "gone"), `"gone" not found`)
	require.Regexp(t, `^EVENT +KEY +EMITTED\ne +k1 +\S+\n$`, o.ok("events", "list", "--event", "e", "--after", "k2"))
}

func TestABulkActionTakesWhatMatchesAndNothingInADryRun(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	var mended atomic.Bool
	o.Worker(func(e *engine.Engine) {
		shipping.Handle(e, func(_ *engine.Context, in json.RawMessage) (json.RawMessage, error) {
			if !mended.Load() && string(in) != "0" {
				panic("a bug")
			}
			return in, nil
		})
	})
	for i, status := range []engine.RunStatus{engine.RunCompleted, engine.RunBlocked, engine.RunBlocked} {
		o.ok("runs", "start", "shipping", "--id", fmt.Sprint("r", i), "--input", fmt.Sprint(i))
		o.Run(fmt.Sprint("r", i), status)
	}
	o.ok("runs", "start", "shipping", "--id", "other", "--input", "1", "--tenant", "acme", "--start-at", "1h")
	require.Equal(t, "r1  blocked\nr2  blocked\nThis would terminate 2 runs in tenant \"default\". Nothing was changed.\n",
		o.ok("runs", "terminate", "--workflow", "shipping", "--dry-run", "--yes"))

	mended.Store(true)
	stdout, stderr := o.run(1, "runs", "retry", "--status", "blocked,completed", "--yes", "--json", "--actor", "ann")
	require.Equal(t, []string{"refused", "done", "done"}, pg.Pluck(decode[[]bulkResult](t, stdout), func(r bulkResult) string { return r.Outcome }))
	require.Contains(t, stderr, "could not retry 1 run")
	o.Run("r1", engine.RunCompleted)
	require.Equal(t, "ann", decode[inspect.RunDetail](t, o.ok("runs", "show", "r2", "--json", "--wait")).Actions[0].Actor)

	selected := bulkResult{ID: "r1", Status: "blocked"}
	terminate := operation[engine.RunInfo]{kind: runKind, apply: (*engine.Engine).TerminateRun}
	require.NoError(t, terminate.applyTo(o.Ctx, o.Client, &selected, []string{"blocked"}, byWhom{}))
	require.Equal(t, "skipped", selected.Outcome)
}

func TestTheShellCompletesCommandsStatusesNamesAndIDs(t *testing.T) {
	t.Parallel()
	o := withShipping(t)
	o.Exec(`SELECT towpath.start_workflow('shipping', id, '1') FROM unnest(ARRAY['order-1', 'order-$(x)', 'refund-1']) id`)
	complete := func(args ...string) string {
		stdout, _ := o.run(0, append([]string{"__complete"}, args...)...)
		return stdout
	}
	require.Equal(t, "order-1\n:4\n", complete("runs", "show", "or"))
	require.Equal(t, "shipping\n:4\n", complete("runs", "start", ""))
	require.Contains(t, complete("effects", "list", "--status", ""), "dead_letter\n")
	require.Contains(t, o.ok("completion", "bash"), "__start_towpath")
	require.Regexp(t, `^towpath version \S+ \(go`, o.ok("--version"))
	_, stderr := o.run(2, "runs", "shwo")
	require.Contains(t, stderr, "did you mean show?")
}

func TestASignalsReportDoesNotSayThatItsRunStillWaits(t *testing.T) {
	t.Parallel()
	o := withShipping(t)
	o.ok("runs", "start", "shipping", "--id", "r", "--input", "1")
	o.Run("r", engine.RunWaiting)
	require.Equal(t, "Signal shipped was sent to run r.\n", o.ok("runs", "signal", "r", "shipped", "--key", "another box", "--value", "1"))
}
