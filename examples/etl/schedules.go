package main

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/scheduler"
)

// Summarize adds up the daily reports of the period that ended before its tick.
var Summarize = engine.NewWorkflow[Period, Summary]("ledger.summarize")

// Period is how far back a summary goes.
type Period struct {
	Months int `json:"months"`
	Days   int `json:"days"`
}

// Summary is the net of some days, in cents.
type Summary struct {
	First string `json:"first"`
	Last  string `json:"last"`
	Net   int    `json:"net"`
}

// setSchedules is called at every start-up.
func setSchedules(ctx context.Context, e *engine.Engine, zone *time.Location) error {
	return errors.Join(
		// Every day must be closed, and in order, however long an approval or an outage takes.
		scheduler.Set(ctx, e, "daily", CloseDay, struct{}{}, scheduler.Spec{
			Cron: "0 2 * * *", Zone: zone.String(),
			Overlap: scheduler.OverlapKeepAll, CatchUp: scheduler.CatchUpAll, CatchUpWindow: 30 * 24 * time.Hour,
		}),
		// Cron cannot say "every other Tuesday". This stays at 06:00 when the clocks change.
		scheduler.Set(ctx, e, "two-weekly", Summarize, Period{Days: 14}, scheduler.Spec{
			Every: 14 * 24 * time.Hour, From: time.Date(2025, 1, 7, 6, 0, 0, 0, zone), Zone: zone.String(),
		}),
		scheduler.Set(ctx, e, "quarterly", Summarize, Period{Months: 3}, scheduler.Spec{
			Cron: "0 6 1 jan,apr,jul,oct *", Zone: zone.String(),
		}))
}

func (wh Warehouse) summarize(w *engine.Context, p Period) (Summary, error) {
	tick := w.ScheduledAt().In(wh.zone)
	return engine.TxStep(w, "add up", func(ctx context.Context, tx pgx.Tx) (Summary, error) {
		s := Summary{First: tick.AddDate(0, -p.Months, -p.Days).Format(time.DateOnly), Last: tick.AddDate(0, 0, -1).Format(time.DateOnly)}
		err := tx.QueryRow(ctx, wh.sql(`SELECT coalesce(sum(net), 0) FROM towpath.reports WHERE day BETWEEN $1 AND $2`), s.First, s.Last).Scan(&s.Net)
		return s, err
	})
}
