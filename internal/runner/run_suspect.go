package runner

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/internal/store/runs"
)

// When a process dies, all of its runs count a crash, though one alone may be the cause. After a few in a
// row they are suspects, and a process runs only one suspect at a time. Those that wait are not claimed, so
// the next crash does not count against them. A suspect is cleared as soon as it records anything.
const (
	// At first a suspect holds the others up only this long, since the crashes may be nobody's fault and its step long.
	probation = 10 * time.Second
	// From this many crashes on, it is alone for as long as it takes. That leaves too few for a neighbour to block it.
	aloneFrom = runs.SuspectFrom + 3

	suspectsPoll = 200 * time.Millisecond
)

// claimRun claims a job's run. The caller calls cleared once the run has made progress, and when it lets go of it.
func (r *Runner) claimRun(ctx context.Context, request runs.ClaimRequest) (claimed *runs.Claimed, cleared func(), err error) {
	claimed, err = r.Runs.Claim(ctx, request)
	if err != nil || claimed.Verdict != runs.Suspect {
		return claimed, func() {}, err
	}
	if !r.suspect.TryLock() {
		// The job waits in the queue, where it holds no slot and another worker can take it.
		return nil, func() {}, river.JobSnooze(suspectsPoll + rand.N(suspectsPoll))
	}
	cleared = sync.OnceFunc(r.suspect.Unlock)
	if claimed.Crashes < aloneFrom {
		time.AfterFunc(probation, cleared)
	}
	request.Alone = true
	claimed, err = r.Runs.Claim(ctx, request)
	return claimed, cleared, err
}
