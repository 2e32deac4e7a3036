package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
)

// code is the workflow function of one activation: it carries out a program's ops.
type code struct {
	w   *world
	run *simRun
	// see is told of every outcome that the code is given. A place is an op's id, and the items of Maps around it.
	// It is nil for the check before a deploy.
	see func(place string, o *op, outcome string)

	// In a check nothing has the branches take turns. This guards what they note, here and in the world.
	notes    sync.Mutex
	newCalls map[*replay.Branch]string // the last that a deploy has had each branch make
	newOps   map[*replay.Branch]*op
}

var errPlanned = &fault.Error{Code: "planned", Message: "a planned failure"}

func (c *code) workflow() *replay.Workflow {
	return &replay.Workflow{Body: func(b *replay.Branch, _ []byte) ([]byte, error, error) {
		generation := b.Run().Generation
		result, err := c.body(b, c.run.within, c.run.generations[generation-1])
		if err == nil && generation < len(c.run.generations) {
			err = b.ContinueAsNew(b.Run().Workflow, func() ([]byte, error) { return []byte("null"), nil })
		}
		return strconv.AppendQuote(nil, result), nil, err
	}}
}

type started struct {
	o      *op
	future *replay.Future
	value  *string

	inSelect bool
}

// body returns all that its ops gave.
func (c *code) body(b *replay.Branch, within string, ops []*op) (_ string, failure error) {
	var result strings.Builder
	note := func(o *op, place, value string, err error) {
		if err != nil {
			value = "!" + fault.From(err).Code
		}
		if c.see != nil {
			c.see(place, o, value)
		}
		result.WriteString(value + ";")
		if err != nil && o.fatal && failure == nil {
			failure = fmt.Errorf("after %s: %w", result.String(), err)
		}
	}
	var futures []started
	for _, o := range ops {
		if failure == nil {
			if c.w.awayUntil != 0 {
				c.mark(c.w.begun, within+o.id)
			}
			value, err := c.do(b, within, o, &futures)
			c.pass(b, within+o.id, o)
			note(o, within+o.id, value, err)
		}
	}
	for _, f := range futures {
		if !f.inSelect {
			c.stop(b, f)
		}
		if f.o.awaited {
			value, err := replay.Get(b, f.future, f.value)
			note(f.o, within+f.o.id+" got", value, err)
		}
	}
	return result.String(), failure
}

func (c *code) mark(places map[string]bool, place string) {
	c.notes.Lock()
	defer c.notes.Unlock()
	places[place] = true
}

// pass is told of each op that a branch has done, and with no op of the branch's end.
func (c *code) pass(b *replay.Branch, place string, o *op) {
	c.notes.Lock()
	defer c.notes.Unlock()
	switch w := c.w; {
	case c.see == nil || w.deployment == nil:
	case !w.deployed() && o == nil:
		c.see(place, &op{}, "")
	case !w.deployed():
	case o != nil && w.madeSinceDeploy(place, o):
		// Where calls have changed places, the journal can show a loop's past only once the code is back in its first round.
		if d := w.deployment; !d.reordered || len(d.story) == 1 || c.newOps[b] == o {
			c.newCalls[b] = place
		}
		c.newOps[b] = o
	case o != nil && w.movedWhileUnfinished(place, o) && strings.HasPrefix(c.newCalls[b], place+"["):
		// The rounds have been checked. Whatever else the run had passed came before this loop, so it shows nothing about them.
		delete(c.newCalls, b)
	default:
		w.checkNotPassed(c.newCalls[b], place, o)
	}
}

func (c *code) do(b *replay.Branch, within string, o *op, futures *[]started) (value string, err error) {
	place := within + o.id
	switch o.kind {
	case opStep:
		return c.step(b, o)
	case opEffect:
		return replay.CallEffect[string](b, o.name, replay.Call{Effect: o.id, Compensate: o.undone, Prepare: func(id string) (replay.Work, error) {
			return work(o, id, place), nil
		}})
	case opSleep, opAt:
		return "", b.Sleep(o.name, c.caseOf(place, o, nil))
	case opReceive, opEvent:
		var timeout *time.Duration
		if o.takes > 0 {
			timeout = &o.takes
		}
		err = b.Receive(c.caseOf(place, o, &value), timeout)
		return value, err
	case opDrain:
		for {
			var one string
			if err := b.Receive(c.caseOf(place, o, &one), new(time.Duration)); errors.Is(err, fault.Timeout) {
				return value, nil
			} else if err != nil {
				return value, err
			}
			value += one
		}
	case opSelect:
		cases, from := make([]replay.Case, len(o.body)), len(*futures)
		for i, each := range o.body {
			if each.kind == opBranch || each.kind == opChild {
				*futures = append(*futures, c.start(b, within, each))
				cases[i] = (*futures)[len(*futures)-1].future.Case()
			} else {
				cases[i] = c.caseOf(within+each.id, each, &value)
			}
		}
		won, err := b.Select(o.name, cases)
		for i := from; i < len(*futures); i++ {
			(*futures)[i].inSelect = true
			c.stop(b, (*futures)[i])
		}
		return "case " + strconv.Itoa(won) + value, err
	case opBranch, opChild:
		*futures = append(*futures, c.start(b, within, o))
	case opMap:
		results := make([]string, o.items)
		_, err := b.Map(o.name, replay.Map{
			Items: o.items, Limit: o.limit, FailFast: o.failFast,
			Item: func(b *replay.Branch, i int) (err error) {
				results[i], err = c.body(b, itemPlace(place, i), o.body)
				c.pass(b, itemPlace(place, i)+endOfBranch, nil)
				return err
			},
			Failed: func(replay.MapFailure) error { return errPlanned },
		})
		return strings.Join(results, ","), err
	case opLoop:
		if d := c.w.deployment; d != nil && !d.done {
			c.mark(d.entered, place)
		}
		for i := 0; i < o.items && err == nil; i++ {
			value, err = c.body(b, itemPlace(place, i), o.body)
		}
		return value, err
	case opUndo:
		b.OnFailure(o.name, func(b *replay.Branch) error {
			value, err := c.step(b, o)
			if c.see != nil {
				c.see(place+" undone", o, value)
			}
			return err
		})
	case opClear:
		b.ClearCompensations()
	case opSet:
		return "", b.SetState(o.name, func() ([]byte, error) { return []byte("0"), nil })
	case opWrite:
		return "", b.Act(replay.KindWrite, o.name, func() (replay.Command, error) { return replay.AddChunk{Value: []byte(place)}, nil })
	case opFail:
		return "", errPlanned
	}
	return "", nil
}

