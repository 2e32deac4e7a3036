package replay_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// A simulated workflow is a tree of ops. All that is random about an op is drawn when it is
// made, so removing one, as shrinking does, changes nothing about the others.

type opKind string

const (
	opStep    opKind = "step"
	opEffect  opKind = "effect"
	opSleep   opKind = "sleep"
	opAt      opKind = "sleep until"
	opReceive opKind = "receive"
	opEvent   opKind = "event"
	opDrain   opKind = "drain" // receives with a timeout of 0 until the mailbox is empty
	opSelect  opKind = "select"
	opBranch  opKind = "branch"
	opChild   opKind = "child"
	opMap     opKind = "map"
	opLoop    opKind = "loop"
	opUndo    opKind = "on failure"
	opClear   opKind = "clear"
	opSet     opKind = "set"
	opWrite   opKind = "write"
	opFail    opKind = "fail"
)

type op struct {
	id   string
	name string // in the journal
	kind opKind
	body []*op // of a Select, its cases

	takes    time.Duration   // a step, an effect or a sleep; of a wait, its timeout if not 0
	arrivals []time.Duration // when its signals or its event come, from the start of the history
	failures int             // attempts of a step that fail; for an effect, 1 is a dead letter and 2 a quarantine first
	fatal    bool            // its error ends its branch
	awaited  bool            // a future is got at the end of the body that started it
	undone   bool            // an effect is compensated on failure
	shared   bool            // it receives from the mailbox that others do
	shielded bool
	failFast bool
	stopped  bool // a future is cancelled, after its Select or at the end of the body that started it
	open     bool // a step is made with BeginStep
	items    int
	limit    int

	changed  bool // by a deploy
	noResult bool
	salt     string // changes its input
}

// program is a workflow, which continues as new between its generations, and what is done to it from outside.
type program struct {
	generations [][]*op
	cancelAt    time.Duration // 0 is never
	timeout     time.Duration
}

// Every wait and every arrival falls within this, so that they overlap.
const span = 100 * time.Second

// generator makes programs. An orderly one has no race between branches at one instant, and so only one right history.
type generator struct {
	*rand.Rand

	orderly bool
	loops   bool
	agents  bool // it also cancels futures, writes to a stream and has open steps
	ops     int
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) duration(limit time.Duration) time.Duration {
	return time.Microsecond + time.Duration(g.Int64N(int64(limit)))
}

func (g *generator) program() (p program) {
	p.generations = [][]*op{g.body(2, false)}
	if g.chance(15) {
		p.generations = append(p.generations, g.body(1, false))
	}
	if !g.orderly && g.chance(30) {
		p.cancelAt = g.duration(span)
	}
	if !g.orderly && g.chance(5) {
		p.timeout = g.duration(span)
	}
	return p
}

// body makes a list of ops. If bounded, nothing will cancel it, so it must not wait for ever.
func (g *generator) body(depth int, bounded bool) (ops []*op) {
	kinds := []opKind{opStep, opStep, opEffect, opEffect, opEffect, opSleep, opAt, opReceive, opEvent, opDrain, opUndo, opSet}
	if depth > 0 {
		kinds = append(kinds, opSelect, opSelect, opSelect, opSelect, opBranch, opBranch, opChild, opMap, opMap)
	}
	if depth > 0 && g.loops {
		kinds = append(kinds, opLoop, opLoop, opLoop, opLoop)
	}
	if g.agents {
		kinds = append(kinds, opWrite)
	}
	if depth == 2 && !g.orderly { // a clearing races the branches that register
		kinds = append(kinds, opUndo, opClear)
	}
	for range 1 + g.IntN(1+depth*depth) {
		ops = append(ops, g.op(kinds[g.IntN(len(kinds))], depth, bounded))
	}
	if g.chance(20) {
		ops = append(ops, g.op(opFail, 0, bounded))
	}
	return ops
}

