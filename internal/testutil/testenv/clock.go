package testenv

import (
	"fmt"
	"time"
)

// SetClock puts Towpath's clock ahead of the server's by d, for every statement that begins afterwards.
func (r *Env) SetClock(d time.Duration) {
	r.T.Helper()
	// A statement that is being planned at this moment would keep the old function in its cached plan, and so
	// the old time for ever. A change to the list of schemas is one that makes Postgres discard that plan too.
	r.Exec(fmt.Sprintf(`
		CREATE OR REPLACE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE AS $$ SELECT %d * interval '1 microsecond' $$;
		CREATE SCHEMA %[2]s_replan;
		DROP SCHEMA %[2]s_replan`, d.Microseconds(), r.Schema))
}
