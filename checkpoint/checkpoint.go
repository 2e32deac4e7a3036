// Package checkpoint works through a fixed list of paid steps, and pays for each once.
//
// The runner notes that a step has begun before it calls it, and saves its result
// after. On recovery finished steps are skipped. One that had begun makes the plan
// unknown, until [Resolve] is told what became of it. Ahead of each step a gate can
// stop the plan for good, or pause it until somebody resumes it.
//
// Most applications use engine.NewPlan, which runs all this as a job. This package
// is for a caller that has a lease of its own, and needs only a [Store].
package checkpoint

import (
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// MaxSteps is the most steps in one plan.
const MaxSteps = 100_000

// Status is where a plan stands.
type Status string

// The statuses of a plan.
const (
	Pending   Status = "pending"   // waits to be run, perhaps after a backoff
	Running   Status = "running"   // somebody is working through it
	Paused    Status = "paused"    // waits to be resumed
	Unknown   Status = "unknown"   // a step may have happened; waits for evidence
	Stopped   Status = "stopped"   // final: its gate or its owner ended it early
	Completed Status = "completed" // final: every step has its result
	Failed    Status = "failed"    // final: a step failed for good
)

// Final reports whether the plan has ended.
func (s Status) Final() bool { return s == Stopped || s == Completed || s == Failed }

// Store keeps plans by key. It needs to understand nothing of what it keeps.
type Store interface {
	// Load returns a plan's last checkpoint. For a key with none, only Now is set.
	Load(ctx context.Context, key string) (Saved, error)
	// Results returns the results that have been saved, in order.
	Results(ctx context.Context, key string) ([]json.RawMessage, error)
	// Save stores a checkpoint durably and as a whole, if the plan's revision is the
	// expected one, and adds one to that. It reports whether it was. Saving
	// again after an answer was lost is safe.
	Save(ctx context.Context, key string, expected int64, c Checkpoint) (saved bool, err error)
}

// Saved is what a [Store] holds of a plan, apart from its results.
type Saved struct {
	Revision int64 // how many checkpoints have been saved
	State    json.RawMessage
	Now      time.Time // the store's clock, which decides deadlines
}

// Checkpoint is one change to a plan. Its size does not grow as the plan goes on.
type Checkpoint struct {
	State json.RawMessage
	// Result, if not nil, is to be added to the plan's results, as number Info.Done counted from 1.
	Result json.RawMessage
	// Info describes State, for a store that indexes or schedules plans.
	Info Info
}

// Info is a plan as it stood at one revision.
type Info struct {
	Revision int64  `json:"revision"`
	Status   Status `json:"status"`
	Steps    int    `json:"steps"`
	// Done is how many steps have their result, and so the index of the next.
	Done int `json:"done"`
	// Attempt is how often the next step has begun.
	Attempt int `json:"attempt,omitempty"`
	// Begun means that the outcome of the last of those attempts is not known.
	Begun bool `json:"begun,omitempty"`
	// Deadline is until when that attempt may send. It is zero once the attempt has reported back.
	Deadline time.Time `json:"deadline,omitzero"`
	// Reason is why the plan is paused or stopped.
	Reason string `json:"reason,omitempty"`
	// Error is the last error of the next step or of the gate. It is an *engine.Error.
	Error *fault.Error `json:"error,omitempty"`
	// Note is set if the plan is unknown because Execute did not mark that error. It says how to mark one.
	Note string `json:"note,omitempty"`
	// NotBefore is when the plan can go on. Zero is at once.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// Decision is a gate's answer. The zero value is [Go].
type Decision struct {
	status Status
	reason string
}

// Go lets the next step run.
func Go() Decision { return Decision{} }

// Stop ends the plan for good, as at a credit ceiling. The results so far stand.
func Stop(reason string) Decision { return Decision{Stopped, fault.Text(reason)} }

// Pause holds the plan until it is resumed with the same reason, such as "funding".
func Pause(reason string) Decision { return Decision{Paused, fault.Text(reason)} }
