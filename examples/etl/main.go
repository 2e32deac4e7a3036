// Command etl closes each day's books through a diamond-shaped graph and an
// approval, and sums them up every two weeks and every quarter. It backfills the
// end of a quarter, and prints a run's history as its audit trail. The daily
// workflow is in workflow.go, and the schedules are in schedules.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/scheduler"
)

// The books are closed up to 1 February. The last two days of the quarter are not.
const tables = `
	CREATE TABLE towpath.payments AS
	SELECT day, CASE WHEN n % 10 = 0 THEN 'refunds' ELSE 'sales' END AS kind, n * price AS cents
	FROM generate_series(1, 500) n, (VALUES ('2025-02-01', 3), ('2025-03-30', 5), ('2025-03-31', 7)) AS sold(day, price);
	CREATE TABLE towpath.staged (LIKE towpath.payments);
	CREATE VIEW towpath.nets AS
	SELECT day, sum(CASE kind WHEN 'sales' THEN cents ELSE -cents END) AS net FROM towpath.payments GROUP BY day;
	CREATE TABLE towpath.reports (day text PRIMARY KEY, net bigint, approved_by text);
	INSERT INTO towpath.reports SELECT day, net, 'controller' FROM towpath.nets WHERE day = '2025-02-01'`

func main() { sandbox.Main(run) }

func run(ctx context.Context, s *sandbox.Sandbox) error {
	e := s.Engine
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		return err
	}
	if _, err := s.Pool.Exec(ctx, s.SQL(tables)); err != nil {
		return err
	}
	warehouse := Warehouse{s.SQL, zone}
	CloseDay.Handle(e, warehouse.closeDay)
	Summarize.Handle(e, warehouse.summarize)
	if err := setSchedules(ctx, e, zone); err != nil {
		return err
	}

	from, to := time.Date(2025, 3, 31, 0, 0, 0, 0, zone), time.Date(2025, 4, 2, 0, 0, 0, 0, zone)
	days, err := scheduler.Backfill(ctx, e, "daily", from, to, engine.Reason("the quarter's last days were not closed"))
	if err != nil {
		return err
	}
	if err := e.Start(ctx); err != nil {
		return err
	}
	for _, tick := range days {
		if err := approve(ctx, e, tick.RunID); err != nil {
			return err
		}
	}
	for _, period := range []struct{ schedule, firstDay string }{{"two-weekly", "2025-03-18"}, {"quarterly", "2025-01-01"}} {
		ticks, err := scheduler.Backfill(ctx, e, period.schedule, from, to)
		if err != nil {
			return err
		}
		if err := checkSummary(ctx, s, ticks[0].RunID, period.firstDay); err != nil {
			return err
		}
	}

	fmt.Println()
	trail, err := printTrail(ctx, e, days[len(days)-1].RunID)
	if err != nil {
		return err
	}
	return checkDays(ctx, s, trail)
}

// approve is the approver's side: look at the draft, and answer.
func approve(ctx context.Context, e *engine.Engine, runID string) error {
	var draft Report
	err := sandbox.Until(ctx, func() (_ bool, err error) {
		// A backfill's runs take turns, so this one may not exist yet.
		if draft, err = Draft.Get(ctx, e, runID); errors.Is(err, engine.ErrPending) || errors.Is(err, engine.ErrNotFound) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s awaits approval: %+v\n", runID, draft)
	if err := Approval.Send(ctx, e, runID, Decision{By: "controller", Approved: true}); err != nil {
		return err
	}
	_, err = CloseDay.Attach(e, runID).Wait(ctx)
	return err
}

// printTrail prints what was completed, and returns the names in order.
func printTrail(ctx context.Context, e *engine.Engine, id string) (names []string, err error) {
	history, err := e.History(ctx, id)
	if err != nil {
		return nil, err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tKIND\tNAME\tRESULT")
	for _, event := range history.Events {
		if event.Status == "completed" && event.Kind != "branch" {
			names = append(names, event.Name)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", event.RecordedAt.Format("15:04:05.000"), event.Kind, event.Name, event.Output)
		}
	}
	return names, table.Flush()
}

func checkSummary(ctx context.Context, s *sandbox.Sandbox, runID, firstDay string) error {
	summary, err := Summarize.Attach(s.Engine, runID).Wait(ctx)
	if err != nil {
		return err
	}
	want := Summary{First: firstDay, Last: "2025-03-31"}
	if err := s.Pool.QueryRow(ctx, s.SQL(`SELECT sum(net) FROM towpath.nets WHERE day >= $1`), firstDay).Scan(&want.Net); err != nil {
		return err
	}
	if summary != want {
		return fmt.Errorf("%s gave %+v, not %+v", runID, summary, want)
	}
	fmt.Printf("%s: %+v\n", runID, summary)
	return nil
}

func checkDays(ctx context.Context, s *sandbox.Sandbox, trail []string) error {
	if len(trail) > 2 {
		slices.Sort(trail[1:3]) // the two sums ran side by side
	}
	if want := []string{"extract", "sum refunds", "sum sales", "draft", "approval", "publish"}; !slices.Equal(trail, want) {
		return fmt.Errorf("the trail is %q, not %q", trail, want)
	}
	var wrong []string
	err := s.Pool.QueryRow(ctx, s.SQL(`
		SELECT array_agg(day) FROM towpath.nets FULL JOIN towpath.reports USING (day)
		WHERE (nets.net, 'controller') IS DISTINCT FROM (reports.net, approved_by)`)).Scan(&wrong)
	if err != nil {
		return err
	}
	if len(wrong) > 0 {
		return fmt.Errorf("the reports of %v are not what the payments add up to", wrong)
	}
	fmt.Println("\nEach day's published net is what its payments add up to.")
	return nil
}
