package limits

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/jobs"
)

// Circuit is the calls that share a circuit breaker, which are those of one line. 33_breakers.sql has its states.
type Circuit struct {
	Kind              jobs.Kind
	Tenant, Name, Key string
}

func (c Circuit) lineID() string { return LineID(c.Kind, c.Tenant, c.Name, c.Key) }

// BreakerSQL tests whether a breaker holds the calls of a name and tenant, for any key. Those must then ask for a turn.
func BreakerSQL(kind jobs.Kind, tenant, name string) string {
	return `EXISTS (SELECT FROM towpath.breaker b WHERE b.tenant = ` + tenant + ` AND b.name = ` + name + ` AND b.kind = '` + string(kind) + `'
		AND b.state <> 'closed' OFFSET 0)`
}

// Failure is a call whose outcome was unknown or not applied.
type Failure struct {
	Began      time.Time
	Trips      bool // there have been enough in a row to open the breaker
	RetryAfter time.Duration
	Why        string

	// Its place in the line, which the next probe comes after.
	Priority int
	PK       int64
}

// NoteFailure opens a circuit's breaker if the failure trips it, or puts off the next probe if it was one.
func (s *Store) NoteFailure(ctx context.Context, c Circuit, f Failure) error {
	return s.advance(ctx, `SELECT towpath.breaker_failure($1, $2, $3, $4, $5, $6, $7, $8::bigint * interval '1 microsecond', left($9, 500), $10::smallint, $11)::text`,
		c.lineID(), string(c.Kind), c.Tenant, c.Name, fault.Text(c.Key), f.Began, f.Trips, f.RetryAfter.Microseconds(), fault.Text(f.Why), f.Priority, f.PK)
}

// NoteAnswer lets more calls past a circuit's breaker, since the provider has answered one.
func (s *Store) NoteAnswer(ctx context.Context, c Circuit, began time.Time) error {
	return s.advance(ctx, `SELECT towpath.breaker_answer($1, $2, $3, $4)::text`, c.lineID(), string(c.Kind), c.Name, began)
}

// Breaker is one that is holding calls.
type Breaker struct {
	Tenant, Name, Key string
	Plan              bool
	State             string // open, recovering or forced
	OpenedAt          time.Time
	RetryAt           time.Time // zero unless it is open
	Actor, Reason     string
	Waiting           int // up to MostCounted
}

// These bound what listing breakers costs.
const (
	MostCounted = 10_000
	MostListed  = 1000
)

const breakersSQL = `
	SELECT tenant, name, key, kind = 'towpath_plan', state, opened_at, CASE WHEN state = 'open' THEN retry_at END, actor, reason,
	       (SELECT count(*) FROM towpath.line l, LATERAL (
	            SELECT FROM towpath.effect WHERE line_pk = l.pk AND turn IS NOT NULL AND status || '' <> 'running'
	            UNION ALL SELECT FROM towpath.plan WHERE line_pk = l.pk AND turn IS NOT NULL AND turn_at IS NOT NULL LIMIT $2) members
	        WHERE l.id = b.line_id)
	FROM (SELECT * FROM towpath.breaker WHERE state <> 'closed' AND ($1 = '' OR tenant = $1) ORDER BY opened_at, line_id LIMIT $3) b
	ORDER BY opened_at, line_id`

// Breakers returns those of a tenant, or with none given of all tenants, that are not closed. The oldest come first, up to MostListed.
func (s *Store) Breakers(ctx context.Context, tenant string) (all []Breaker, err error) {
	err = s.db.Reader().Query(ctx, breakersSQL, []any{tenant, MostCounted, MostListed}, func(row pg.Row) error {
		var b Breaker
		err := row.Scan(&b.Tenant, &b.Name, &b.Key, &b.Plan, &b.State, pg.Time(&b.OpenedAt), pg.Time(&b.RetryAt), &b.Actor, &b.Reason, &b.Waiting)
		all = append(all, b)
		return err
	})
	return all, err
}

