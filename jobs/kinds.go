// Package jobs is where Towpath meets River: its job kinds, their dispatch,
// prompt timers, and the repair of jobs that were lost.
//
// A row is the record of a piece of work, and its job is only the means of
// getting a worker to look at it. A job's args hold the row's key and nothing
// else. Any job may arrive twice or late, and then does nothing.
//
// Applications need only the kinds and queue names, to tell Towpath's jobs from
// their own in River's tools. The engine drives the rest, which cannot be built
// from outside this module.
package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"
)

// Kind is the River kind of a Towpath job.
type Kind string

// Every process registers all of these, so that any of them can be River's leader.
const (
	KindRun           Kind = "towpath_run"            // takes a run as far as it can go
	KindEffect        Kind = "towpath_effect"         // makes one attempt of an effect
	KindEvent         Kind = "towpath_event"          // wakes the runs that await an event
	KindPlan          Kind = "towpath_plan"           // works through a plan's steps
	KindReconcile     Kind = "towpath_reconcile"      // asks what became of unknown effects
	KindSchedule      Kind = "towpath_schedule"       // starts what a schedule has due
	KindReconcileTick Kind = "towpath_reconcile_tick" // begins the managed reconciliation pass, and sees it end
	KindCleanup       Kind = "towpath_cleanup"        // deletes what has outlived its retention
)

// The default queues. They are apart so that a slow provider cannot starve workflows.
const (
	QueueWorkflows   = "workflows"
	QueueEffects     = "effects"
	QueueMaintenance = "maintenance"
)

// args are the same for every kind. River wants a Go type for each, which K supplies.
type args[K river.JobArgs] struct {
	Row int64 `json:"id"`
}

func (args[K]) Kind() string {
	var k K
	return k.Kind()
}

type (
	runKind           struct{}
	effectKind        struct{}
	eventKind         struct{}
	planKind          struct{}
	reconcileKind     struct{}
	scheduleKind      struct{}
	reconcileTickKind struct{}
	cleanupKind       struct{}
)

func (runKind) Kind() string           { return string(KindRun) }
func (effectKind) Kind() string        { return string(KindEffect) }
func (eventKind) Kind() string         { return string(KindEvent) }
func (planKind) Kind() string          { return string(KindPlan) }
func (reconcileKind) Kind() string     { return string(KindReconcile) }
func (scheduleKind) Kind() string      { return string(KindSchedule) }
func (reconcileTickKind) Kind() string { return string(KindReconcileTick) }
func (cleanupKind) Kind() string       { return string(KindCleanup) }

func (c *Client) registerKinds() {
	register[runKind](c)
	register[effectKind](c)
	register[eventKind](c)
	register[planKind](c)
	register[reconcileKind](c)
	register[scheduleKind](c)
	register[reconcileTickKind](c)
	register[cleanupKind](c)
}

func register[K river.JobArgs](c *Client) {
	c.kinds = append(c.kinds, args[K]{}.Kind())
	river.AddWorker(c.Workers, &worker[K]{client: c})
}

type worker[K river.JobArgs] struct {
	river.WorkerDefaults[args[K]]

	client *Client
}

// Timeout turns off River's timeout and with it River's rescuer. Leases do that work.
func (*worker[K]) Timeout(*river.Job[args[K]]) time.Duration { return -1 }

func (w *worker[K]) Work(ctx context.Context, job *river.Job[args[K]]) error {
	return w.client.dispatch(ctx, job.JobRow, job.Args.Row)
}