func (g *generator) op(kind opKind, depth int, bounded bool) *op {
	g.ops++
	bounded = bounded || g.orderly
	o := &op{id: strconv.Itoa(g.ops), name: strconv.Itoa(g.ops), kind: kind, takes: g.duration(span / 3), fatal: kind == opFail || g.chance(40), awaited: g.orderly || g.chance(60)}
	if g.agents {
		o.stopped, o.open = g.chance(50), g.chance(50)
	}
	switch kind {
	case opStep, opEffect:
		o.takes, o.undone = g.duration(span/20), g.chance(70)
		if g.chance(25) {
			o.failures = 1 + g.IntN(2)
		}
	case opAt:
		o.takes = g.duration(span)
	case opReceive, opEvent, opDrain:
		for range g.IntN(3) {
			o.arrivals = append(o.arrivals, g.duration(span/2))
		}
		o.shared = !g.orderly && g.chance(20)
		if !bounded && g.chance(30) {
			o.takes = 0
		}
	case opSelect:
		for range 1 + g.IntN(3) {
			o.body = append(o.body, g.selectCase(depth, bounded))
		}
		if bounded || g.chance(50) {
			o.body = append(o.body, g.op([]opKind{opSleep, opAt}[g.IntN(2)], 0, true))
		}
		g.Shuffle(len(o.body), func(i, j int) { o.body[i], o.body[j] = o.body[j], o.body[i] })
	case opBranch, opChild:
		o.shielded = kind == opBranch && g.chance(10)
		o.body = g.body(depth-1, bounded || o.shielded)
	case opMap, opLoop:
		o.items, o.limit, o.failFast = 1+g.IntN(3), 1+g.IntN(3), !g.orderly && g.chance(30)
		o.body = g.body(depth-1, bounded)
	default:
	}
	return o
}

func (g *generator) selectCase(depth int, bounded bool) *op {
	kind := []opKind{opReceive, opReceive, opEvent, opBranch, opBranch, opBranch, opChild}[g.IntN(7)]
	o := g.op(kind, depth, bounded)
	if kind == opBranch && g.chance(70) { // one that only waits
		waits := []opKind{opSleep, opSleep, opAt, opReceive, opEvent, opEffect}
		if depth > 1 {
			waits = append(waits, opSelect, opSelect, opSelect)
		}
		o.shielded, o.body = false, []*op{g.op(waits[g.IntN(len(waits))], depth-1, bounded)}
		if g.chance(20) {
			o.body = append(o.body, g.op(opSet, 0, bounded))
		}
	}
	return o
}

// passive reports whether an op, once it has begun, needs nothing of this run's worker to come to its end.
func (o *op) passive() bool {
	switch o.kind {
	case opSleep, opAt, opEvent, opEffect, opReceive:
		return true
	case opBranch:
		return len(o.body) > 0 && o.body[0].passive() && (len(o.body) == 1 || (len(o.body) == 2 && o.body[1].kind == opSet))
	case opSelect:
		for _, c := range o.body {
			if !c.passive() {
				return false
			}
		}
		return true
	default:
		return false
	}
}

// without returns a copy of the program that lacks one op.
func (p program) without(id string) program {
	var remove func([]*op) []*op
	remove = func(ops []*op) (kept []*op) {
		for _, o := range ops {
			if o.id == id {
				continue
			}
			c := *o
			if c.body = remove(o.body); c.kind != opSelect || len(c.body) > 0 {
				kept = append(kept, &c)
			}
		}
		return kept
	}
	all := p.generations
	p.generations = nil
	for _, ops := range all {
		p.generations = append(p.generations, remove(ops))
	}
	return p
}

func (p program) walk(visit func(o *op, depth int)) {
	var walk func([]*op, int)
	walk = func(ops []*op, depth int) {
		for _, o := range ops {
			visit(o, depth)
			walk(o.body, depth+1)
		}
	}
	for _, ops := range p.generations {
		walk(ops, 0)
	}
}

func (p program) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d generations, cancelled at %v, timeout %v\n", len(p.generations), p.cancelAt, p.timeout)
	p.walk(func(o *op, depth int) {
		flat := *o
		flat.body = nil
		fmt.Fprintf(&text, "%s%+v\n", strings.Repeat("    ", depth), flat)
	})
	return text.String()
}
