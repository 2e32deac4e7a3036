package inspect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Span is one entry of a run's journal, from its first row to its last: a step, a wait, a call or a branch.
// A step has one once it has ended, or has been running for a second or two.
type Span struct {
	// Seq is that of its first row, and so where a fork is cut to do it anew. A step that has no row yet has none.
	Seq        int64  `json:"seq,omitempty"`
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

	last, ref int64 // last is the seq of its last row
	earlier   int   // attempts that a step made before its run was retried
	target    target
}

// target is what a wait says of a span's effect, child or plan.
type target struct {
	Ref

	pk         int64
	attempts   int
	note       string
	dueAt      time.Time
	inLine     bool // under a limit
	unreadable bool
	queue      string
	paused     bool // its queue is
}

// The kinds of entry that point to other work.
var refKinds = map[string]Kind{"effect": KindEffect, "enqueue": KindEffect, "undo": KindEffect, "child": KindRun, "plan": KindPlan}

func (s *Span) open() bool { return s.EndedAt.IsZero() }

// What the entries that Towpath itself names stand for.
var ownEntries = map[string]string{
	replay.KindFailing: "compensations begin", replay.KindSeal: "mailboxes are closed", replay.KindClear: "compensations are cleared",
}

var itemIndex = regexp.MustCompile(`#\d+(\[\d+\])`)

// Label tells the span from others of its name: it has the index of each Map item that it lies in, and its occurrence.
func (s *Span) Label() string {
	label := cmp.Or(ownEntries[s.Kind], s.Name)
	if s.Occurrence > 0 {
		label += " #" + strconv.Itoa(s.Occurrence)
	}
	var indexes strings.Builder
	for _, found := range itemIndex.FindAllStringSubmatch(s.Branch, -1) {
		indexes.WriteString(found[1])
	}
	return strings.TrimSpace(indexes.String() + " " + label)
}

// Running returns the attempt of a step that is under way, or nil.
func (s *Span) Running() *engine.Attempt {
	if n := len(s.Attempts); s.Kind == replay.KindStep && n > 0 && s.Attempts[n-1].Outcome == "running" {
		return &s.Attempts[n-1]
	}
	return nil
}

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
			s = &Span{Kind: e.Kind, Name: e.Name, Branch: e.Branch, Occurrence: e.Occurrence, StartedAt: e.StartedAt, Seq: e.Seq}
			byKey[e.Key], all = s, append(all, s)
		}
		s.add(e, worker, recordedAt)
		return err
	})
	if err == nil && len(r.underWay) > 0 {
		var begun []*Span
		begun, err = r.addUnderWay(ctx, byKey)
		all, total = append(all, begun...), total+len(begun)
	}
	slices.SortStableFunc(all, func(a, b *Span) int { return a.StartedAt.Compare(b.StartedAt) })
	return all, total, err
}

// addUnderWay gives steps the attempts that they are making, and returns the spans of those that had none.
func (r *runReader) addUnderWay(ctx context.Context, byKey map[replay.Key]*Span) (added []*Span, err error) {
	ended := map[runs.StepUnderWay]bool{}
	after := slices.Min(pg.Pluck(r.underWay, func(u runs.StepUnderWay) int64 { return u.AfterSeq }))
	err = reader(r.e).Query(ctx, `
		SELECT branch, name, occurrence, max(seq) FROM towpath.journal WHERE run_pk = $1 AND seq > $2 AND kind = 'step' AND name = ANY ($3::text[]) GROUP BY 1, 2, 3`,
		[]any{r.pk, after, pg.Pluck(r.underWay, func(u runs.StepUnderWay) string { return u.Name })}, func(row pg.Row) error {
			var e replay.Entry
			err := row.Scan(&e.Branch, &e.Name, &e.Occurrence, &e.Seq)
			for _, u := range r.underWay {
				ended[u] = ended[u] || (u.Branch == e.Branch && u.Name == e.Name && u.Occurrence == e.Occurrence && e.Seq > u.AfterSeq)
			}
			return err
		})
	for _, u := range r.underWay {
		if ended[u] {
			continue
		}
		s := byKey[replay.Key{Kind: replay.KindStep, Branch: u.Branch, Name: u.Name, Occurrence: u.Occurrence}]
		if s == nil {
			s = &Span{Kind: replay.KindStep, Branch: u.Branch, Name: u.Name, Occurrence: u.Occurrence, StartedAt: u.Since}
			added = append(added, s)
		}
		s.Status, s.DueAt = string(replay.Started), time.Time{}
		s.Attempts = append(s.Attempts, engine.Attempt{Number: s.earlier + u.Attempt, Worker: r.Worker, StartedAt: u.Since, Outcome: "running"})
	}
	return added, err
}

func (s *Span) add(e replay.Entry, worker string, recordedAt time.Time) {
	if n := len(s.Attempts); e.Status == replay.Reopened && n > 0 {
		s.earlier = s.Attempts[n-1].Number
	}
	number := s.earlier + e.Attempt
	s.last, s.ref, s.Status, s.Error, s.DueAt, s.EndedAt = e.Seq, e.Ref, string(e.Status), fault.Decode(e.Error), e.DueAt, time.Time{}
	if e.Done() {
		s.DueAt, s.EndedAt = time.Time{}, recordedAt
	}
	// A step that is cancelled in its backoff gets a row, but made no attempt.
	if n := len(s.Attempts); e.Kind != "step" || e.Attempt == 0 || (n > 0 && s.Attempts[n-1].Number == number && s.Attempts[n-1].StartedAt.Equal(e.StartedAt)) {
		return
	}
	attempt := engine.Attempt{Number: number, Worker: worker, StartedAt: e.StartedAt, EndedAt: recordedAt, Outcome: "failed", Error: s.Error}
	if e.Status == replay.Completed {
		attempt.Outcome = "succeeded"
	}
	s.Attempts = append(s.Attempts, attempt)
}

const targetsSQL = `
	SELECT *, EXISTS (SELECT FROM towpath.river_queue q WHERE q.name = t.queue AND paused_at IS NOT NULL) FROM (
	SELECT 'effect', pk, id, name, coalesce(status, 'succeeded'), attempt, coalesce(towpath.effect_note(note, input IS NULL), ''),
	       due_at, turn IS NOT NULL, unreadable, coalesce(queue, 'effects') AS queue FROM towpath.effect WHERE pk = ANY ($1::bigint[])
	UNION ALL
	SELECT 'run', pk, id, workflow, status, 0, coalesce(note, ''), due_at, false, false, queue FROM towpath.run WHERE pk = ANY ($2::bigint[])
	UNION ALL
	SELECT 'plan', pk, id, name, status, 0, coalesce(note, ''), due_at, false, false, queue FROM towpath.plan WHERE pk = ANY ($3::bigint[])) t`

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
		return []any{(*string)(&t.Kind), &t.pk, &t.ID, &t.Name, &t.Status, &t.attempts, &t.note, pg.Time(&t.dueAt), &t.inLine, &t.unreadable, &t.queue, &t.paused}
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
		if bySeq[s.last] = s; s.target.Kind == KindEffect {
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
		SELECT seq, left(output::text, 201) FROM unnest($2::bigint[]) AS n, `+journalRow+` WHERE output IS NOT NULL AND status <> 'started'`,
		[]any{r.pk, pg.Pluck(spans, func(s *Span) int64 { return s.last })}, func(row pg.Row) error {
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
