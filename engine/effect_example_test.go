package engine_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// An effect that is enqueued in the application's transaction is sent only if that commits.
func ExampleEffect_Enqueue() {
	ctx := context.Background()
	pool, e, stop := testenv.ForExample()
	defer stop()

	email := engine.NewEffect[string, string]("email.send")
	email.Handle(e, func(_ context.Context, to string) (string, error) {
		fmt.Println("sending to", to)
		return "message-1", nil
	})
	if err := e.Start(ctx); err != nil {
		panic(err)
	}

	tx, err := pool.Begin(ctx)
	if err != nil {
		panic(err)
	}
	defer tx.Rollback(ctx)
	if _, err := email.EnqueueTx(ctx, e, tx, "welcome-42", "user@example.com"); err != nil {
		panic(err)
	}
	if err := tx.Commit(ctx); err != nil {
		panic(err)
	}

	// The same id gives the same effect, and sends nothing more.
	ref, err := email.Enqueue(ctx, e, "welcome-42", "user@example.com")
	if err != nil {
		panic(err)
	}
	message, err := ref.Wait(ctx)
	fmt.Println(ref.Created(), message, err)
	// Output:
	// sending to user@example.com
	// false message-1 <nil>
}

// A run that fails after its charge has that refunded.
func ExampleEffect_Call() {
	ctx := context.Background()
	_, e, stop := testenv.ForExample()
	defer stop()

	charge := engine.NewEffect[int, string]("card.charge")
	charge.Handle(e, func(_ context.Context, cents int) (string, error) {
		fmt.Println("charging", cents)
		return "payment-1", nil
	}).Compensate(func(_ context.Context, _ int, payment string) error {
		fmt.Println("refunding", payment)
		return nil
	})
	order := engine.NewWorkflow[int, string]("order")
	order.Handle(e, func(w *engine.Context, cents int) (string, error) {
		if _, err := charge.Call(w, "charge", cents, engine.CompensateOnFailure); err != nil {
			return "", err
		}
		return "", errors.New("out of stock")
	})
	if err := e.Start(ctx); err != nil {
		panic(err)
	}

	run, err := order.Start(ctx, e, "order-42", 1999)
	if err != nil {
		panic(err)
	}
	_, err = run.Wait(ctx)
	fmt.Println(err)
	// Output:
	// charging 1999
	// refunding payment-1
	// out of stock
}
