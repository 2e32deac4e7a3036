package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/reconcile"
)

var (
	kept      = Order{ID: "order-1", Cents: 1999}
	abandoned = Order{ID: "order-2", Cents: 500}
)

func (s *stage) play(ctx context.Context) error {
	fmt.Println("\n1. The shop places two orders, each in one transaction with its workflow.")
	if err := s.placeOrders(ctx); err != nil {
		return err
	}
	fmt.Println("\n2. A worker charges the card. The payment server has no idempotency keys.")
	if err := s.killInMidCharge(ctx); err != nil {
		return err
	}
	fmt.Println("\n3. Another worker takes over. It cannot know whether the card was charged.")
	charge, err := s.takeOver(ctx)
	if err != nil {
		return err
	}
	fmt.Println("\n4. The payment server's own record settles it.")
	if err := s.resolve(ctx, charge); err != nil {
		return err
	}
	fmt.Println("\n5. The workflow goes on from where it was.")
	if err := s.finish(ctx); err != nil {
		return err
	}

	charges, err := s.shop.payments.charges(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\nCharges counted by the payment server: %d\n", len(charges))
	if len(charges) != 1 {
		return errors.New("the card should have been charged exactly once")
	}
	return nil
}

func (s *stage) placeOrders(ctx context.Context) error {
	for _, o := range []Order{kept, abandoned} {
		tx, err := s.Pool.Begin(ctx)
		if err != nil {
			return err
		}
		if err = s.shop.place(ctx, s.Engine, tx, o); err == nil && o == kept {
			err = tx.Commit(ctx)
		}
		_ = tx.Rollback(ctx)
		if err != nil {
			return err
		}
	}
	run, err := s.Engine.GetRun(ctx, kept.ID)
	if err != nil {
		return err
	}
	sandbox.Say("%s is committed: its run is %s.", kept.ID, run.Status)
	if _, err := s.Engine.GetRun(ctx, abandoned.ID); !errors.Is(err, engine.ErrNotFound) {
		return errors.Join(errors.New("the order that was rolled back should have no run"), err)
	}
	sandbox.Say("%s is rolled back: it has no run.", abandoned.ID)
	return nil
}

func (s *stage) killInMidCharge(ctx context.Context) error {
	worker, err := s.startWorker(ctx)
	if err != nil {
		return err
	}
	sandbox.Say("Worker A is process %d.", worker.PID)
	select {
	case <-s.server.firstTaken:
	case <-ctx.Done():
		return ctx.Err()
	}
	sandbox.Say("The server has taken %d cents, and has not answered yet.", kept.Cents)
	worker.Kill()
	sandbox.Say("SIGKILL to process %d.", worker.PID)
	return nil
}

func (s *stage) takeOver(ctx context.Context) (engine.EffectInfo, error) {
	worker, err := s.startWorker(ctx)
	if err != nil {
		return engine.EffectInfo{}, err
	}
	sandbox.Say("Worker B is process %d.", worker.PID)
	charge, err := s.AwaitUnknown(ctx)
	if err == nil {
		sandbox.Say("The effect %s is %s, so it is not sent again.", charge.Effect, charge.Status)
	}
	return charge, err
}

// resolve does what an operator does with `towpath effects resolve`.
func (s *stage) resolve(ctx context.Context, charge engine.EffectInfo) error {
	charges, err := s.shop.payments.charges(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(charges, func(p Payment) bool { return p.Order == kept.ID })
	if i < 0 {
		return errors.New("the payment server has no record of the order")
	}
	record, err := json.Marshal(charges[i])
	if err != nil {
		return err
	}
	sandbox.Say("The server has %s.", record)

	// A real host checks here who is speaking, and whether the evidence holds.
	accept := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
	resolved, err := reconcile.New(s.Engine, reconcile.Config{Authorize: accept, Verify: accept}).Resolve(ctx, reconcile.Resolution{
		EffectID: charge.ID, Outcome: reconcile.Succeeded, Result: record, Reference: charges[i].ID,
		Actor: "demo", Source: "payment server", Evidence: "GET /charges", Note: "the server lists this charge",
	})
	if err != nil {
		return err
	}
	sandbox.Say("With that evidence on record, the effect is %s.", resolved.Status)
	return nil
}

func (s *stage) finish(ctx context.Context) error {
	payment, err := Fulfil.Attach(s.Engine, kept.ID).Wait(ctx)
	if err != nil {
		return err
	}
	var (
		reserved int
		paidBy   string
	)
	if err := s.Pool.QueryRow(ctx, "SELECT reserved, payment FROM "+s.shop.orders+" WHERE id = $1", kept.ID).Scan(&reserved, &paidBy); err != nil {
		return err
	}
	if reserved != 1 || paidBy != payment.ID {
		return fmt.Errorf("the order was reserved %d times and paid by %q, not once and by %q", reserved, paidBy, payment.ID)
	}
	sandbox.Say("The run is completed: %s was reserved once, and is paid by %s.", kept.ID, paidBy)
	return nil
}
