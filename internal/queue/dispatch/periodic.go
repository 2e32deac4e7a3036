package dispatch

import (
	"time"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/jobs"
)

// River keeps its periodic jobs in the leader's memory, and a new leader counts
// from nothing. So they carry no due time: they only prompt a look at the rows.
var periodicEvery = time.Minute

// periodicJobs are the same in every process, so that any can be the leader.
func periodicJobs() []*river.PeriodicJob {
	return []*river.PeriodicJob{periodic[scheduleKind](), periodic[reconcileTickKind](), periodic[cleanupKind]()}
}

func periodic[K river.JobArgs]() *river.PeriodicJob {
	return river.NewPeriodicJob(river.PeriodicInterval(periodicEvery), func() (river.JobArgs, *river.InsertOpts) {
		return args[K]{}, &river.InsertOpts{Queue: jobs.QueueMaintenance, MaxAttempts: 1}
	}, nil)
}

// Periodic reports whether the job is one that River's leader adds each minute. It names no row.
func (j Job) Periodic() bool { return j.Row == 0 }
