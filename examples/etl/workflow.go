package main

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
)

// The graph is a diamond, with a person's approval before its result is published:
//
//	          ┌─ sum sales ───┐
//	extract ──┤               ├── draft ── approval ── publish
//	          └─ sum refunds ─┘
var (
	CloseDay = engine.NewWorkflow[struct{}, Report]("ledger.close_day")
	Draft    = engine.NewState[Report]("draft")
	Approval = engine.NewSignal[Decision]("approval")

	ErrRejected = engine.NewError("rejected", "the report was rejected")
)

// Report is one day's totals, in cents.
type Report struct {
	Day     string `json:"day"`
	Sales   int    `json:"sales"`
	Refunds int    `json:"refunds"`
	Net     int    `json:"net"`
}

// Decision is an approver's answer. It is recorded, so the history shows who gave it.
type Decision struct {
	By       string `json:"by"`
	Approved bool   `json:"approved"`
}

// Warehouse is the application's own tables.
type Warehouse struct {
	sql  func(statement string) string // points a statement at their schema
	zone *time.Location                // in which its days begin and end
}

func (wh Warehouse) closeDay(w *engine.Context, _ struct{}) (Report, error) {
	// The tick's time, not the present, so that a late or backfilled run closes the right day.
	day := w.ScheduledAt().In(wh.zone).AddDate(0, 0, -1).Format(time.DateOnly)

	// The rows stay in the database. Only their count goes into the journal.
	_, err := engine.TxStep(w, "extract", func(ctx context.Context, tx pgx.Tx) (int64, error) {
		tag, err := tx.Exec(ctx, wh.sql(`INSERT INTO towpath.staged SELECT * FROM towpath.payments WHERE day = $1`), day)
		return tag.RowsAffected(), err
	})
	if err != nil {
		return Report{}, err
	}

	sales, refunds := wh.sum(w, day, "sales"), wh.sum(w, day, "refunds")
	report := Report{Day: day}
	var salesErr, refundsErr error
	report.Sales, salesErr = sales.Get(w)
	report.Refunds, refundsErr = refunds.Get(w)
	if err := errors.Join(salesErr, refundsErr); err != nil {
		return Report{}, err
	}
	report.Net = report.Sales - report.Refunds

	if err := Draft.Set(w, report); err != nil {
		return Report{}, err
	}
	decision, err := Approval.Receive(w, engine.Timeout(72*time.Hour))
	if err != nil {
		return Report{}, err
	}
	if !decision.Approved {
		return Report{}, ErrRejected
	}
	return report, engine.TxDo(w, "publish", func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, wh.sql(`INSERT INTO towpath.reports VALUES ($1, $2, $3)`), day, report.Net, decision.By)
		return err
	})
}

func (wh Warehouse) sum(w *engine.Context, day, kind string) *engine.Future[int] {
	return engine.Go(w, kind, func(w *engine.Context) (int, error) {
		return engine.TxStep(w, "sum "+kind, func(ctx context.Context, tx pgx.Tx) (cents int, err error) {
			err = tx.QueryRow(ctx, wh.sql(`SELECT coalesce(sum(cents), 0) FROM towpath.staged WHERE day = $1 AND kind = $2`), day, kind).Scan(&cents)
			return cents, err
		})
	})
}
