package scheduler_test

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func ExampleSet() {
	ctx := context.Background()
	_, e, stop := testenv.ForExample()
	defer stop()

	report := engine.NewWorkflow[string, string]("report")
	report.Handle(e, func(w *engine.Context, kind string) (string, error) {
		return kind + " as of " + w.ScheduledAt().Format(time.DateTime), nil
	})
	if err := e.Start(ctx); err != nil {
		panic(err)
	}
	if err := scheduler.Set(ctx, e, "nightly", report, "sales", scheduler.Spec{Cron: "30 2 * * *", Zone: "Europe/Paris"}); err != nil {
		panic(err)
	}

	// Rather than wait for tonight, run a night that has passed.
	day := time.Date(2025, 7, 1, 0, 0, 0, 0, time.UTC)
	ticks, err := scheduler.Backfill(ctx, e, "nightly", day, day.AddDate(0, 0, 1))
	if err != nil {
		panic(err)
	}
	fmt.Println(ticks[0].RunID)
	fmt.Println(report.Attach(e, ticks[0].RunID).Wait(ctx))
	// Output:
	// nightly@2025-07-01T00:30:00Z
	// sales as of 2025-07-01 00:30:00 <nil>
}

func ExamplePreview() {
	spec := scheduler.Spec{Cron: "0 2 * * *", Zone: "America/Los_Angeles"}
	ticks, err := scheduler.Preview(spec, time.Date(2025, 3, 8, 0, 0, 0, 0, time.UTC), 3)
	if err != nil {
		panic(err)
	}
	for _, tick := range ticks {
		fmt.Println(tick.Format("Jan 2 15:04 MST"))
	}
	// Output:
	// Mar 8 02:00 PST
	// Mar 9 03:00 PDT
	// Mar 10 02:00 PDT
}