// OpenBreaker holds the calls of the effect or plan with a name until CloseBreaker.
func (s *Store) OpenBreaker(ctx context.Context, tenant, name, key string, by audit.Operator) error {
	return s.operate(ctx, audit.BreakerAction{Tenant: tenant, Name: name, Key: key, Opens: true}, by, func(_ *pg.Tx, defined []definition) (map[string]Circuit, error) {
		circuits := map[string]Circuit{}
		for _, d := range defined {
			switch {
			case d.keyed && key == "":
				return nil, fault.New(fault.Invalid, "%q has a breaker for each key of its PerKey: name the key, or pause its queue", name)
			case !d.keyed && key != "":
				return nil, fault.New(fault.Invalid, "%q has no PerKey, and so one breaker for the tenant: leave the key out", name)
			}
			c := Circuit{d.kind, tenant, name, key}
			circuits[c.lineID()] = c
		}
		return circuits, nil
	})
}

// CloseBreaker lets the calls of the effect or plan with a name go. With no key, it closes the breakers of all its keys.
func (s *Store) CloseBreaker(ctx context.Context, tenant, name, key string, by audit.Operator) error {
	return s.operate(ctx, audit.BreakerAction{Tenant: tenant, Name: name, Key: key}, by, func(tx *pg.Tx, _ []definition) (map[string]Circuit, error) {
		circuits := map[string]Circuit{}
		err := tx.Query(ctx, `
			SELECT line_id, kind, key FROM towpath.breaker WHERE tenant = $1 AND name = $2 AND state <> 'closed' AND ($3 = '' OR key = left($3, 200))`,
			[]any{tenant, name, fault.Text(key)}, func(row pg.Row) error {
				var id string
				c := Circuit{Tenant: tenant, Name: name}
				err := row.Scan(&id, (*string)(&c.Kind), &c.Key)
				circuits[id] = c
				return err
			})
		return circuits, err
	})
}

type definition struct {
	kind  jobs.Kind
	keyed bool
}

// operate sets the breakers that choose returns, by the ids of their lines, and records that if there are any.
func (s *Store) operate(ctx context.Context, action audit.BreakerAction, by audit.Operator, choose func(*pg.Tx, []definition) (map[string]Circuit, error)) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		var defined []definition
		err := tx.Query(ctx, `
			SELECT kind, keyed IS TRUE FROM towpath.definition LEFT JOIN towpath.work_limit USING (kind, name)
			WHERE kind IN ('towpath_effect', 'towpath_plan') AND name = $1`, []any{action.Name}, func(row pg.Row) error {
			var d definition
			err := row.Scan((*string)(&d.kind), &d.keyed)
			defined = append(defined, d)
			return err
		})
		if err != nil {
			return err
		}
		if len(defined) == 0 {
			return fault.New(fault.NotFound, "no worker has handled an effect or a plan named %q: check the name", action.Name)
		}
		circuits, err := choose(tx, defined)
		if err != nil || len(circuits) == 0 {
			return err
		}
		for _, id := range slices.Sorted(maps.Keys(circuits)) { // the same order in every process, so that two cannot deadlock
			var called Called
			c := circuits[id]
			if _, err := pg.One(ctx, tx, `SELECT towpath.set_breaker($1, $2, $3, $4, $5, $6, $7, $8)::text`,
				[]any{id, string(c.Kind), c.Tenant, c.Name, fault.Text(c.Key), action.Opens, fault.Text(by.Actor), fault.Text(by.Reason)}, &called); err != nil {
				return err
			}
			called.Announce(ctx, s.jobs, tx)
		}
		return audit.RecordBreakerAction(ctx, tx, action, by)
	})
}

// An open breaker that has had nothing to hold for an hour knows nothing of its provider any more.
const expireBreakersSQL = `
	DELETE FROM towpath.breaker b WHERE line_id = ANY (ARRAY(
		SELECT line_id FROM towpath.breaker WHERE state <> 'forced' AND retry_at < towpath.clock() - interval '1 hour'
		  AND NOT EXISTS (SELECT FROM towpath.line WHERE id = line_id OFFSET 0) FOR UPDATE SKIP LOCKED))`
