package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Span is one entry of a run's journal, from its first row to its last: a step, a wait, a call or a branch.
// A step has none until its first attempt has ended.
type Span struct {
	Kind       string `json:"kind"` // as in the history view
	Name       string `json:"name"`
	Branch     string `json:"branch,omitempty"`
	Occurrence int    `json:"occurrence,omitempty"`
	// Status is started, retrying, reopened, completed or failed.
	Status    string        `json:"status"`
	StartedAt time.Time     `json:"started_at"`
	EndedAt   time.Time     `json:"ended_at,omitzero"` // zero while it is open
	DueAt     time.Time     `json:"due_at,omitzero"`   // of an open span: its timeout, or its next attempt
	Error     *engine.Error `json:"error,omitempty"`
	// Preview is the JSON of its result. Past 200 characters it is cut, and ends in an ellipsis.
	Preview  string           `json:"preview,omitempty"`
	Ref      *Ref             `json:"ref,omitempty"`      // its effect, child or plan, as that stands now
	Attempts []engine.Attempt `json:"attempts,omitempty"` // of a step or an effect

	seq, ref int64
	target   target
}

// target is what a wait says of a span's effect, child or plan.
type target struct {
	Ref

	pk       int64
	attempts int
	note     string
	dueAt    time.Time
	inLine   bool // under a limit
	queue    string
	paused   bool // its queue is
}

// The kinds of entry that point to other work.
var refKinds = map[string]Kind{"effect": KindEffect, "enqueue": KindEffect, "undo": KindEffect, "child": KindRun, "plan": KindPlan}

func (s *Span) open() bool { return s.EndedAt.IsZero() }

// readTimeline fills in the latest spans, and returns all that are open.
func (r *runReader) readTimeline(ctx context.Context, maxSpans int) (open []*Span, err error) {
	all, total, err := r.readSpans(ctx, maxSpans)
	if err != nil {
		return nil, err
	}
	shown := all[max(len(all)-maxSpans, 0):]
	r.EarlierSpans = total - len(shown)
	open = slices.DeleteFunc(slices.Clone(all), func(s *Span) bool { return !s.open() })
	if err := r.readTargets(ctx, slices.Concat(shown, open)); err != nil {
		return nil, err
	}
	if err := r.readResults(ctx, shown); err != nil {
		return nil, err
	}
	r.Timeline = pg.Pluck(shown, func(s *Span) Span { return *s })
	return open, nil
}

// The server picks the entries, so that a long journal is not sent here whole.
const spansSQL = `
	WITH entry AS MATERIALIZED (
		SELECT array_agg(seq) AS seqs, min(started_at) AS began, min(seq) AS first,
		       max(seq) > coalesce(max(seq) FILTER (WHERE status IN ('completed', 'failed')), 0) AS open
		FROM towpath.journal WHERE run_pk = $1 AND seq > $2 GROUP BY branch COLLATE "C", name COLLATE "C", occurrence),
	wanted AS ((SELECT seqs FROM entry ORDER BY began DESC, first DESC LIMIT $3) UNION ALL SELECT seqs FROM entry WHERE open)
	SELECT seq, branch, name, occurrence, kind, status, attempt, coalesce(ref, 0), error::text, coalesce(worker, ''),
	       due_at, started_at, recorded_at, (SELECT count(*) FROM entry)
	FROM (SELECT DISTINCT unnest(seqs) AS n FROM wanted) chosen, ` + journalRow + ` ORDER BY seq`

// Row n by its key. The planner takes every journal for a short one, and would read it all to find a list of rows.
const journalRow = `LATERAL (SELECT * FROM towpath.journal WHERE run_pk = $1 AND seq = n LIMIT 1) j`

// readSpans folds the rows of the latest entries and of those that are open, and leaves their results in the database.
func (r *runReader) readSpans(ctx context.Context, latest int) (all []*Span, total int, err error) {
	byKey := map[replay.Key]*Span{}
	err = reader(r.e).Query(ctx, spansSQL, []any{r.pk, r.journalFrom, latest}, func(row pg.Row) error {
		var e replay.Entry
		var worker string
		var recordedAt time.Time
		err := row.Scan(&e.Seq, &e.Branch, &e.Name, &e.Occurrence, &e.Kind, (*string)(&e.Status), &e.Attempt, &e.Ref, &e.Error, &worker,
			pg.Time(&e.DueAt), pg.Time(&e.StartedAt), pg.Time(&recordedAt), &total)
		s := byKey[e.Key]
		if s == nil {
			s = &Span{Kind: e.Kind, Name: e.Name, Branch: e.Branch, Occurrence: e.Occurrence, StartedAt: e.StartedAt}
			byKey[e.Key], all = s, append(all, s)
		}
		s.add(e, worker, recordedAt)
		return err
	})
	slices.SortStableFunc(all, func(a, b *Span) int { return a.StartedAt.Compare(b.StartedAt) })
	return all, total, err
}

