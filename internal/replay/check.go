package replay

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Check reports whether a workflow's code could resume a run from its journal. It runs no step,
// and stores nothing. Of cfg it reads the run, the workflow and the limits.
func Check(cfg Config, rows []Entry) error {
	_ = dryRun(cfg, rows, maxGuesses) // to learn which patches the code has
	return dryRun(cfg, rows, 0)
}

// readOnly is the host of a run that is only being read. It drops what is written, and knows of nothing new.
type readOnly struct{}

func (readOnly) Now() time.Time                               { return time.Time{} }
func (readOnly) Commit(context.Context, *Write) error         { return nil }
func (readOnly) Look(context.Context, Subject) (Found, error) { return Found{}, nil }
func (readOnly) News(context.Context) ([]string, error)       { return nil, nil }
func (readOnly) Journal(context.Context) ([]Entry, error)     { return nil, nil }

func (readOnly) RunStep(context.Context, StepAttempt) (StepResult, error) {
	return StepResult{}, errors.New("no step runs while a journal is only being read")
}

// dryRun replays a journal until every branch has ended or would begin new work.
func dryRun(cfg Config, rows []Entry, guesses int) error {
	cfg.Run.Cancelled, cfg.Run.Deadline = false, time.Time{}
	cfg.Host, cfg.Log, cfg.Parked, cfg.Untouched, cfg.Yield = readOnly{}, zap.NewNop(), true, false, nil
	a := New(cfg, rows)
	a.draining, a.guesses = true, guesses
	defer a.Close()
	defer a.End(Exit{})
	a.Begin()
	for {
		if over, err := a.verdictOfDryRun(); over {
			return err
		}
		<-a.changed
	}
}

func (a *Activation) verdictOfDryRun() (over bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.exit == nil && a.busy > 0:
		return false, nil
	case a.exit == nil:
		if e := a.journal.firstUnreached(); e != nil {
			return true, fault.New(fault.Blocked, "the code does new work at %s before it reaches the recorded %s, "+
				"so the rest cannot be checked: guard the new work with engine.Patched", a.halted, e.describe())
		}
	case a.exit.Ending == RunBlocked:
		return true, fault.Decode(a.exit.Error)
	case a.exit.Ending == RunReleased:
		return true, fault.New(fault.Blocked, "the run would be put back, %s", a.exit.Note)
	}
	return true, nil
}
