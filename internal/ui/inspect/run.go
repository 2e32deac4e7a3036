package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// RunDetail is a run, what it is waiting for, and what its current generation has done.
type RunDetail struct {
	*engine.RunInfo

	ReadAt     time.Time `json:"read_at"` // by the database's clock; where a span that is still open ends
	Deadline   time.Time `json:"deadline,omitzero"`
	Cancelling bool      `json:"cancelling,omitempty"` // it has been asked to stop, and has not yet

	// Uncompensated means that it ended with a compensation that failed, and that this still needs a person.
	Uncompensated bool `json:"uncompensated,omitempty"`
	// Failures are the last ten of its effects, children and plans whose failure it has recorded. Only a run that has failed or is blocked has any.
	Failures []Failure `json:"failures,omitempty"`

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
	underWay    []runs.StepUnderWay
}

const runSQL = `
	SELECT pk, journal_from, due_at, least(deadline, CASE WHEN deadline IS NOT NULL THEN '9999-12-31 23:59:59Z'::timestamptz END),
	       towpath.clock(), EXISTS (SELECT FROM towpath.wake WHERE run_pk = run.pk),
	       finished_at IS NULL AND (cancelled OR EXISTS (SELECT FROM towpath.wake WHERE run_pk = run.pk AND topic = '` + replay.TopicCancel + `')),
	       EXISTS (SELECT FROM towpath.river_queue WHERE name = run.queue AND paused_at IS NOT NULL),
	       CASE WHEN note IS NOT NULL AND finished_at IS NOT NULL THEN NOT ` + audit.RunDealtWith + ` ELSE false END,
	       epoch, CASE WHEN status = 'running' THEN steps_under_way::text END
	FROM towpath.run WHERE tenant = $1 AND id = $2`

// Run returns a run in detail. Its timeline holds the latest spans, up to maxSpans; 0 means 500.
func Run(ctx context.Context, e *engine.Engine, id string, maxSpans int) (RunDetail, error) {
	info, err := e.GetRun(ctx, id)
	if err != nil {
		return RunDetail{}, err
	}
	r := runReader{RunDetail: RunDetail{RunInfo: info}, e: e}
	var epoch int64
	var noted []byte
	found, err := pg.One(ctx, reader(e), runSQL, []any{info.Tenant, id},
		&r.pk, &r.journalFrom, pg.Time(&r.dueAt), pg.Time(&r.Deadline), pg.Time(&r.ReadAt), &r.woken, &r.Cancelling, &r.paused,
		&r.Uncompensated, &epoch, &noted)
	if err != nil || !found {
		return RunDetail{}, cmp.Or(err, runs.Key{Tenant: info.Tenant, ID: id}.NotFound())
	}
	if u := (runs.UnderWay{}); json.Unmarshal(noted, &u) == nil && u.Epoch == epoch {
		r.underWay = u.Steps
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
	if err := r.readFailures(ctx); err != nil {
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

// Failure is an effect, a child or a plan that has failed.
type Failure struct {
	Ref

	Entry string `json:"entry"` // as Span.Label
}

func (r *runReader) readFailures(ctx context.Context) error {
	if r.Status != engine.RunFailed && r.Status != engine.RunBlocked {
		return nil
	}
	spans, err := collect(ctx, reader(r.e), `
		SELECT kind, branch, name, occurrence, ref FROM towpath.journal
		WHERE run_pk = $1 AND seq > $2 AND status = 'failed' AND ref IS NOT NULL AND kind IN ('effect', 'undo', 'child', 'plan')
		ORDER BY starts_with(error::text, '{"code":"cancelled"') OR starts_with(error::text, '{"code":"`+replay.ErrFailFast.Code+`"'), seq DESC LIMIT 10`,
		[]any{r.pk, r.journalFrom}, func(s **Span) []any {
			*s = &Span{}
			return []any{&(*s).Kind, &(*s).Branch, &(*s).Name, &(*s).Occurrence, &(*s).ref}
		})
	if err == nil {
		err = r.readTargets(ctx, spans)
	}
	for _, s := range spans {
		listed := slices.ContainsFunc(r.Failures, func(f Failure) bool { return s.Ref != nil && f.Ref == *s.Ref })
		if s.Ref != nil && !listed && s.Ref.Status != "completed" && s.Ref.Status != "succeeded" {
			r.Failures = append(r.Failures, Failure{*s.Ref, s.Label()})
		}
	}
	return err
}
