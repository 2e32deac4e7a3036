//go:build unix

package chaos

import (
	"flag"
	"fmt"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var stride = flag.Int("stride", 13, "crash at every so many commit boundaries; 1 is all of them")

// A deferred trigger runs as its transaction commits. This one counts the commits that touch an
// order's work, and makes the chosen one wait for a lock that the test holds.
const tripwireSQL = `
	CREATE SEQUENCE towpath.commits_left INCREMENT -1 MINVALUE -1000000 MAXVALUE 1000000 START -1;
	CREATE FUNCTION towpath.tripwire() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
	BEGIN
		IF current_setting('application_name') = 'victim' AND current_setting('chaos.counted', true) IS DISTINCT FROM txid_current()::text THEN
			PERFORM set_config('chaos.counted', txid_current()::text, false);
			IF nextval('towpath.commits_left') = 0 THEN
				PERFORM pg_advisory_xact_lock('towpath.commits_left'::regclass::oid::integer, 0);
			END IF;
		END IF;
		RETURN NULL;
	END $$;
	DO $$
	DECLARE name text;
	BEGIN
		FOREACH name IN ARRAY '{run,journal,wake,signal,event,event_waiter,effect,attempt,plan,plan_result,shop_fact}'::text[] LOOP
			EXECUTE format('CREATE CONSTRAINT TRIGGER tripwire AFTER INSERT OR UPDATE OR DELETE ON towpath.%I
				DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION towpath.tripwire()', name);
		END LOOP;
	END $$`

const trippedSQL = `
	SELECT coalesce(min(pid), 0) FROM pg_locks
	WHERE locktype = 'advisory' AND NOT granted AND classid = 'towpath.commits_left'::regclass AND objsubid = 2`

// The order has steps, a charge, signals, a child, a plan and an event, and ends in a refund.
// Boundary 2n-1 is just before its nth commit, and 2n is just after, with the worker never told.
func TestAnOrderSurvivesACrashAtEachCommitBoundary(t *testing.T) {
	t.Parallel()
	t.Run("in place", func(t *testing.T) { crashAtEachBoundary(t, false) })
	t.Run("by jobs", func(t *testing.T) { crashAtEachBoundary(t, true) })
}

func crashAtEachBoundary(t *testing.T, jobsOnly bool) {
	t.Parallel()
	var taken, crashes atomic.Int64
	t.Cleanup(func() {
		t.Logf("crashed at %d boundaries", crashes.Load())
		require.GreaterOrEqual(t, int(crashes.Load()), 60 / *stride, "an order has fewer commits than that")
	})
	for lane := range 3 {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1)
			w.provider.lossy = false
			w.exec(tripwireSQL)
			victim := w.fill(&seat{url: withParameter(t, w.url, "application_name", "victim"), jobsOnly: jobsOnly})
			for w.crashAt(victim, int(taken.Add(int64(*stride)))) {
				crashes.Add(1)
			}
		})
	}
}

// crashAt takes one order through, and reports whether it had such a boundary.
func (w *world) crashAt(victim *seat, boundary int) (crashed bool) {
	w.t.Logf("boundary %d", boundary)
	hold, err := w.pool.Begin(w.ctx)
	require.NoError(w.t, err)
	defer hold.Rollback(w.ctx)
	require.NoError(w.t, second(hold.Exec(w.ctx, w.schema.SQL(`SELECT pg_advisory_xact_lock('towpath.commits_left'::regclass::oid::integer, 0)`))))
	w.exec(`SELECT setval('towpath.commits_left', $1)`, (boundary+1)/2)

	id := fmt.Sprint("order-", boundary)
	v := visit{order: order{ID: id, Amount: 100, Labels: 2, Batch: id, Returned: true}, dawdle: 50 * time.Millisecond}
	if !victim.jobsOnly {
		v.desks = []*seat{victim}
	}
	served := make(chan struct{})
	w.background.Go(func() {
		defer close(served)
		w.ownCounter().serve(v)
	})
	var backend int
	w.until("it trips or ends", func() bool {
		backend = value[int](w, trippedSQL)
		return backend != 0 || value[bool](w, `SELECT EXISTS (SELECT FROM towpath.runs WHERE id = $1 AND finished_at IS NOT NULL)`, id)
	})
	if backend != 0 {
		require.True(w.t, victim.end(syscall.SIGKILL))
	} else {
		w.exec(`SELECT setval('towpath.commits_left', -1)`)
	}
	if backend != 0 && boundary%2 == 1 {
		require.True(w.t, value[bool](w, `SELECT pg_terminate_backend($1, 60000)`, backend))
	}
	require.NoError(w.t, hold.Rollback(w.ctx))
	<-served
	w.requireNoRuleBroken()
	return backend != 0
}

func withParameter(t *testing.T, databaseURL, name, value string) string {
	t.Helper()
	u, err := url.Parse(databaseURL)
	require.NoError(t, err)
	q := u.Query()
	q.Set(name, value)
	u.RawQuery = q.Encode()
	return u.String()
}
