package replay_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/replay"
)

// This file has histories in which the program changes under its runs.

// deployment is a change of the program, and what was known just before it.
type deployment struct {
	at        time.Duration
	next      program
	story     []string
	reordered bool

	done      bool
	passed    map[string]sighting // the places whose outcomes the old code had been given
	made      map[string]bool
	entered   map[string]bool // the loops that the old code had come to
	forecasts map[*simRun]replay.Forecast
	blocked   map[*simRun]string
}

func (w *world) deployed() bool { return w.deployment != nil && w.deployment.done }

func cloneOps(ops []*op) (clones []*op) {
	for _, o := range ops {
		c := *o
		c.body = cloneOps(o.body)
		clones = append(clones, &c)
	}
	return clones
}

// bodies returns every list of ops that is carried out in order.
func bodies(list *[]*op) []*[]*op {
	all := []*[]*op{list}
	var descend func(ops []*op)
	descend = func(ops []*op) {
		for _, o := range ops {
			if o.kind == opSelect {
				descend(o.body)
			} else if slices.Contains([]opKind{opBranch, opChild, opMap, opLoop}, o.kind) {
				all = append(all, bodies(&o.body)...)
			}
		}
	}
	descend(*list)
	return all
}

// mutate adds, removes, renames or moves one op.
func (g *generator) mutate(root *[]*op) string {
	pick := func() *[]*op { return bodies(root)[g.IntN(len(bodies(root)))] }
	insert := func(o *op) {
		into := pick()
		o.changed, *into = true, slices.Insert(*into, g.IntN(len(*into)+1), o)
	}
	from := pick()
	if len(*from) == 0 || g.chance(35) {
		o := g.op([]opKind{opEffect, opEffect, opEffect, opStep, opStep, opSleep, opReceive, opChild, opBranch}[g.IntN(9)], 1, true)
		if o.noResult = o.kind == opStep && g.chance(50); o.noResult {
			o.failures = 0 // the check takes it to succeed
		}
		insert(o)
		return "add " + o.id
	}
	i := g.IntN(len(*from))
	o := (*from)[i]
	if g.chance(33) {
		o.name, o.changed = o.name+"'", true
		if g.chance(50) {
			o.salt = "'"
		}
		return "rename " + o.id
	}
	*from = slices.Delete(*from, i, i+1)
	if g.chance(50) {
		return "remove " + o.id
	}
	insert(o)
	return "move " + o.id
}

func newDeployTrial(seed uint64) (program, *deployment) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), orderly: true, loops: true}
	p, d := program{generations: [][]*op{g.body(2, true)}}, &deployment{at: g.duration(span / 2), entered: map[string]bool{}}
	next := cloneOps(p.generations[0])
	for range 1 + g.IntN(4)/3 {
		d.story = append(d.story, g.mutate(&next))
	}
	d.reordered = slices.ContainsFunc(d.story, func(change string) bool { return strings.HasPrefix(change, "move") })
	d.next = program{generations: [][]*op{next}}
	return p, d
}

// deploy kills every worker, checks each run against the new program, and then wakes it.
func (w *world) deploy() {
	d := w.deployment
	d.passed, d.made = maps.Clone(w.sighted), maps.Clone(w.made)
	d.forecasts, d.blocked = map[*simRun]replay.Forecast{}, map[*simRun]string{}
	if slices.ContainsFunc(w.runs, func(r *simRun) bool { return r.exit == nil && (r.host != nil || !r.parked) }) {
		// A branch may have ended an instant before its end could be recorded.
		maps.DeleteFunc(d.passed, func(place string, _ sighting) bool { return strings.HasSuffix(place, endOfBranch) })
	}
	for _, h := range w.hosts {
		w.kill(h)
	}
	d.done = true
	w.log("the deploy: %v", d.story)
	d.next.walk(func(o *op, _ int) { w.ops[o.id], w.ops[o.name] = o, o })
	for _, r := range w.runs {
		if r.exit != nil {
			continue
		}
		if r.generations = d.next.generations; r.parent != nil {
			r.generations = [][]*op{w.ops[r.opID].body}
		}
		r.parked = r.parked && r.host == nil
		r.host, r.kept, r.due = nil, [2]*host{}, w.now
		look := (&host{w: w, run: r}).Look
		d.forecasts[r] = replay.Check(context.Background(), w.config(r, nil), r.journal(int64(len(r.rows)), 0), look)
		synctest.Wait()
	}
}

const endOfBranch = " end"

// checkNotPassed is told each place that a branch comes to, and of the last call that the deploy has had it make.
func (w *world) checkNotPassed(newCall, place string, o *op) {
	if _, passed := w.deployment.passed[place]; passed && newCall != "" && (o == nil || (!o.changed && o.kind != opFail && o.kind != opLoop)) {
		w.fail("%s is made for the past: the run had gone on to %s", newCall, place)
	}
}

// madeSinceDeploy reports whether a changed op has had an effect or a child made at a place.
func (w *world) madeSinceDeploy(place string, o *op) bool {
	what := "effect " + place
	if o.kind == opChild {
		what = "child " + place + "/"
	}
	return o.changed && w.made[what] && !w.deployment.made[what]
}

// movedWhileUnfinished reports whether an op is a loop that the deploy moved while the run was inside it.
func (w *world) movedWhileUnfinished(place string, o *op) bool {
	_, finished := w.deployment.passed[place]
	return o.changed && w.deployment.entered[place] && !finished
}

// checkForecasts compares what the check said of each run with what became of it.
func (w *world) checkForecasts(tally map[string]int) {
	d := w.deployment
	for _, r := range w.runs {
		f, checked := d.forecasts[r]
		why, blocked := d.blocked[r]
		switch {
		case blocked && f.Outlook == replay.GoesOn:
			w.fail("run %q blocks, which the check did not foresee: %s", r.ID, why)
		case !blocked && f.Outlook == replay.Blocks:
			w.fail("run %q goes on, but the check said: %s", r.ID, f.Why)
		case checked:
			tally[fmt.Sprintf("%s, and blocked=%t", []string{"goes on", "blocks", "waits for ever", "unchecked"}[f.Outlook], blocked)]++
		}
	}
}

func playDeploy(seed uint64, verbose bool, tally map[string]int) (*world, program) {
	p, d := newDeployTrial(seed)
	w := &world{weather: weather{rough: seed%2 == 0, keep: 70}, verbose: verbose, deployment: d}
	w.play(p, seed)
	if w.problem == "" {
		w.checkForecasts(tally)
	}
	return w, p
}

func TestSimulatedDeploysRepeatNothingAndAreForeseen(t *testing.T) {
	const shards = 2
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				tally, failures := map[string]int{}, 0
				for n := uint64(0); n < uint64(*histories/shards) && failures < 5; n++ {
					seed := *firstSeed + n%2 + 2*(shard+n/2*shards)
					if w, _ := playDeploy(seed, false, tally); w.problem != "" {
						w, p := playDeploy(seed, true, tally)
						failures++
						t.Errorf("%s\nRepeat it with -seed %d. Before:\n%s\nAfter %v:\n%s\n%s",
							w.problem, seed, p, w.deployment.story, w.deployment.next, strings.Join(w.story, "\n"))
					}
				}
				t.Logf("runs by what the check said: %v", tally)
				require.Positive(t, tally["blocks, and blocked=true"])
				require.Positive(t, tally["goes on, and blocked=false"])
			})
		})
	}
}
