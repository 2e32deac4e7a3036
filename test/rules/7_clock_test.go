package rules_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestDatabasesClockDecides(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	const sleepUntil, sleep, backOff, now = 0, 1, 2, 3
	for name, skip := range map[string]time.Duration{"ahead": day, "behind": -day} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			r.SetClock(skip)
			// This process's clock and the database's disagree on whether this has passed.
			disputed, there := time.Now().Add(skip/2), time.Now().Add(skip)
			r.work(func(w *engine.Context, in int) (int, error) {
				switch in {
				case sleepUntil:
					return 0, engine.SleepUntil(w, "until", disputed)
				case sleep:
					return 0, engine.Sleep(w, "for", time.Hour)
				case backOff:
					return 0, engine.Do(w, "fail", func(context.Context) error { return engine.RetryAfter(errors.New("busy"), time.Hour) })
				}
				return int(engine.Now(w).Unix()), nil
			})

			_, err := flow.Start(r.Ctx, r.Client, "now", now, engine.RunTimeout(time.Hour))
			require.NoError(t, err)
			require.WithinDuration(t, there, time.Unix(int64(r.result("now")), 0), 10*time.Minute)

			for id, in := range map[string]int{"sleep": sleep, "backoff": backOff} {
				r.start(id, in)
				r.Run(id, engine.RunWaiting)
				due := testenv.Value[time.Time](r.Env, `SELECT due_at FROM towpath.run WHERE id = $1`, id)
				require.WithinDuration(t, there.Add(time.Hour), due, 10*time.Minute, id)
			}

			r.start("until", sleepUntil)
			_, err = flow.Start(r.Ctx, r.Client, "at", now, engine.StartAt(disputed))
			require.NoError(t, err)
			if skip > 0 {
				r.result("until")
				r.result("at")
				return
			}
			r.Idle()
			r.Run("until", engine.RunWaiting)
			r.Run("at", engine.RunPending)
		})
	}
}

// The tests of this rule, and many others, rely on this.
func TestAStatementThatIsBeingPlannedAsTheClockIsSetGetsTheNewTimeAfterwards(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	// The planner calls this function, and so waits for the table.
	r.Exec(`CREATE TABLE towpath.gate ();
		CREATE FUNCTION towpath.pass_gate() RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN (SELECT count(*) FROM towpath.gate); END'`)
	gate, err := r.Pool.Begin(r.Ctx)
	require.NoError(t, err)
	defer gate.Rollback(r.Ctx)
	_, err = gate.Exec(r.Ctx, r.SQL(`LOCK towpath.gate`))
	require.NoError(t, err)

	conn, err := r.Pool.Acquire(r.Ctx)
	require.NoError(t, err)
	defer conn.Release()
	var ahead bool
	ask := func() error {
		return conn.QueryRow(r.Ctx, r.SQL(`SELECT towpath.clock() > now() + interval '1 h', towpath.pass_gate()`)).Scan(&ahead, nil)
	}
	asked := make(chan error, 1)
	go func() { asked <- ask() }()
	r.Until("the planner waits", func() bool {
		return testenv.Value[bool](r, `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'towpath.gate'::regclass AND NOT granted)`)
	})
	r.SetClock(2 * time.Hour)
	require.NoError(t, gate.Rollback(r.Ctx))
	require.NoError(t, testenv.Receive(r, asked))

	require.NoError(t, ask())
	require.True(t, ahead)
}
