// Package scheduler starts workflows at set times, and runs reconciliation passes at an interval.
//
//	err := scheduler.Set(ctx, e, "nightly", Report, "sales", scheduler.Spec{Cron: "30 2 * * *", Zone: "Europe/Paris"})
//
// A schedule is a row that holds its next due time, so restarts lose nothing. Any
// started engine works schedules, whether or not its program imports this package,
// and however many there are, a tick starts one run. That run's id is the
// schedule's, an @ and the tick's time in UTC, which [engine.Context.ScheduledAt] also gives.
//
// Schedules belong to a tenant, as runs do. The engine that is given to these
// functions need not be started.
package scheduler
