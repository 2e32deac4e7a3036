package engine

import (
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// replay checks a journal against the registered code. It runs no step and touches no database.
func (c *core) replay(run runs.Run, rows []runs.Entry) error {
	if err := c.registry.problems(); err != nil {
		return err
	}
	if c.registry.workflows[run.Workflow] == nil {
		return fault.New(fault.NotFound, "no handler is registered for workflow %q", run.Workflow)
	}
	_ = c.passOffline(run, rows, maxGuesses) // to learn which patches the code has
	return c.passOffline(run, rows, 0)
}

// passOffline replays a journal until every branch has ended or would begin new work.
func (c *core) passOffline(run runs.Run, rows []runs.Entry, guesses int) error {
	run.Cancelled, run.Deadline = false, time.Time{}
	a := c.newActivation(&runs.Claimed{Run: run, Parked: true, Clock: pg.ClockAt(time.Time{}, time.Now())}, rows)
	a.offline, a.draining, a.guesses = true, true, guesses
	a.begin()
	defer a.dismiss()
	for {
		a.mu.Lock()
		exit, idle, halted := a.exit, a.busy == 0, a.halted
		var unreached *entry
		for _, log := range a.journal.logs {
			if e := unvisited(&log.guards); idle && e != nil && (unreached == nil || e.first < unreached.first) {
				unreached = e
			}
		}
		a.mu.Unlock()
		switch {
		case exit != nil && exit.Status == runs.Blocked:
			return fault.Decode(exit.Error)
		case exit != nil && exit.Status == runs.Pending && exit.NextInput == nil:
			return fault.New(fault.Blocked, "the run would be put back, %s", exit.Note)
		case exit == nil && unreached != nil:
			return fault.New(fault.Blocked, "the code does new work at %s before it reaches the recorded %s, "+
				"so the rest cannot be checked: guard the new work with engine.Patched", halted, describe(unreached))
		case exit != nil || idle:
			return nil
		}
		<-a.changed
	}
}
