package reconcile_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// The connection breaks in mid-charge, and a person finds the payment in the provider's records.
func ExampleReconciler_Resolve() {
	ctx := context.Background()
	_, e, stop := testenv.ForExample()
	defer stop()

	charge := engine.NewEffect[int, string]("card.charge")
	charge.Handle(e, func(_ context.Context, cents int) (string, error) {
		fmt.Println("charging", cents)
		return "", io.ErrUnexpectedEOF
	})
	if err := e.Start(ctx); err != nil {
		panic(err)
	}
	ref, err := charge.Enqueue(ctx, e, "charge-42", 1999)
	if err != nil {
		panic(err)
	}
	for _, err = ref.Result(ctx); !errors.Is(err, engine.ErrUnknown); _, err = ref.Result(ctx) {
		if !errors.Is(err, engine.ErrPending) {
			panic(err)
		}
		time.Sleep(10 * time.Millisecond)
	}

	r := reconcile.New(e, reconcile.Config{
		Authorize: func(_ context.Context, res reconcile.Resolution, _ engine.EffectInfo) error {
			if res.Actor != "billing" {
				return errors.New("only billing may resolve a charge")
			}
			return nil
		},
		Verify: func(_ context.Context, res reconcile.Resolution, _ engine.EffectInfo) error {
			if res.Outcome == reconcile.Succeeded && res.Reference == "" {
				return errors.New("name the payment")
			}
			return nil
		},
	})
	info, err := r.Resolve(ctx, reconcile.Resolution{
		EffectID: "charge-42", Outcome: reconcile.Succeeded, Result: json.RawMessage(`"payment-1"`), Reference: "payment-1",
		Actor: "billing", Source: "back office", Evidence: "ticket 7", Note: "found under its idempotency key",
	})
	if err != nil {
		panic(err)
	}
	payment, err := ref.Wait(ctx)
	fmt.Println(info.Status, payment, err)
	// Output:
	// charging 1999
	// succeeded payment-1 <nil>
}
