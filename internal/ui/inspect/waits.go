package inspect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Wait is one thing that keeps a run from going on.
type Wait struct {
	// Kind is repair, worker, queue, start or turn for the run as a whole. Otherwise it is that
	// of a span: step, sleep, signal, update, event, select, effect, undo, child or plan.
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// Summary completes "The run is waiting for".
	Summary string    `json:"summary"`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"` // when it ends or is tried again by itself
	Ref     *Ref      `json:"ref,omitempty"`
	// Cases are those of a select, up to 50.
	Cases []string `json:"cases,omitempty"`
	// NeedsPerson means that time and the application cannot be counted on to end it.
	NeedsPerson bool   `json:"needs_person,omitempty"`
	Remedy      string `json:"remedy,omitempty"`
}

func (r *runReader) ref() Ref {
	return Ref{Kind: KindRun, Tenant: r.Tenant, ID: r.ID, Name: r.Workflow, Status: string(r.Status)}
}

func (r *runReader) readWaits(ctx context.Context, open []*Span) error {
	if r.WaitingFor = []Wait{}; !r.FinishedAt.IsZero() {
		return nil
	}
	workers, err := Workers(ctx, r.e)
	if err != nil {
		return err
	}
	events := map[int64][]replay.Event{}
	err = reader(r.e).Query(ctx, `SELECT seq, name, key FROM towpath.event_waiter WHERE run_pk = $1 ORDER BY 1, 2, 3`, []any{r.pk}, func(row pg.Row) error {
		var seq int64
		var key replay.Event
		err := row.Scan(&seq, &key.Name, &key.Key)
		events[seq] = append(events[seq], key)
		return err
	})
	cases, casesErr := r.readCases(ctx, open)
	if w := r.ownWait(workers); w.Kind != "" {
		r.WaitingFor = append(r.WaitingFor, w)
	}
	for _, s := range open {
		w := Wait{Kind: s.Kind, Name: s.Name, Since: s.StartedAt, Until: s.DueAt, Ref: s.Ref, Cases: cases[s.last]}
		if s.Ref != nil {
			w.describeWork(s.target, workers)
		} else {
			w.describeEntry(r.ref(), s, events[s.last])
		}
		if w.Summary != "" && s.Status != string(replay.Reopened) {
			r.WaitingFor = append(r.WaitingFor, w)
		}
	}
	if r.Status == engine.RunRunning && len(r.WaitingFor) == 0 {
		r.WaitingFor = append(r.WaitingFor, Wait{Kind: "worker", Summary: fmt.Sprintf("worker %s, which is running its code", r.Worker), Since: r.lastActive()})
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(r.WaitingFor, func(a, b Wait) int { return rank[a.NeedsPerson] - rank[b.NeedsPerson] })
	if len(r.WaitingFor) > maxWaits {
		r.WaitingFor, r.MoreWaits = r.WaitingFor[:maxWaits], len(r.WaitingFor)-maxWaits
	}
	return cmp.Or(err, casesErr)
}

// readCases returns the cases of the selects among some spans, by the seq of their last rows.
func (r *runReader) readCases(ctx context.Context, open []*Span) (map[int64][]string, error) {
	var seqs []int64
	for _, s := range open {
		if s.Kind == replay.KindSelect && len(seqs) < maxWaits {
			seqs = append(seqs, s.last)
		}
	}
	cases := map[int64][]string{}
	if seqs == nil {
		return cases, nil
	}
	return cases, reader(r.e).Query(ctx, `SELECT seq, output::text FROM unnest($2::bigint[]) AS n, `+journalRow+` WHERE output IS NOT NULL`,
		[]any{r.pk, seqs}, func(row pg.Row) (err error) {
			var seq int64
			var labels []byte
			if err = row.Scan(&seq, &labels); err == nil {
				cases[seq], err = payload.Decode[[]string](labels)
			}
			return err
		})
}

func (r *runReader) lastActive() time.Time {
	last := r.StartedAt
	for _, s := range r.Timeline {
		if s.EndedAt.After(last) {
			last = s.EndedAt
		}
	}
	return last
}

// ownWait is what the run as a whole waits for, or the zero Wait.
func (r *runReader) ownWait(workers []Worker) Wait {
	due := r.woken || (!r.dueAt.IsZero() && !r.dueAt.After(r.ReadAt))
	switch {
	case r.Status == engine.RunRunning:
		return Wait{}
	case r.BlockedByMail():
		return Wait{
			Kind: "repair", Summary: "a signal or an update that it cannot read to be dealt with", NeedsPerson: true,
			Remedy: "Deploy code that reads it, or use `" + r.ref().Command("discard") + "`. Then: " + r.ref().Command("retry"),
		}
	case r.Status == engine.RunBlocked:
		return Wait{
			Kind: "repair", Summary: "its code to be repaired", NeedsPerson: true,
			Remedy: "Fix the cause of its error and deploy that, then: " + r.ref().Command("retry"),
		}
	case !handled(workers, KindRun, r.Workflow):
		return Wait{
			Kind: "worker", Name: r.Workflow, Summary: fmt.Sprintf("a worker that handles workflow %q; none is up", r.Workflow),
			NeedsPerson: true, Remedy: "Start one, or check the name.",
		}
	case r.paused:
		return Wait{
			Kind: "queue", Name: r.Queue, Summary: fmt.Sprintf("queue %q, which is paused", r.Queue),
			NeedsPerson: true, Remedy: "towpath queues resume " + r.Queue,
		}
	case due:
		return Wait{Kind: "worker", Name: r.Workflow, Summary: fmt.Sprintf("a worker to take it from queue %q", r.Queue)}
	case r.Status == engine.RunPending && r.ScheduledAt.After(r.ReadAt):
		return Wait{Kind: "start", Summary: "its start time", Since: r.CreatedAt, Until: r.ScheduledAt}
	case r.Status == engine.RunPending:
		return Wait{Kind: "turn", Summary: strings.TrimSuffix("its turn: "+r.Note, ": "), Since: r.CreatedAt}
	}
	return Wait{}
}

// describeEntry leaves the summary empty for an entry that is no wait, such as a branch.
func (w *Wait) describeEntry(run Ref, s *Span, events []replay.Event) {
	emit := func(k replay.Event) string {
		command := "towpath events emit " + ShellWord(k.Name) + " " + ShellWord(k.Key) + " --value JSON"
		return command + TenantFlag(run.Tenant)
	}
	switch s.Kind {
	case "step":
		if a := s.Running(); a != nil {
			w.Summary, w.Since = fmt.Sprintf("step %q, whose attempt %d is running on worker %s", s.Label(), a.Number, a.Worker), a.StartedAt
		} else if s.Error != nil {
			w.Summary = fmt.Sprintf("another attempt of step %q, which failed with: %s", s.Name, s.Error.Message)
			w.Remedy = run.Command("try-now")
		}
	case "sleep":
		w.Summary = fmt.Sprintf("the end of sleep %q", s.Name)
	case "callback":
		w.Summary = fmt.Sprintf("an answer to callback %q", s.Name)
		w.Remedy = "Whoever has its token can answer. If that is lost, wait for the timeout, or: " + run.Command("cancel")
	case "update":
		w.Summary = fmt.Sprintf("update %q", s.Name)
	case "signal":
		w.Summary, w.Remedy = fmt.Sprintf("signal %q", s.Name), mailboxOf(s.Name).command(run)
	case "event":
		if w.Summary = fmt.Sprintf("event %q", s.Name); len(events) > 0 {
			w.Remedy = emit(events[0])
		}
	case "select":
		w.Summary = fmt.Sprintf("any case of select %q", s.Name)
		if boxes := w.mailboxes(); len(boxes) > 0 {
			w.Remedy = boxes[0].command(run)
		}
		switch {
		case len(w.Cases) > 0:
			w.Summary += ": " + strings.Join(w.Cases, ", ")
		case len(events) > 0: // the first release stored no cases
			w.Summary += ", such as event " + strings.Join(pg.Pluck(events, func(k replay.Event) string { return strconv.Quote(k.Label()) }), " or ")
		}
	}
}

// describeWork leaves the summary empty for an effect, a child or a plan that has ended.
func (w *Wait) describeWork(t target, workers []Worker) {
	noun := map[string]string{"undo": "compensation", "child": "child run"}[w.Kind]
	if noun == "" {
		noun = w.Kind
	}
	state := "is " + t.Status
	w.Until, w.Remedy = time.Time{}, t.Command("show")
	switch {
	case t.unreadable:
		state, w.NeedsPerson = "has a result that the code cannot read", true
		w.Remedy = "Correct it, then retry the run: " + t.Command("resolve", "--as succeeded --result JSON --evidence REF --note TEXT")
	case t.Kind == KindEffect && effects.Status(t.Status).Final(), t.Kind != KindEffect && slices.Contains(ended, t.Status):
		return
	case t.Kind == KindEffect && t.Status == "unknown":
		state, w.NeedsPerson = "is unknown: it may or may not have happened", true
		w.Remedy = "Look it up at the provider, then: " + t.Command("resolve", "--attempt", strconv.Itoa(t.attempts), resolveFlags)
	case slices.Contains([]string{"blocked", "paused", "unknown"}, t.Status), t.Status == "held" && !t.inLine:
		state, w.NeedsPerson = strings.TrimSuffix(state+": "+t.note, ": "), true
	case t.Status != "running" && !handled(workers, t.Kind, t.Name):
		state, w.NeedsPerson, w.Remedy = state+", and no worker that handles it is up", true, "Start one, or check the name."
	case t.Status != "running" && t.paused:
		state, w.NeedsPerson, w.Remedy = fmt.Sprintf("%s, and queue %q is paused", state, t.queue), true, "towpath queues resume "+t.queue
	case t.Status == "pending", t.Status == "retrying", t.Status == "held":
		state, w.Until = strings.TrimSuffix(state+": "+t.note, ": "), t.dueAt
	}
	w.Summary = fmt.Sprintf("%s %q (%s), which %s", noun, t.ID, t.Name, state)
}

// The final statuses of runs and of plans.
var ended = []string{"completed", "failed", "cancelled", "terminated", "stopped"}

// BackingOff reports whether the run is waiting for another attempt of a step.
func (r RunDetail) BackingOff() bool {
	return r.Status == engine.RunWaiting && slices.ContainsFunc(r.WaitingFor, func(w Wait) bool { return w.Kind == replay.KindStep })
}

// BlockedByMail reports whether the run is blocked by a signal or an update that does not decode.
func (r RunDetail) BlockedByMail() bool {
	return r.Status == engine.RunBlocked && r.Error != nil && bytes.Contains(r.Error.Details, []byte(`"unreadable"`))
}
