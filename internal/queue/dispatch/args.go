package dispatch

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/jobs"
)

// args are the same for every kind. River wants a Go type for each, which K supplies.
type args[K river.JobArgs] struct {
	Source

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

func (runKind) Kind() string           { return string(jobs.KindRun) }
func (effectKind) Kind() string        { return string(jobs.KindEffect) }
func (eventKind) Kind() string         { return string(jobs.KindEvent) }
func (planKind) Kind() string          { return string(jobs.KindPlan) }
func (reconcileKind) Kind() string     { return string(jobs.KindReconcile) }
func (scheduleKind) Kind() string      { return string(jobs.KindSchedule) }
func (reconcileTickKind) Kind() string { return string(jobs.KindReconcileTick) }
func (cleanupKind) Kind() string       { return string(jobs.KindCleanup) }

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
	return w.client.dispatch(ctx, job.JobRow, job.Args.Row, job.Args.Source)
}
