package formats

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
	"github.com/towpath-dev/towpath/scheduler"
)

var record = flag.Bool("record", false, "write the fixture of today's format")

// The shop's clock is this far behind, so that all its timers are due by the time a fixture is opened.
const ago = `interval '1000 days'`

// Without -record, this checks that the next release's fixture can be made and opened.
func TestRecordedWorkIsFinishedByTheSameCode(t *testing.T) {
	t.Parallel()
	require.ElementsMatch(t, convert[engine.RunStatus](runs.Statuses), runStatuses)
	require.ElementsMatch(t, convert[engine.EffectStatus](effects.Statuses), effectStatuses)
	require.ElementsMatch(t, plans.Statuses, planStatuses)
	s := newShop(t)
	script, err := migrations.SQL(migrations.Config{}, migrations.Versions{})
	require.NoError(t, err)
	script += "\nCREATE TABLE public.calls (name text NOT NULL, key text NOT NULL);\n"
	s.load(script)
	s.Exec(`CREATE OR REPLACE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE AS $$ SELECT -` + ago + ` $$`)

	s.troubled = true
	s.open()
	s.makeBreaks()
	s.makeEntities()
	s.makeChats()
	s.makeOutages()
	s.makeBatches()
	s.makeRuns()
	s.makePlans()
	s.makeSchedules()
	s.makeJournals()
	s.makeDoubts()
	s.makeEffects()
	s.Until("the calls that hang have begun", func() bool {
		return testenv.Value[int](s.Env, `SELECT count(*) FROM public.calls WHERE name LIKE '% running' OR name LIKE '% retrying'`) == 8
	})
	s.Until("the steps of the map are recorded", func() bool {
		return testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.history WHERE run_id = 'map' AND name = 'step'`) == 2
	})
	script += s.dump()

	newShop(t).finish(script)
	if *record {
		_, latest, err := migrations.Status(s.Ctx, s.Pool, migrations.Config{})
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(fmt.Sprintf("testdata/%03d.sql", latest.Towpath), []byte(script), 0o644))
	}
}

func (s *shop) makeRuns() {
	s.must(order.Start(s.Ctx, s.Client, "pending", "pending", engine.StartAt(s.now().Add(time.Hour)), engine.Headers{"team": "shop"}))
	s.must(order.Start(s.Ctx, s.Client.Tenant("acme"), "pending", "of acme", engine.StartAt(s.now().Add(time.Hour))))
	for id := range strings.FieldsSeq("running blocked completed failed cancelled terminated asleep signal event parent effect plan map continued") {
		s.must(order.Start(s.Ctx, s.Client, id, id))
	}
	for _, id := range []string{"first in line", "second in line"} {
		s.must(inLine.Start(s.Ctx, s.Client, id, id))
	}
	for _, id := range []string{"signal", "cancelled", "terminated"} {
		s.EffectOf(id, engine.EffectSucceeded)
	}
	s.EffectOf("effect", engine.EffectUnknown)
	require.NoError(s.T, shipped.Send(s.Ctx, s.Client, "blocked", "not a number"))
	require.NoError(s.T, shipped.Send(s.Ctx, s.Client, "second in line", "sent early"))
	require.NoError(s.T, s.Client.CancelRun(s.Ctx, "cancelled", engine.Actor("support"), engine.Reason("asked for")))
	require.NoError(s.T, s.Client.TerminateRun(s.Ctx, "terminated"))
	s.Until("the run has continued", func() bool { return s.Run("continued", engine.RunWaiting).Generation == 2 })
	for _, id := range append(strings.Fields("asleep signal event parent child effect plan map"), "first in line") {
		s.Run(id, engine.RunWaiting)
	}
	for _, status := range runStatuses {
		if status != engine.RunWaiting {
			s.Run(string(status), status)
		}
	}
}

func (s *shop) makePlans() {
	for _, status := range planStatuses {
		id, opts := string(status), []engine.EnqueueOption{}
		if status == checkpoint.Pending {
			opts = append(opts, engine.StartAt(s.now().Add(time.Hour)))
		}
		if status != checkpoint.Paused { // that one is a run's
			s.must(batch.Start(s.Ctx, s.Client, id, []string{id + ", first", "plan " + id}, opts...))
		}
		s.plan(id, status)
	}
}

func (s *shop) makeSchedules() {
	const century = 36500 * 24 * time.Hour
	now := s.now().Truncate(time.Second)
	for id, spec := range map[string]scheduler.Spec{
		"active": {Cron: "30 2 1 1 *", Zone: "Europe/Paris", Jitter: time.Second},
		"paused": {Every: time.Hour, From: now.Add(time.Hour)},
		"ended":  {Every: time.Hour, Until: now},
		"behind": {Every: century, From: now.Add(century), Overlap: scheduler.OverlapKeepAll},
	} {
		require.NoError(s.T, scheduler.Set(s.Ctx, s.Client, id, order, "tick", spec))
	}
	require.NoError(s.T, scheduler.Pause(s.Ctx, s.Client, "paused"))
	require.NoError(s.T, scheduler.EnableReconciliation(s.Ctx, s.Client, time.Hour))
	for _, id := range []string{"ended", "behind", "behind"} {
		s.must(scheduler.Trigger(s.Ctx, s.Client, id))
	}
}

func (s *shop) makeEffects() {
	for _, status := range effectStatuses {
		id, opts := string(status), []engine.EnqueueOption{}
		switch status {
		case engine.EffectHeld, engine.EffectSettling:
			continue
		case engine.EffectPending, engine.EffectCancelled:
			opts = append(opts, engine.StartAt(s.now().Add(time.Hour)))
		default:
		}
		s.must(call.Enqueue(s.Ctx, s.Client, id, "effect "+id, opts...))
		if status == engine.EffectCancelled {
			require.NoError(s.T, s.Client.CancelEffect(s.Ctx, id))
		}
		if strings.HasPrefix(id, "compensat") {
			s.Effect(id, engine.EffectSucceeded)
			require.NoError(s.T, s.Client.CompensateEffect(s.Ctx, id))
		}
		s.Effect(id, status)
	}
	s.Until("a compensation waits to be tried again", func() bool {
		return testenv.Value[bool](s.Env, `SELECT EXISTS (SELECT FROM towpath.effects WHERE compensates = 'compensating' AND status = 'retrying')`)
	})

	require.NoError(s.T, s.adapters.SetMandate(s.Ctx, adapters.Mandate{ID: "budget", Currency: "usd", Limit: 1000}))
	for _, id := range []string{"held", "settling"} {
		require.NoError(s.T, s.adapters.Install(s.Ctx, adapters.Installation{ID: id, Adapter: "pay", Mandate: "budget", Currency: "usd", MaxAmount: 100}))
	}
	require.NoError(s.T, s.adapters.Enable(s.Ctx, "settling", "support"))
	// Once the provider has been paid, the ledger cannot be written.
	tx, err := s.Pool.Begin(s.Ctx)
	require.NoError(s.T, err)
	s.T.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	s.onPay <- func() { _, _ = tx.Exec(s.Ctx, `LOCK towpath.ledger_entry IN EXCLUSIVE MODE`) }
	for _, status := range []engine.EffectStatus{engine.EffectHeld, engine.EffectSettling} {
		id := string(status)
		s.must(pay.Enqueue(s.Ctx, s.Client, id, adapters.Envelope[string]{
			Installation: id, Payload: "effect " + id, Amount: 30, Currency: "usd", Mandate: "budget",
		}))
		s.Effect(id, status)
	}
}

func (s *shop) now() time.Time { return testenv.Value[time.Time](s.Env, `SELECT towpath.clock()`) }

// River's times and leases' are the server's own, so they are put back to match the shop's.
const insertsSQL = `
	SELECT format('SELECT %L || concat_ws('', '', %s) || '');'' FROM %s',
	              format('INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE VALUES (', c.oid::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum)),
	              string_agg(format('quote_nullable(%I%s)', attname,
	                  CASE WHEN atttypid = 'timestamptz'::regtype AND relname ~ '^river_|lease' THEN $$ - ` + ago + `$$ END), ', ' ORDER BY attnum),
	              c.oid::regclass)
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
	WHERE relnamespace IN ('towpath'::regnamespace, 'public'::regnamespace) AND relkind = 'r' AND relname NOT LIKE '%\_migration'
	  AND relname <> 'label' -- triggers fill it
	  AND relname NOT LIKE 'server%' -- the migration fills these, and with another server's rows the fixture would be a restore
	GROUP BY c.oid ORDER BY relname`

const sequencesSQL = `
	SELECT format('SELECT setval(''towpath.%s'', %s);', sequencename, last_value) FROM pg_sequences WHERE last_value IS NOT NULL ORDER BY 1`

// dump returns the rows as they are at one instant, which is what a crash would leave.
func (s *shop) dump() string {
	tx, err := s.Pool.BeginTx(s.Ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(s.T, err)
	defer tx.Rollback(s.Ctx)
	column := func(query string) []string {
		rows, _ := tx.Query(s.Ctx, query)
		values, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(s.T, err, query)
		return values
	}
	column(`SELECT towpath.send_signal('continued', 'shipped', '"shipped"')::text`) // its wake is not yet taken
	lines := column(`SELECT format('UPDATE towpath.server SET installation = %L, last_break = %L;', installation, last_break) FROM towpath.server`)
	for _, query := range append(column(insertsSQL), sequencesSQL) {
		lines = append(lines, column(query)...)
	}
	host, err := os.Hostname()
	require.NoError(s.T, err)
	return strings.ReplaceAll(strings.Join(lines, "\n")+"\n", fmt.Sprintf("%.60s-%d-", host, os.Getpid()), "worker-1-")
}
