package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// RunDetail is a run, what it is waiting for, and what its current generation has done.
type RunDetail struct {
	*engine.RunInfo

	ReadAt     time.Time `json:"read_at"` // by the database's clock; where a span that is still open ends
	Deadline   time.Time `json:"deadline,omitzero"`
	Cancelling bool      `json:"cancelling,omitempty"` // it has been asked to stop, and has not yet

	// WaitingFor leads with what needs a person. It is empty once the run has ended.
	WaitingFor []Wait `json:"waiting_for"`
	MoreWaits  int    `json:"more_waits,omitempty"` // left out of WaitingFor
	// Timeline is in the order in which things began.
	Timeline     []Span `json:"timeline"`
	EarlierSpans int    `json:"earlier_spans,omitempty"` // left out of Timeline

	State   map[string]json.RawMessage `json:"state,omitempty"` // what the run has published
	Mail    []Mail                     `json:"mail"`
	Actions []Action                   `json:"actions"`
}

// Mail is the signals or updates in one mailbox that the run has not received.
type Mail struct {
	Kind   string    `json:"kind"`
	Name   string    `json:"name"`
	Key    string    `json:"key,omitempty"`
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
}

// Action is something that an operator did to a run, an effect or a plan.
type Action = engine.EffectAction

func actions(ctx context.Context, e *engine.Engine, kind Kind, pk int64) ([]Action, error) {
	return collect(ctx, reader(e), `SELECT action, actor, reason, taken_at FROM towpath.action WHERE `+string(kind)+`_pk = $1 ORDER BY pk`, []any{pk},
		func(a *Action) []any { return []any{&a.Action, &a.Actor, &a.Reason, pg.Time(&a.At)} })
}

const (
	defaultSpans = 500
	maxWaits     = 100
)

// runReader gathers a RunDetail.
type runReader struct {
	RunDetail

	e           *engine.Engine
	pk          int64
	journalFrom int64
	dueAt       time.Time
	woken       bool
	paused      bool // its queue is
}

const runSQL = `
	SELECT pk, journal_from, due_at, least(deadline, CASE WHEN deadline IS NOT NULL THEN '9999-12-31 23:59:59Z'::timestamptz END),
	       towpath.clock(), EXISTS (SELECT FROM towpath.wake WHERE run_pk = r.pk),
	       finished_at IS NULL AND (cancelled OR EXISTS (SELECT FROM towpath.wake WHERE run_pk = r.pk AND topic = '` + replay.TopicCancel + `')),
	       EXISTS (SELECT FROM towpath.river_queue WHERE name = r.queue AND paused_at IS NOT NULL)
	FROM towpath.run r WHERE tenant = $1 AND id = $2`

// Run returns a run in detail. Its timeline holds the latest spans, up to maxSpans; 0 means 500.
func Run(ctx context.Context, e *engine.Engine, id string, maxSpans int) (RunDetail, error) {
	info, err := e.GetRun(ctx, id)
	if err != nil {
		return RunDetail{}, err
	}
	r := runReader{RunDetail: RunDetail{RunInfo: info}, e: e}
	found, err := pg.One(ctx, reader(e), runSQL, []any{info.Tenant, id},
		&r.pk, &r.journalFrom, pg.Time(&r.dueAt), pg.Time(&r.Deadline), pg.Time(&r.ReadAt), &r.woken, &r.Cancelling, &r.paused)
	if err != nil || !found {
		return RunDetail{}, cmp.Or(err, runs.Key{Tenant: info.Tenant, ID: id}.NotFound())
	}
	open, err := r.readTimeline(ctx, cmp.Or(maxSpans, defaultSpans))
	if err == nil {
		err = r.readWaits(ctx, open)
	}
	if err == nil {
		err = r.readRest(ctx)
	}
	return r.RunDetail, err
}

func (r *runReader) readRest(ctx context.Context) (err error) {
	q, args := reader(r.e), []any{r.pk}
	r.Mail, err = collect(ctx, q, `
		SELECT kind, name, key, count(*), min(sent_at) FROM towpath.signal WHERE run_pk = $1 AND consumed_at IS NULL
		GROUP BY 1, 2, 3 ORDER BY 5 LIMIT 100`, args, func(m *Mail) []any { return []any{&m.Kind, &m.Name, &m.Key, &m.Count, pg.Time(&m.Oldest)} })
	if err != nil {
		return err
	}
	if r.Actions, err = actions(ctx, r.e, KindRun, r.pk); err != nil {
		return err
	}
	r.State = map[string]json.RawMessage{}
	return q.Query(ctx, `SELECT name, value::text FROM towpath.run_state WHERE run_pk = $1`, args, func(row pg.Row) error {
		var name string
		var value []byte
		err := row.Scan(&name, &value)
		r.State[name] = value
		return err
	})
}
