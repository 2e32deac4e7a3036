// Command etl closes a day's books through a diamond-shaped graph and an
// approval, and prints the run's history as its audit trail. The workflow is in workflow.go.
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
)

const (
	day = "2026-03-31"

	tables = `
		CREATE TABLE towpath.payments AS
		SELECT day, CASE WHEN n % 10 = 0 THEN 'refunds' ELSE 'sales' END AS kind, n * 7 AS cents
		FROM generate_series(1, 500) n, unnest(ARRAY['2026-03-30', '2026-03-31']) day;
		CREATE TABLE towpath.staged (LIKE towpath.payments);
		CREATE TABLE towpath.reports (day text PRIMARY KEY, net bigint, approved_by text)`
)

func main() { sandbox.Main(run) }

func run(ctx context.Context, s *sandbox.Sandbox) error {
	e := s.Engine
	if _, err := s.Pool.Exec(ctx, s.SQL(tables)); err != nil {
		return err
	}
	CloseDay.Handle(e, Warehouse{s.SQL}.closeDay)
	if err := e.Start(ctx); err != nil {
		return err
	}
	closing, err := CloseDay.Start(ctx, e, "close-"+day, day)
	if err != nil {
		return err
	}

	// This is the approver's side: look at the draft, and answer.
	draft, err := Draft.Get(ctx, e, closing.ID())
	for errors.Is(err, engine.ErrPending) {
		time.Sleep(20 * time.Millisecond)
		draft, err = Draft.Get(ctx, e, closing.ID())
	}
	if err != nil {
		return err
	}
	fmt.Printf("Awaiting approval: %+v\n\n", draft)
	if err := Approval.Send(ctx, e, closing.ID(), Decision{By: "controller", Approved: true}); err != nil {
		return err
	}
	if _, err := closing.Wait(ctx); err != nil {
		return err
	}

	trail, err := printTrail(ctx, e, closing.ID())
	if err != nil {
		return err
	}
	return check(ctx, s, trail)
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

func check(ctx context.Context, s *sandbox.Sandbox, trail []string) error {
	if len(trail) > 2 {
		slices.Sort(trail[1:3]) // the two sums ran side by side
	}
	if want := []string{"extract", "sum refunds", "sum sales", "draft", "approval", "publish"}; !slices.Equal(trail, want) {
		return fmt.Errorf("the trail is %q, not %q", trail, want)
	}
	var published, want int
	err := s.Pool.QueryRow(ctx, s.SQL(`
		SELECT net, (SELECT sum(CASE kind WHEN 'sales' THEN cents ELSE -cents END) FROM towpath.payments WHERE day = $1)
		FROM towpath.reports WHERE day = $1 AND approved_by = 'controller'`), day).Scan(&published, &want)
	if err != nil {
		return err
	}
	if published != want {
		return fmt.Errorf("published a net of %d, but the payments add up to %d", published, want)
	}
	fmt.Printf("\nPublished a net of %d cents, which is what the payments add up to.\n", published)
	return nil
}
