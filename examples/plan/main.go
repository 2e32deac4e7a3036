// Command plan runs a paid batch that runs out of credit, pauses, is funded and
// finishes, with each item paid for once. The plan is in plan.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
)

func main() { sandbox.Main(run) }

func run(ctx context.Context, s *sandbox.Sandbox) error {
	e, provider := s.Engine, &Provider{}
	Transcribe.Handle(e, provider.Transcribe).Gate(provider.gate)
	if err := e.Start(ctx); err != nil {
		return err
	}
	var recordings []Recording
	var names []string
	for n := 1; n <= 20; n++ {
		names = append(names, fmt.Sprintf("call-%02d", n))
		recordings = append(recordings, Recording{Name: names[n-1], Minutes: 5 + n})
	}

	provider.Fund(200)
	batch, err := Transcribe.Start(ctx, e, "march", recordings)
	if err != nil {
		return err
	}
	first, err := untilPaused(ctx, batch, provider)
	if err != nil {
		return err
	}

	fmt.Println("Resuming it without paying.")
	if err := batch.Resume(ctx, first.Revision, funding); err != nil {
		return err
	}
	second, err := untilPaused(ctx, batch, provider)
	if err != nil {
		return err
	}
	stale := batch.Resume(ctx, first.Revision, funding)
	if !errors.Is(stale, engine.ErrConflict) || second.Done != first.Done {
		return errors.New("the plan went on without funds, or took a stale resume")
	}
	fmt.Println("The same resume again is refused:", stale)

	fmt.Println("Adding 500 cents, and resuming it.")
	provider.Fund(500)
	if err := batch.Resume(ctx, second.Revision, funding); err != nil {
		return err
	}
	transcripts, err := batch.Wait(ctx)
	if err != nil {
		return err
	}

	spent := 0
	for _, t := range transcripts {
		spent += t.Cents
	}
	balance := provider.Balance()
	fmt.Printf("Completed: %d transcripts for %d cents. The provider billed %d calls.\n", len(transcripts), spent, len(provider.billed))
	if !slices.Equal(provider.billed, names) || spent+balance != 700 {
		return fmt.Errorf("the provider billed %v, and has %d cents left", provider.billed, balance)
	}
	return nil
}

func untilPaused(ctx context.Context, batch *engine.PlanRef[Transcript], provider *Provider) (*engine.PlanInfo, error) {
	for {
		plan, err := batch.Info(ctx)
		switch {
		case err != nil:
			return nil, err
		case plan.Status.Final():
			return nil, fmt.Errorf("the plan is %s, and never paused", plan.Status)
		case plan.Status == checkpoint.Paused:
			fmt.Printf("Paused for %s after %d of %d, with %d cents left (revision %d).\n",
				plan.Reason, plan.Done, plan.Steps, provider.Balance(), plan.Revision)
			return plan, nil
		}
		time.Sleep(20 * time.Millisecond)
	}
}
