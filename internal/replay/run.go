package replay

import (
	"strconv"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
)

// Run is what an activation needs to know of its run.
type Run struct {
	Tenant, ID string
	Workflow   string
	// Seed tells the run from any other with its id, and is the same if it is lost and started again. If it is empty, CreatedAt stands in.
	Seed        string
	Input       []byte
	Headers     []byte
	Generation  int
	JournalFrom int64 // this generation's rows have a higher seq
	Attached    bool  // it is a child, and not a detached one
	Cancelled   bool
	ForkedFrom  string // the id of its source, if it is a fork
	CreatedAt   time.Time
	ScheduledAt time.Time
	Deadline    time.Time
}

// Identify returns hex digits that belong to one entry of one generation of one
// run, and to no later run that reuses the id.
func (r *Run) Identify(key Key) string {
	seed := r.Seed
	if seed == "" {
		seed = strconv.FormatInt(r.CreatedAt.UnixMicro(), 10)
	}
	return payload.Hash(r.Tenant, r.ID, seed, strconv.Itoa(r.Generation), key.Branch, key.Name, strconv.Itoa(key.Occurrence))
}

// deriveID names the effect, plan or child that an entry starts.
func (r *Run) deriveID(key Key) string {
	return payload.Derive(r.ID+"/"+key.Name, "-"+r.Identify(key)[:16])
}

// Workflow is a workflow's code. All of its runs in a process share one.
type Workflow struct {
	// Body returns the run's result as JSON, or the reason why that cannot be stored, or the function's own error.
	Body func(b *Branch, input []byte) (output []byte, unstorable, err error)
	// CheckCompensation, if set, says why an effect is known to offer no compensation.
	CheckCompensation func(effect string) error

	patches sync.Map // the changes that the code has been seen to ask about
}

// Input decodes a run's input, or blocks the run.
func Input[In any](b *Branch, input []byte) In {
	in, err := payload.Decode[In](input)
	if err != nil {
		b.lock()
		defer b.unlock()
		b.undecodable("the run's input", err)
	}
	return in
}
