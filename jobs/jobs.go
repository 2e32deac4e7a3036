// Package jobs names Towpath's River job kinds and default queues, so that an
// application can tell them from its own in River's tools and in Config.Queues.
//
// A row is the record of a piece of work, and its job is only the means of
// getting a worker to look at it. A job's args say which row that is and whose,
// and hold no payload. Any job may arrive twice or late, and then does nothing; one that is
// cancelled or deleted is replaced. So steer work through the engine, not through its jobs.
package jobs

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
