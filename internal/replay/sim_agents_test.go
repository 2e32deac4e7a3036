package replay_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/replay"
)

// This file has histories in which futures are cancelled, streams are written, and the run is forked.

const forkID = "fork"

// own tells what a fork makes from what its source does.
func (r *simRun) own(what string) string {
	if r.source != nil {
		return forkID + " " + what
	}
	return what
}

// fork does what the store does, at a cut before any compensation.
func (w *world) fork(source *simRun) {
	rows := source.journal(int64(len(source.rows)), 0)
	if failing := slices.IndexFunc(rows, func(row replay.Entry) bool { return row.Kind == replay.KindFailing }); failing >= 0 {
		rows = rows[:failing+1]
	}
	if len(rows) == 0 {
		return
	}
	r := w.startRun(forkID, nil, source.generations)
	r.source, r.within, r.ForkedFrom, r.ScheduledAt, r.claims = source, "", "its source", source.ScheduledAt, 1
	for _, row := range rows[:w.random.IntN(len(rows))] {
		beginsAgain := slices.Contains([]string{replay.KindStep, replay.KindSleep, replay.KindSelect, replay.KindSignal, replay.KindEvent}, row.Kind)
		if row.Origin = replay.Inherited; !beginsAgain || (row.Status != replay.Started && row.Status != replay.Retrying) {
			r.rows = append(r.rows, row)
		}
	}
	r.takenBack = len(r.rows)
	w.log("the run is forked with %d rows", len(r.rows))
	program{generations: source.generations}.walk(func(o *op, _ int) {
		for i, after := range o.arrivals {
			if o.kind != opEvent {
				w.at(w.now.Add(after), func() { w.send(forkID, mailboxOf(o.id, o), fmt.Sprint(forkID, o.id, ".", i)) })
			}
		}
	})
}

func (h *host) Precedent(_ context.Context, key replay.Key, _ string) (was replay.Entry, _ error) {
	for _, row := range h.run.source.rows {
		if row.Slot() == key.Slot() {
			was = row
		}
	}
	return was, nil
}

func (w *world) wakeFollowers(kind string, ref int64) {
	if r := w.followers[replay.Topic(kind, ref)]; r != nil {
		r.wake(replay.Topic(kind, ref))
	}
}

// checkCommand checks that a run leaves other runs' work alone, and begins nothing that it must not.
func (h *host) checkCommand(command replay.Command, row replay.Entry) {
	w, r := h.w, h.run
	var owners []*simRun
	switch c := command.(type) {
	case replay.GiveUp:
		owners = append(owners, w.effects[c.Effect-1].run)
	case replay.AcceptFailure:
		owners = append(owners, w.effects[c.Effect-1].run)
	case replay.Compensate:
		owners = append(owners, w.effects[c.Effect-1].run)
	case replay.CancelChildren:
		for _, ref := range c.Children {
			owners = append(owners, w.runs[ref-1].parent)
		}
	case replay.StartEffect, replay.StartChild:
		h.checkNotCancelled(row)
		h.checkNotTheSources(row)
	}
	if slices.ContainsFunc(owners, func(owner *simRun) bool { return owner != r }) {
		w.fail("%q does %T to its source's work", r.ID, command)
	}
	if row.Kind == replay.KindCancel || row.Kind == replay.KindWrite {
		w.tally[row.Kind]++
	}
	if row.Origin == replay.Reused {
		w.tally[string(row.Origin)]++
	}
}

// A commit that is on its way may cross a cancellation, but no replay may.
func (h *host) checkNotCancelled(row replay.Entry) {
	for _, cancel := range h.run.rows[:h.began] {
		below, within := strings.CutPrefix(row.Branch+"/", string(cancel.Digest)+"/")
		shielded := slices.ContainsFunc(strings.Split(below, "/"), func(branch string) bool {
			name, _, _ := strings.Cut(branch, "#")
			return name != "" && h.w.ops[name].shielded
		})
		if cancel.Kind == replay.KindCancel && within && !shielded {
			h.w.fail("%s %s begins in a branch that was cancelled", row.Kind, row.Name)
		}
	}
}

func (h *host) checkNotTheSources(row replay.Entry) {
	if h.run.source == nil {
		return
	}
	for _, was := range h.run.source.rows {
		neverMade := was.Ref == 0 || (was.Kind == replay.KindEffect && h.w.effects[was.Ref-1].Progress == replay.Withdrawn)
		if was.Key == row.Key && !neverMade && was.Status == replay.Started && was.ReadyAt.Before(row.StartedAt) {
			h.w.fail("the fork repeats %s %s", row.Kind, row.Name)
		}
	}
}

func playAgent(seed uint64, verbose bool) (*world, program) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 3)), agents: true}
	p, w := g.program(), &world{weather: weather{rough: true, keep: 70}, verbose: verbose}
	if len(p.generations) == 1 {
		w.forkAt = g.duration(span)
	}
	w.play(p, seed)
	return w, p
}

func TestSimulatedCancelsStreamsAndForksKeepEveryRule(t *testing.T) {
	const shards = 2
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				tally := map[string]int{}
				for n := range uint64(*histories / shards) {
					seed := *firstSeed + shard + n*shards
					w, _ := playAgent(seed, false)
					if w.problem != "" {
						w, p := playAgent(seed, true)
						t.Fatalf("%s\nRepeat it with -seed %d.\n%s\n%s", w.problem, seed, p, strings.Join(w.story, "\n"))
					}
					for what, n := range w.tally {
						tally[what] += n
					}
				}
				t.Logf("rows: %v", tally)
				require.Len(t, tally, 3)
			})
		})
	}
}
