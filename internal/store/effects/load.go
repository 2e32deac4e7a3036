package effects

import (
	"cmp"
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// Selector picks one effect, by PK or else by Key.
type Selector struct {
	Key

	PK    int64
	Input bool // load the input too
	// InputUnder, if set, leaves out an input of this many bytes or more. The size of an undone call's result is counted in.
	InputUnder int

	createdAt time.Time // if set, a row with another is not the one that is meant
}

// Again selects the very effect that was read. A database that has lost commits can give its PK to another.
func (e Effect) Again() Selector { return Selector{Key: e.Key, PK: e.PK, createdAt: e.CreatedAt} }

func (which Selector) check(e Effect) error {
	if e.PK == 0 || (!which.createdAt.IsZero() && (!e.CreatedAt.Equal(which.createdAt) || e.Key != which.Key)) {
		return which.NotFound()
	}
	return nil
}

// readOnly is a part of an Effect that is loaded, but that no decision changes.
type readOnly struct {
	read   string // an expression over the row e
	target func(*Effect) any
}

// readOnlyColumns reads the payloads only where withInput holds.
func readOnlyColumns(withInput string) []readOnly {
	return []readOnly{
		{"e.pk", func(e *Effect) any { return &e.PK }},
		{"e.epoch", func(e *Effect) any { return &e.Epoch }},
		{"e.tenant", func(e *Effect) any { return &e.Tenant }},
		{"e.id", func(e *Effect) any { return &e.ID }},
		{"e.name", func(e *Effect) any { return &e.Name }},
		{"coalesce(e.queue, 'effects')", func(e *Effect) any { return &e.Queue }},
		{"e.priority", func(e *Effect) any { return &e.Priority }},
		{"e.digest", func(e *Effect) any { return &e.Digest }},
		{"e.headers::text", func(e *Effect) any { return &e.Headers }},
		{"e.labels::text", func(e *Effect) any { return &e.Labels }},
		{"coalesce(e.run_pk, 0)", func(e *Effect) any { return &e.RunPK }},
		{"coalesce((SELECT id FROM towpath.run WHERE pk = e.run_pk), '')", func(e *Effect) any { return &e.RunID }},
		{"e.watched IS TRUE", func(e *Effect) any { return &e.Watched }},
		{"e.called", func(e *Effect) any { return &e.Called }},
		{"coalesce(e.line_pk, 0)", func(e *Effect) any { return &e.Line }},
		{"coalesce(e.compensates, 0)", func(e *Effect) any { return &e.Compensates }},
		{"coalesce((SELECT id FROM towpath.effect WHERE pk = e.compensates), '')", func(e *Effect) any { return &e.OriginalID }},
		{onlyIf(withInput, "(SELECT output::text FROM towpath.effect WHERE pk = e.compensates)"), func(e *Effect) any { return &e.OriginalOutput }},
		{onlyIf(withInput, runs.EffectInputSQL), func(e *Effect) any { return &e.Input }},
		{"e.input IS NULL", func(e *Effect) any { return &e.Marker }},
		{limits.BreakerSQL(jobs.KindEffect, "e.tenant", "e.name"), func(e *Effect) any { return &e.BehindBreaker }},
		{needsAuthorizerSQL("e.name"), func(e *Effect) any { return &e.NeedsAuthorizer }},
		{"(SELECT towpath.call_token())", func(e *Effect) any { return &e.CallToken }},
		{onlyIf("e.status IN ('pending', 'held', 'retrying') AND e.break_pk < (SELECT last_break FROM towpath.server WHERE only_row)",
			"towpath.effect_loss(e.pk, e.tenant, e.id, e.digest, e.break_pk)::text"), func(e *Effect) any { return &e.Loss }},
		{"e.created_at", func(e *Effect) any { return pg.Time(&e.CreatedAt) }},
		{"towpath.clock()", func(e *Effect) any { return pg.Time(&e.ReadAt) }},
	}
}

var readOnlyTargets = readOnlyColumns("")

func onlyIf(condition, value string) string {
	return "CASE WHEN " + condition + " THEN " + value + " END"
}

// columnsSQL reads an effect e, and its payloads where the given conditions hold.
func columnsSQL(withInput, withOutput string) string {
	return join(readOnlyColumns(withInput), func(c readOnly) string { return c.read }) + ", " + join(stateColumns, func(c column) string {
		if c.name == "output" {
			return "coalesce(" + onlyIf(withOutput, c.read) + ", '')"
		}
		return c.read
	})
}

func scanEffect(row pg.Row, asked time.Time, more ...any) (Effect, error) {
	e := Effect{Asked: asked}
	targets := make([]any, 0, len(readOnlyTargets)+len(stateColumns)+len(more))
	for _, c := range readOnlyTargets {
		targets = append(targets, c.target(&e))
	}
	for _, c := range stateColumns {
		targets = append(targets, c.target(&e.State))
	}
	err := row.Scan(append(targets, more...)...)
	e.Answered = time.Now()
	return e, err
}

// Load reads an effect. It outlasts lost connections.
func (s *Store) Load(ctx context.Context, which Selector) (Effect, error) {
	e, err := s.loads.Retry(ctx, which)
	if err != nil {
		return e, cmp.Or(ctx.Err(), err)
	}
	return e, which.check(e)
}

var loadSQL = `
	SELECT ` + columnsSQL("k.input AND (size < k.under) IS NOT FALSE", "true") + `, n, coalesce(size, 0)
	FROM unnest($1::bigint[], $2::text[], $3::text[], $4::boolean[], $5::integer[]) WITH ORDINALITY AS k(pk, tenant, id, input, under, n), LATERAL (
		SELECT * FROM towpath.effect WHERE k.pk <> 0 AND pk = k.pk
		UNION ALL
		SELECT * FROM towpath.effect WHERE k.pk = 0 AND tenant = k.tenant AND id = k.id
		LIMIT 1) e, LATERAL (
		SELECT CASE WHEN k.under > 0 THEN CASE WHEN e.pieces IS NULL THEN towpath.read_size(e.input) ELSE e.input::text::integer END
		            + coalesce((SELECT towpath.read_size(output) FROM towpath.effect WHERE pk = e.compensates), 0) END OFFSET 0) AS s(size)`

func (s *Store) load(ctx context.Context, all []Selector, results []batch.Result[Effect]) error {
	asked := time.Now()
	return s.db.Query(ctx, loadSQL, []any{
		pg.Pluck(all, func(k Selector) int64 { return k.PK }),
		pg.Pluck(all, func(k Selector) string { return k.Tenant }),
		pg.Pluck(all, func(k Selector) string { return k.ID }),
		pg.Pluck(all, func(k Selector) bool { return k.Input }),
		pg.PluckUnless(all, 0, func(k Selector) int { return k.InputUnder }),
	}, func(row pg.Row) error {
		var n, size int
		e, err := scanEffect(row, asked, &n, &size)
		if err == nil {
			e.InputSize = size
			results[n-1].Value = e
		}
		return err
	})
}

func queryEffects(ctx context.Context, q pg.Querier, statement string, args ...any) (all []Effect, err error) {
	asked := time.Now()
	err = q.Query(ctx, statement, args, func(row pg.Row) error {
		e, err := scanEffect(row, asked)
		all = append(all, e)
		return err
	})
	return all, err
}

// lockSQL reads the clock only once it has the locks.
func lockSQL(where string) string {
	return `SELECT ` + columnsSQL("false", "true") + ` FROM (SELECT * FROM towpath.effect WHERE ` + where + ` FOR NO KEY UPDATE) e`
}

// Lock waits for an effect's row, and reads it. Tx is Towpath's transaction or an application's.
//
// Saving a compensation also writes to the effect that it undoes. So whoever
// needs both locks the compensation first.
func Lock(ctx context.Context, tx pg.Querier, which Selector) (Effect, error) {
	where, args := `pk = $1`, []any{which.PK}
	if which.PK == 0 {
		where, args = `tenant = $1 AND id = $2`, []any{which.Tenant, which.ID}
	}
	all, err := queryEffects(ctx, tx, lockSQL(where), args...)
	if err != nil {
		return Effect{}, err
	}
	if len(all) == 0 {
		return Effect{}, which.NotFound()
	}
	return all[0], which.check(all[0])
}

// Attempt is one row of an effect's history.
type Attempt struct {
	Number    int
	Worker    string
	StartedAt time.Time
	Deadline  time.Time
	EndedAt   time.Time
	Outcome   string
	Error     *fault.Error
}

// Attempts returns the attempts of some effects, by PK and in order.
func (s *Store) Attempts(ctx context.Context, pks ...int64) (map[int64][]Attempt, error) {
	all := map[int64][]Attempt{}
	err := s.db.Query(ctx, `
		SELECT effect_pk, number, worker, started_at, deadline, ended_at, coalesce(outcome, 'running'), error::text
		FROM towpath.attempt WHERE effect_pk = ANY ($1::bigint[]) ORDER BY effect_pk, number`, []any{pks}, func(row pg.Row) error {
		var pk int64
		var a Attempt
		var failure []byte
		err := row.Scan(&pk, &a.Number, &a.Worker, pg.Time(&a.StartedAt), pg.Time(&a.Deadline), pg.Time(&a.EndedAt), &a.Outcome, &failure)
		a.Error = fault.Decode(failure)
		all[pk] = append(all[pk], a)
		return err
	})
	return all, err
}
