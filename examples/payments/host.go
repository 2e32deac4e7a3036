package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/stripeadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

// startHost starts a worker that charges through Stripe, for any number of tenants.
func startHost(ctx context.Context, pool *pgxpool.Pool, schema, stripeURL string, secrets adapters.Secrets) (*worker.App, error) {
	stripe, err := stripeadapter.New(stripeadapter.Config{Currencies: []string{"usd"}, URL: stripeURL})
	if err != nil {
		return nil, err
	}
	app, err := worker.New(pool,
		worker.EngineConfig{Schema: schema}, worker.AdapterConfig{Secrets: secrets}, worker.Adapter{Adapter: stripe})
	if err != nil {
		return nil, err
	}
	return app, app.Start(ctx)
}

// signUp lets a tenant charge up to a limit in all, and 50.00 at a time.
func signUp(ctx context.Context, app *worker.App, tenant string, limit int64) error {
	registry := app.Adapters.Tenant(tenant)
	err := registry.SetMandate(ctx, adapters.Mandate{ID: "launch", Currency: "usd", Limit: limit, ExpiresAt: time.Now().AddDate(0, 1, 0)})
	if err == nil {
		err = registry.Install(ctx, adapters.Installation{
			Adapter: stripeadapter.ID, Secrets: map[string]string{stripeadapter.SlotKey: "stripe_key"},
			Mandate: "launch", Currency: "usd", MaxAmount: 50_00,
		})
	}
	if err == nil {
		err = registry.Enable(ctx, stripeadapter.ID, "sign-up")
	}
	if err != nil {
		return fmt.Errorf("sign up %s: %w", tenant, err)
	}
	return nil
}

type chargeRef = engine.EffectRef[adapters.Result[struct{}]]

func charge(ctx context.Context, tenant *engine.Engine, id string, amount int64) (*chargeRef, error) {
	return stripeadapter.Charge.Enqueue(ctx, tenant, id, adapters.Envelope[stripeadapter.Payment]{
		Payload: stripeadapter.Payment{PaymentMethod: "pm_card_visa", Description: id},
		Amount:  amount, Currency: "usd", Mandate: "launch",
	})
}
