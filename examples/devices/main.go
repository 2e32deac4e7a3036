// Command devices rolls firmware out to 1,000 devices, 50 at a time, and gets a
// result for each though a few fail. The workflow is in workflow.go.
package main

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
)

func main() { sandbox.Main(run) }

func run(ctx context.Context, s *sandbox.Sandbox) error {
	fleet := newFleet()
	Rollout.Handle(s.Engine, fleet.rollout)
	if err := s.Engine.Start(ctx); err != nil {
		return err
	}
	rollout, err := Rollout.Start(ctx, s.Engine, "rollout-2.1", "2.1")
	if err != nil {
		return err
	}
	results, err := rollout.Wait(ctx)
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