func (s *Span) add(e replay.Entry, worker string, recordedAt time.Time) {
	s.seq, s.ref, s.Status, s.Error, s.DueAt, s.EndedAt = e.Seq, e.Ref, string(e.Status), fault.Decode(e.Error), e.DueAt, time.Time{}
	if e.Done() {
		s.DueAt, s.EndedAt = time.Time{}, recordedAt
	}
	// A step that is cancelled in its backoff gets a row, but made no attempt.
	if n := len(s.Attempts); e.Kind != "step" || e.Attempt == 0 || (n > 0 && s.Attempts[n-1].Number == e.Attempt && s.Attempts[n-1].StartedAt.Equal(e.StartedAt)) {
		return
	}
	attempt := engine.Attempt{Number: e.Attempt, Worker: worker, StartedAt: e.StartedAt, EndedAt: recordedAt, Outcome: "failed", Error: s.Error}
	if e.Status == replay.Completed {
		attempt.Outcome = "succeeded"
	}
	s.Attempts = append(s.Attempts, attempt)
}

const targetsSQL = `
	SELECT *, EXISTS (SELECT FROM towpath.river_queue q WHERE q.name = t.queue AND paused_at IS NOT NULL) FROM (
	SELECT 'effect', pk, id, name, coalesce(status, 'succeeded'), attempt, coalesce(towpath.effect_note(note, input IS NULL), ''),
	       due_at, turn IS NOT NULL, coalesce(queue, 'effects') AS queue FROM towpath.effect WHERE pk = ANY ($1::bigint[])
	UNION ALL
	SELECT 'run', pk, id, workflow, status, 0, coalesce(note, ''), due_at, false, queue FROM towpath.run WHERE pk = ANY ($2::bigint[])
	UNION ALL
	SELECT 'plan', pk, id, name, status, 0, coalesce(note, ''), due_at, false, queue FROM towpath.plan WHERE pk = ANY ($3::bigint[])) t`

func (r *runReader) readTargets(ctx context.Context, spans []*Span) error {
	type key struct {
		kind Kind
		pk   int64
	}
	pks, byKey := map[Kind][]int64{}, map[key]target{}
	for _, s := range spans {
		pks[refKinds[s.Kind]] = append(pks[refKinds[s.Kind]], s.ref)
	}
	targets, err := collect(ctx, reader(r.e), targetsSQL, []any{pks[KindEffect], pks[KindRun], pks[KindPlan]}, func(t *target) []any {
		t.Tenant = r.Tenant
		return []any{(*string)(&t.Kind), &t.pk, &t.ID, &t.Name, &t.Status, &t.attempts, &t.note, pg.Time(&t.dueAt), &t.inLine, &t.queue, &t.paused}
	})
	for _, t := range targets {
		byKey[key{t.Kind, t.pk}] = t
	}
	for _, s := range spans {
		if t, found := byKey[key{refKinds[s.Kind], s.ref}]; found {
			s.target, s.Ref = t, &t.Ref
		}
	}
	return err
}

// readResults adds the spans' previews, and their effects' attempts.
func (r *runReader) readResults(ctx context.Context, spans []*Span) error {
	bySeq := map[int64]*Span{}
	var effectPKs []int64
	for _, s := range spans {
		if bySeq[s.seq] = s; s.target.Kind == KindEffect {
			effectPKs = append(effectPKs, s.ref)
		}
	}
	attempts, err := store.Of(r.e).Effects.Attempts(ctx, effectPKs...)
	if err != nil {
		return err
	}
	for _, s := range spans {
		if s.target.Kind == KindEffect {
			s.Attempts = pg.Pluck(attempts[s.ref], func(a effects.Attempt) engine.Attempt { return engine.Attempt(a) })
		}
	}
	return reader(r.e).Query(ctx, `
		SELECT seq, left(output::text, 201) FROM unnest($2::bigint[]) AS n, `+journalRow+` WHERE output IS NOT NULL`,
		[]any{r.pk, pg.Pluck(spans, func(s *Span) int64 { return s.seq })}, func(row pg.Row) error {
			var seq int64
			var preview string
			if err := row.Scan(&seq, &preview); err != nil {
				return err
			}
			if runes := []rune(preview); len(runes) > 200 {
				preview = string(runes[:200]) + "…"
			}
			bySeq[seq].Preview = preview
			return nil
		})
}
