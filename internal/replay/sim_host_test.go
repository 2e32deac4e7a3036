package replay_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
)

// This file is the simulator's database: runs, effects, messages and events in memory.

type simRun struct {
	replay.Run

	ref         int64
	within      string
	opID        string // of a child
	generations [][]*op
	parent      *simRun
	source      *simRun // of a fork

	rows   []replay.Entry // of this generation, in the order of their commits
	news   []string
	sealed []replay.Mailbox
	due    time.Time
	parked bool
	claims int
	exit   *replay.Exit
	endAt  time.Time

	host *host    // while it is running
	kept [2]*host // parked in the memory of each of two workers

	seen      map[string]sighting // by place, in this generation
	takenBack int                 // how many rows there were when polls were last taken back
}

func (r *simRun) journal(rows, after int64) []replay.Entry {
	journal := slices.DeleteFunc(slices.Clone(r.rows[:rows]), func(row replay.Entry) bool { return row.Seq <= after })
	slices.SortFunc(journal, func(a, b replay.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return journal
}

func (r *simRun) wake(topic string) {
	if r.exit == nil {
		r.news = append(r.news, topic)
	}
}

type simEffect struct {
	replay.Found

	run        *simRun
	generation int
	o          *op
	sent       bool
	undos      int
	awaited    *simAttempt
}

type message struct {
	replay.Found

	runID    string
	mailbox  replay.Mailbox
	consumed bool
}

func (w *world) send(runID string, m replay.Mailbox, value string) {
	r := w.runByID(runID)
	if r != nil && (r.exit != nil || slices.Contains(r.sealed, m)) {
		return
	}
	found := replay.Found{Progress: replay.Succeeded, At: w.now, Ref: int64(len(w.messages) + 1), Value: strconv.AppendQuote(nil, value)}
	w.messages = append(w.messages, &message{Found: found, runID: runID, mailbox: m})
	w.log("%s is sent to %q", value, runID)
	if r != nil {
		r.wake(m.Topic())
	}
}

func (w *world) head(r *simRun, mailbox replay.Mailbox) replay.Found {
	for _, m := range w.messages {
		if !m.consumed && m.runID == r.ID && m.mailbox == mailbox {
			return m.Found
		}
	}
	return replay.Found{}
}

func (w *world) emit(e replay.Event) {
	if _, again := w.events[e]; again {
		return
	}
	w.events[e] = replay.Found{Progress: replay.Succeeded, At: w.now, Ref: 1, Value: []byte(`"emitted"`)}
	w.log("event %s is emitted", e.Name)
	for _, watch := range w.watches {
		if slices.Contains(watch.events, e) {
			watch.run.wake(e.Topic())
		}
	}
}

type watch struct {
	run    *simRun
	seq    int64
	events []replay.Event
}

// startEffect plans an effect's life. It goes on whether or not the run has a worker.
func (w *world) startEffect(r *simRun, o *op, place string) int64 {
	e := &simEffect{run: r, generation: r.Generation, o: o}
	w.effects = append(w.effects, e)
	ref := int64(len(w.effects))
	takes, failures := span/50, 0
	if o != nil {
		takes, failures = o.takes+stagger(place), o.failures
	}
	w.at(w.now.Add(takes/2), func() { e.sent = e.sent || !e.GivenUp })
	if failures == 2 {
		w.at(w.now.Add(takes), func() { w.moveEffect(ref, replay.Quarantined) })
		takes *= 5
	}
	w.at(w.now.Add(takes), func() {
		if failures == 1 {
			w.moveEffect(ref, replay.Unsuccessful)
		} else {
			w.moveEffect(ref, replay.Succeeded)
		}
	})
	return ref
}

func (w *world) moveEffect(ref int64, to replay.Progress) {
	if e := w.effects[ref-1]; e.Progress < replay.Succeeded && (e.awaited == nil || !e.awaited.hold(to, w.now)) {
		e.Progress, e.At, e.Value, e.Failure = to, w.now, []byte(`"made"`), errPlanned
		e.Version++
		e.run.wake(replay.Topic(replay.KindEffect, ref))
		w.wakeFollowers(replay.KindEffect, ref)
	}
}

// host is the replay.Host of one activation.
type host struct {
	w     *world
	run   *simRun
	a     *replay.Activation
	id    int
	claim int
	began int // how many rows the journal had then
	dead  bool
	// If set, the activation is only meant to come to rest where another did, and any work is a fault.
	audit bool
}

var errFenced = errors.New("the run is no longer this worker's")

func (h *host) Now() time.Time { return h.w.now }

func (h *host) Journal(context.Context) ([]replay.Entry, error) {
	return h.run.journal(int64(len(h.run.rows)), 0), nil
}

func (h *host) News(context.Context) ([]string, error) {
	h.w.mu.Lock()
	defer h.w.mu.Unlock()
	return slices.Clone(h.run.news), nil
}

func (h *host) Look(_ context.Context, at replay.Subject) (replay.Found, error) {
	w := h.w
	if h.dead {
		return replay.Found{}, errFenced
	}
	if at.Input {
		return replay.Found{}, nil
	}
	switch at.Kind {
	case replay.KindEffect:
		found := w.effects[at.Ref-1].Found
		found.Undone = w.effects[at.Ref-1].undos > 0
		return found, nil
	case replay.KindEvent:
		return w.events[at.Event], nil
	case replay.KindChild:
		child := w.runs[at.Ref-1]
		if child.exit == nil || child.exit.Ending == replay.RunBlocked {
			return replay.Found{}, nil
		}
		progress := map[replay.Ending]replay.Progress{
			replay.RunCompleted: replay.Succeeded, replay.RunCancelled: replay.Withdrawn, replay.RunFailed: replay.Unsuccessful,
		}[child.exit.Ending]
		return replay.Found{Progress: progress, At: child.endAt, Value: child.exit.Output, Failure: fault.Decode(child.exit.Error)}, nil
	default:
		return w.head(h.run, at.Mailbox), nil
	}
}

// RunStep takes the step's Timeout, in the simulator's time. It ignores a cancellation, as a real step may.
func (h *host) RunStep(ctx context.Context, s replay.StepAttempt) (result replay.StepResult, err error) {
	w := h.w
	if h.audit {
		w.fail("a cold replay of %q runs step %s, which the activation in memory did not", h.run.ID, s.Key.Name)
	}
	if h.dead || h.audit {
		return result, errFenced
	}
	done := make(chan struct{})
	w.at(w.now.Add(s.Timeout+stagger(s.Key.Branch)), func() { close(done) })
	select {
	case <-done:
	case <-s.Abandon:
		return result, errFenced
	}
	if s.Attempt <= w.ops[s.Key.Name].failures {
		return replay.StepResult{Err: errPlanned, Jitter: 0.5}, nil
	}
	result.Output, result.Err = s.Run(ctx)
	return result, nil
}

func (h *host) Commit(_ context.Context, write *replay.Write) error {
	w, r, row := h.w, h.run, &write.Row
	h.yield(row.Branch + " " + row.Name + " commits " + strconv.FormatInt(row.Seq, 10) + commandName(write.Command))
	if h.dead {
		return errFenced
	}
	if h.audit && row.Status != "" {
		w.fail("a cold replay of %q records %s %s, which the activation in memory did not", r.ID, row.Kind, row.Name)
		return errFenced
	}
	h.checkCommand(write.Command, *row)
	write.Outdated = !h.carryOut(write.Command, row)
	if write.Outdated || row.Status == "" {
		return nil
	}
	if c, ok := write.Command.(replay.StartEffect); ok && c.Called && w.chance(50) {
		w.effects[row.Ref-1].sent, write.Begun = true, &simAttempt{w: w, ref: row.Ref}
	}
	if write.DueIn != nil {
		if due := w.now.Add(max(*write.DueIn, 0)); row.DueAt.IsZero() || due.Before(row.DueAt) {
			row.DueAt = due
		}
	}
	if row.ReadyAt.IsZero() {
		row.ReadyAt = w.now
	}
	if write.Consume != 0 {
		m := w.messages[write.Consume-1]
		if w.head(r, m.mailbox).Ref != write.Consume {
			w.fail("%s is received twice, or out of order", m.Value)
		}
		m.consumed = true
	}
	r.rows = append(r.rows, *row)
	w.log("%q records %s %s%s as %s %s", r.ID, row.Kind, row.Branch, row.Name, row.Status, row.Output)
	w.checkRow(r, *row)
	return nil
}

// commandName tells apart the commits that have no row.
func commandName(c replay.Command) string {
	switch c := c.(type) {
	case replay.GiveUp:
		return " effect " + strconv.FormatInt(c.Effect, 10)
	case replay.Follow:
		return " follow " + replay.Topic(c.Kind, c.Ref)
	case replay.CancelChildren:
		return " child " + strconv.FormatInt(c.Children[0], 10)
	}
	return ""
}

// carryOut reports whether the command's condition held.
func (h *host) carryOut(command replay.Command, row *replay.Entry) bool {
	w, r := h.w, h.run
	switch c := command.(type) {
	case replay.StartEffect:
		w.checkFirst(r.own("effect " + string(c.Input)))
		row.Ref = w.startEffect(r, w.ops[c.Name], string(c.Input))
	case replay.SaveSuccess:
		return c.Attempt.(*simAttempt).save() //nolint:forcetypeassert // Commit made it
	case replay.StartChild:
		w.checkFirst("child " + r.own(c.ID))
		row.Ref = w.startRun(r.own(c.ID), r, [][]*op{w.ops[c.Name].body}).ref
		w.runs[row.Ref-1].opID = c.Name
	case replay.AddChunk:
		w.checkFirst(r.own("chunk " + string(c.Value)))
	case replay.Follow:
		w.followers[replay.Topic(c.Kind, c.Ref)] = r
	case replay.Compensate:
		w.effects[c.Effect-1].undos++
		row.Ref = w.startEffect(r, nil, "")
	case replay.GiveUp:
		e := w.effects[c.Effect-1]
		e.GivenUp = true
		e.Version++
		if !e.sent {
			w.moveEffect(c.Effect, replay.Withdrawn)
		}
	case replay.AcceptFailure:
		return w.effects[c.Effect-1].Version == c.Version
	case replay.CancelChildren:
		for _, ref := range c.Children {
			w.runs[ref-1].wake(replay.TopicCancel)
		}
	case replay.Seal:
		if slices.ContainsFunc(c.Mailboxes, func(m replay.Mailbox) bool { return w.head(r, m).Ref != 0 }) {
			return false
		}
		r.sealed = c.Mailboxes
	case replay.Watch:
		w.watches = append(w.watches, watch{r, row.Seq, c.Events})
	case replay.Unwatch:
		w.watches = slices.DeleteFunc(w.watches, func(w watch) bool { return w.run == r && w.seq == c.Seq })
	}
	return true
}