func itemPlace(place string, i int) string { return place + "[" + strconv.Itoa(i) + "]" }

// A step returns the time, so one that ran again would give another result. Its host has it fail as planned.
func (c *code) step(b *replay.Branch, o *op) (string, error) {
	s := replay.Step{
		NoResult: o.noResult, Timeout: o.takes, Retry: retry.Policy{Attempts: 2, Initial: o.takes, Max: span, Factor: 1},
		Run: func(context.Context) ([]byte, error) {
			return strconv.AppendQuote(nil, strconv.FormatInt(int64(c.w.now.Sub(epoch)), 36)), nil
		},
	}
	if o.noResult {
		s.Run = func(context.Context) ([]byte, error) { return []byte("{}"), nil }
		_, err := replay.RunStep[struct{}](b, o.name, s)
		return "", err
	}
	if !o.open {
		return replay.RunStep[string](b, o.name, s)
	}
	var value string
	step, ctx, err := replay.BeginStep(b, o.name, s, &value)
	if ctx != nil {
		err = step.End(s.Run(ctx))
	}
	if errors.Is(err, replay.ErrStopping) {
		b.Now() // which unwinds
	}
	return value, err
}

func (c *code) stop(b *replay.Branch, f started) {
	if f.o.stopped {
		_ = b.Cancel(f.future)
	}
}

func (c *code) start(b *replay.Branch, within string, o *op) started {
	if o.kind == opChild {
		return started{o: o, future: replay.Child[string](b, o.name, func(string) (replay.StartChild, error) {
			return replay.StartChild{Work: work(o, within+o.id+"/", within+o.id)}, nil
		})}
	}
	value := new(string)
	return started{o: o, future: b.Go(o.name, o.shielded, func(b *replay.Branch) (err error) {
		*value, err = c.body(b, within, o.body)
		c.pass(b, within+o.id+endOfBranch, nil)
		return err
	}), value: value}
}

func work(o *op, id, place string) replay.Work {
	return replay.Work{Name: o.id, ID: id, Input: []byte(place), Digest: []byte(place + o.salt)}
}

func (c *code) caseOf(place string, o *op, value *string) replay.Case {
	into := func(data []byte, _ int64) (func(), error) {
		decoded, err := payload.Decode[string](data)
		return func() { *value = decoded }, err
	}
	switch o.kind {
	case opSleep:
		return replay.After(o.takes)
	case opAt:
		return replay.At(epoch.Add(o.takes))
	case opEvent:
		return replay.Event{Name: o.id}.Case(into)
	default:
		return mailboxOf(place, o).Case(into, nil)
	}
}

func mailboxOf(place string, o *op) replay.Mailbox {
	if o.shared {
		place = "shared"
	}
	return replay.Mailbox{Kind: replay.KindSignal, Name: place + strings.TrimPrefix(o.name, o.id)}
}

// planArrivals has the signals and events of some ops come at their times. A child's id is the place that its ops are within.
func (w *world) planArrivals(runID, within string, ops []*op) {
	for _, o := range ops {
		w.ops[o.id] = o
		place := within + o.id
		for i, after := range o.arrivals {
			if o.kind == opEvent {
				w.at(epoch.Add(slices.Min(o.arrivals)), func() { w.emit(replay.Event{Name: o.id}) })
				break
			}
			w.at(epoch.Add(after+stagger(place)), func() { w.send(runID, mailboxOf(place, o), place+"."+strconv.Itoa(i)) })
		}
		switch o.kind {
		case opChild:
			w.planArrivals(place+"/", place+"/", o.body)
		case opMap, opLoop:
			for i := range o.items {
				w.planArrivals(runID, itemPlace(place, i), o.body)
			}
		default:
			w.planArrivals(runID, within, o.body)
		}
	}
}

// stagger keeps the items of a Map, which share their ops, from all moving at the same instant.
func stagger(place string) (d time.Duration) {
	for _, c := range []byte(place) {
		d = (d*131 + time.Duration(c)) % time.Millisecond
	}
	return d
}
