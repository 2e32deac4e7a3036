package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/reconcile"
)

const (
	runID = "ticket-7"
	task  = "Order 1042 arrived broken. Put it right."
)

func (s *stage) play(ctx context.Context) error {
	fmt.Println("An agent's worker is killed twice in mid-call. Is any call repeated?")
	fmt.Println("The model is a scripted stand-in on a local server, and the person who approves is scripted too.")
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"The agent is given a task.", s.begin},
		{"Its worker dies during the second paid model call.", func(ctx context.Context) error { return s.crash(ctx, s.model.stalled) }},
		{"The model wants a refund, which needs a person.", func(ctx context.Context) error { return s.answer(ctx, "refund", true) }},
		{"The worker dies during that refund.", func(ctx context.Context) error { return s.crash(ctx, s.tools.stalled) }},
		{"The model wants a voucher too, which needs an approval of its own.", func(ctx context.Context) error { return s.answer(ctx, "send_voucher", false) }},
		{"The agent finishes.", s.finish},
		{"Other code enqueues the voucher directly.", s.bypass},
	} {
		fmt.Printf("\n%d. %s\n", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return err
		}
	}
	fmt.Println()
	return errors.Join(s.model.audit("model", "turn 1", "turn 2", "turn 3"), s.tools.audit("tool", "find_order", "refund"))
}

func (s *stage) begin(ctx context.Context) error {
	sandbox.Say("%q", task)
	if _, err := Assist.Start(ctx, s.Engine, runID, task); err != nil {
		return err
	}
	return s.startWorker(ctx)
}

// crash kills the worker once a server has stalled, and recovers with another.
func (s *stage) crash(ctx context.Context, stalled <-chan struct{}) error {
	select {
	case <-stalled:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.worker.Kill()
	sandbox.Say("The server has done the work, and has not answered yet. SIGKILL to process %d.", s.worker.PID)
	if err := s.startWorker(ctx); err != nil {
		return err
	}
	lost, err := s.AwaitUnknown(ctx)
	if err != nil {
		return err
	}
	sandbox.Say("The effect %s is %s, so it is not sent again.", lost.Effect, lost.Status)

	// This is what `towpath reconcile run` does.
	counts, err := reconcile.New(s.Engine, reconcile.Config{}).Run(ctx)
	if err != nil {
		return err
	}
	if counts != (reconcile.Counts{Succeeded: 1}) {
		return fmt.Errorf("the pass should have found one success, and counted %+v", counts)
	}
	settled, err := s.Engine.GetEffect(ctx, lost.ID)
	if err != nil {
		return err
	}
	sandbox.Say("A reconciliation pass has its Check ask the server, and it is %s.", settled.Status)
	sandbox.Say("Its stored input is %s.", settled.Input)
	return nil
}

// answer plays the person, who waits to be asked about a tool.
func (s *stage) answer(ctx context.Context, tool string, approve bool) error {
	var call ToolCall
	err := sandbox.Until(ctx, func() (_ bool, err error) {
		if call, err = Asking.Get(ctx, s.Engine, runID); errors.Is(err, engine.ErrPending) {
			return false, nil
		}
		return call.Tool == tool, err
	})
	if err != nil {
		return err
	}
	verdict := "declines"
	if approve {
		verdict = "approves"
	}
	sandbox.Say("The person %s call %s: %s of %s cents.", verdict, call.Key, call.Tool, call.Args["cents"])
	return s.agent.approvals.decide(ctx, s.Engine, runID, call, approve)
}

func (s *stage) finish(ctx context.Context) error {
	answer, err := Assist.Attach(s.Engine, runID).Wait(ctx)
	if err != nil {
		return err
	}
	sandbox.Say("%q", answer)
	// The stand-in repeats the tool results that it was sent, so this shows that none was lost or doubled.
	if answer != "Order 1042 cost 1999 cents; refund of 1999 cents is done; send_voucher was not approved." {
		return errors.New("the model was not told each tool's result once")
	}
	for _, c := range s.tools.record() {
		if c.subject == "refund" && c.actionID != actionID(runID, ToolCall{Key: "2.1"}) {
			return fmt.Errorf("the refund came under %q, not under its approval", c.actionID)
		}
	}
	return nil
}

func (s *stage) bypass(ctx context.Context) error {
	declined, err := Asking.Get(ctx, s.Engine, runID)
	if err != nil {
		return err
	}
	ref, err := UseTool.Enqueue(ctx, s.Engine, "voucher", declined)
	if err != nil {
		return err
	}
	if _, err = ref.Wait(ctx); !errors.Is(err, engine.ErrUnauthorized) {
		return errors.Join(errors.New("the authorizer should have refused the voucher"), err)
	}
	sandbox.Say("It is not sent: %v.", err)
	return nil
}
