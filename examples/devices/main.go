// Command devices rolls firmware out to 1,000 devices, 50 at a time, on an hourly
// schedule that never overlaps. It gets a result for each device though a few
// fail. The workflow is in workflow.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/scheduler"
)

func main() { sandbox.Main(run) }

func run(ctx context.Context, s *sandbox.Sandbox) error {
	fleet := newFleet()
	Rollout.Handle(s.Engine, fleet.rollout)
	runID, err := schedule(ctx, s.Engine)
	if err != nil {
		return err
	}
	if err := s.Engine.Start(ctx); err != nil {
		return err
	}
	results, err := Rollout.Attach(s.Engine, runID).Wait(ctx)
	if err != nil {
		return err
	}

	updated := 0
	for _, result := range results {
		if result.Problem == "" {
			updated++
		} else {
			fmt.Printf("%s: %s\n", result.Device, result.Problem)
		}
	}
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	fmt.Printf("Updated %d of %d devices, at most %d at a time.\n", updated, len(results), fleet.mostBusy)
	return check(fleet, results)
}

// schedule sets the schedule, and triggers a rollout rather than wait for the hour.
func schedule(ctx context.Context, e *engine.Engine) (runID string, err error) {
	err = scheduler.Set(ctx, e, "rollout", Rollout, "2.1", scheduler.Spec{
		Cron:    "@hourly",
		Overlap: scheduler.OverlapSkip,
		From:    time.Now().Add(5 * time.Minute), // only so that no tick falls inside this example
	})
	if err != nil {
		return "", err
	}
	info, err := scheduler.Get(ctx, e, "rollout")
	if err != nil {
		return "", err
	}
	tick, err := scheduler.Trigger(ctx, e, "rollout")
	if err != nil {
		return "", err
	}
	fmt.Printf("The first hourly tick is at %s. Triggered %s now.\n", info.NextAt.Format("15:04 MST"), tick.RunID)

	if _, err := scheduler.Trigger(ctx, e, "rollout"); !errors.Is(err, engine.ErrConflict) {
		return "", errors.Join(errors.New("a second rollout was not refused as an overlap"), err)
	}
	fmt.Print("A second rollout is refused while that one is unfinished.\n\n")
	return tick.RunID, nil
}

// check holds the results against the fleet's own record.
func check(fleet *Fleet, results []Result) error {
	if len(results) != len(fleet.names) || fleet.mostBusy > atOnce {
		return fmt.Errorf("%d results for %d devices, with up to %d at a time", len(results), len(fleet.names), fleet.mostBusy)
	}
	for i, result := range results {
		d, calls := fleet.devices[fleet.names[i]], 1
		if d.offline {
			calls = 3
		} else if d.flaky {
			calls = 2
		}
		if result.Device != fleet.names[i] || result.Version != d.version || (result.Problem != "") != (d.offline || d.old) || d.calls != calls {
			return fmt.Errorf("the result %+v does not fit the device %+v", result, *d)
		}
	}
	return nil
}
